// Maps from the values of a feature to the coordinate that kernels act on.
//
// Coordinates are small numbers whatever the offset and units of X, so single precision holds
// them. A categorical feature's are the ranks of its levels, and a constant one's is always 0.
#pragma once

#include <vector>

#include "ensemble/rows.hpp"

namespace loofit::ensemble {

constexpr double kLargestCoordinate = 1e10;

/// One curve of a Curves.
struct Curve {
  Curve(const Curves& curves, Index i);
  Curve(const std::vector<double>& xs, const std::vector<double>& ys)
      : x(xs.data()), y(ys.data()), size(length(xs)) {}

  /// Continues the end segments past the knots.
  [[nodiscard]] double extended(double at) const;
  /// Keeps the end values past the knots.
  [[nodiscard]] double held(double at) const;
  [[nodiscard]] double slope(double at) const;
  /// The knot equal to `at`, or -1.
  [[nodiscard]] Index find(double at) const;

  [[nodiscard]] double coordinate(double value, bool categorical) const;

  const double* x;
  const double* y;
  Index size;

 private:
  [[nodiscard]] Index segment(double at) const;
};

void append_curve(Curves& curves, const std::vector<double>& x, const std::vector<double>& y);

enum class Mapping {
  range,     ///< The range becomes [0, 1].
  warped,    ///< The standard deviation becomes that of [0, 1]; an uneven feature is evened out.
  quartiles  ///< The middle half of the distinct values becomes [0, 1].
};

struct FeatureMaps {
  FeatureMaps(const Rows& rows, Mapping mapping, Workers& workers);

  [[nodiscard]] bool varies(Index feature) const { return Curve(curves, feature).size > 1; }
  /// In the units of X, from an inverse bandwidth in coordinates.
  [[nodiscard]] double bandwidth(Index feature, double scale) const;
  /// The coordinates of the given features, for the given rows.
  [[nodiscard]] std::vector<double> coordinates(const Rows& rows, Span<Index> chosen,
                                                const std::vector<Index>& features,
                                                Workers& workers) const;

  Curves curves;
  /// The length in X of one unit of coordinate; for a warped feature, over its middle half.
  std::vector<double> units;
};

}  // namespace loofit::ensemble
