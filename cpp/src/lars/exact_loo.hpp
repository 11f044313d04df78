// LOO residuals of refits that are free to choose another partition, found from the full fit.
#pragma once

#include "lars/dataset.hpp"

namespace loofit {

/// The full fit at one pair of penalties.
struct FitPoint {
  const Dataset& data;
  const Penalty& penalty;
  double l;
  Solution solution;
  bool relax;

  [[nodiscard]] bool prefers_dual() const {
    return !relax && count(solution.features) > penalty.dual_size;
  }
  /// Near interpolation, only the penalty decides among the features, and this one is so small
  /// that steps from the full fit would lose it in rounding.
  [[nodiscard]] bool is_undecidable() const {
    return penalty.l2 == 0 && data.problem->size() >= data.problem->rows && l > 0 &&
           l < 1e4 * rounding_noise(solution.coef.lpNorm<1>());
  }
};

/// These write the standardized residuals of `units`, which must not be large groups, at their
/// positions in `residuals`. A unit that needs a refit from scratch gets NaN at its first position.
void leave_out_by_pivots(const FitPoint& fit, IdSpan units, Vector& residuals, Workers& workers);
void leave_out_by_dual(const FitPoint& fit, IdSpan units, Vector& residuals, Workers& workers);

/// The diagonal of the hat matrix on the fit's partition, by position.
Vector leverage_of(const FitPoint& fit, Workers& workers);

}  // namespace loofit
