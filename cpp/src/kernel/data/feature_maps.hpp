// Maps from the values of a feature to the coordinate that kernels act on.
//
// Coordinates are small numbers whatever the offset and units of X, so single precision holds
// them. A categorical feature's are the ranks of its levels, and a constant one's is always 0.
#pragma once

#include <vector>

#include "kernel/data/rows.hpp"
#include "support/curve.hpp"

namespace loofit::kernel {

constexpr double kLargestCoordinate = 1e10;

/// Where `map` takes a value of its feature.
double coordinate(const Curve& map, double value, bool categorical);

enum class Mapping {
  range,      ///< The range becomes [0, 1].
  warped,     ///< The standard deviation becomes that of [0, 1]; an uneven feature is evened out.
  quartiles,  ///< The middle half of the distinct values becomes [0, 1].
  spaced      ///< The same, but the values of a replicated feature are first spaced evenly.
};

struct FeatureMaps {
  FeatureMaps(const Rows& rows, Mapping mapping, Workers& workers);

  [[nodiscard]] bool varies(Index feature) const { return Curve(curves, feature).size > 1; }
  /// Makes features constant.
  void hide(const Ids& features);

  /// The number of labels of each feature, or 0 for a numeric one.
  [[nodiscard]] Index levels(Index feature) const { return levels_[feature]; }
  /// In the units of X, from an inverse bandwidth in coordinates.
  [[nodiscard]] double bandwidth(Index feature, double scale) const;
  /// Lowers the `bandwidths` of the first so many features to those of a stage.
  void narrow(const JointComponent& joint, Index stage, Index columns, double* bandwidths) const;
  /// The coordinates of the given features, for the given rows.
  [[nodiscard]] std::vector<double> coordinates(const Rows& rows, Span<Index> chosen,
                                                const std::vector<Index>& features,
                                                Workers& workers) const;

  Curves curves;
  /// The length in X of one unit of coordinate; for a warped feature, over its middle half.
  std::vector<double> units;
  /// Between neighbouring values of a replicated feature, in coordinates; 0 for any other.
  std::vector<double> widest_gaps;

 private:
  Ids levels_;
};

}  // namespace loofit::kernel
