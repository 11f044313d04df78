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
};

/// These write the standardized residuals of `units`, which must not be large groups, at their
/// positions in `residuals`. A unit that needs a refit from scratch gets NaN at its first position.
void leave_out_by_pivots(const FitPoint& fit, IdSpan units, Vector& residuals, Workers& workers);
void leave_out_by_dual(const FitPoint& fit, IdSpan units, Vector& residuals, Workers& workers);

/// The diagonal of the hat matrix on the fit's partition, by position.
Vector leverage_of(const FitPoint& fit, Workers& workers);

}  // namespace loofit
