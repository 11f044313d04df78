#pragma once

#include "loofit/interval.hpp"
#include "support/indices.hpp"

namespace loofit {

/// A view of one piecewise-linear function.
struct Curve {
  Curve(const Curves& curves, Index i);
  Curve(VectorView xs, VectorView ys) : x(xs.data), y(ys.data), size(xs.size) {}

  /// Continues the end segments past the knots.
  [[nodiscard]] double extended(double at) const;
  /// Keeps the end values past the knots.
  [[nodiscard]] double held(double at) const;
  [[nodiscard]] double slope(double at) const;
  /// The knot equal to `at`, or -1.
  [[nodiscard]] Index find(double at) const;

  const double* x;
  const double* y;
  Index size;

 private:
  [[nodiscard]] Index segment(double at) const;
};

void append_curve(Curves& curves, const std::vector<double>& x, const std::vector<double>& y);

/// Whether every curve has finite knots, and at least one, in strictly ascending order of x.
bool well_formed(const Curves& curves);

}  // namespace loofit
