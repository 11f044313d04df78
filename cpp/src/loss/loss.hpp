#pragma once

#include "loofit/common.hpp"

namespace loofit {

/// A loss that is a sum over rows, each a convex function of its linear predictor eta. A solver
/// knows a family only through this.
class Loss {
 public:
  virtual ~Loss() = default;

  /// The first and second derivatives in eta of the negative log-likelihood of each row.
  virtual void derivatives(Index rows, const double* y, const double* eta, double* gradient,
                           double* curvature) const = 0;
  /// If so, one Newton step is exact.
  [[nodiscard]] virtual bool is_quadratic() const { return false; }
};

}  // namespace loofit
