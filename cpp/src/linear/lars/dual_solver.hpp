#pragma once

#include "linear/model/dual_system.hpp"
#include "linear/model/penalty.hpp"

namespace loofit {

/// Null unless the dual system suits so many features, and can start from a rough solution, whose
/// unpenalized features might be dependent.
inline const Columns* columns_for_dual(const Problem& problem, const Penalty& penalty, Index size) {
  const auto form = dual_form_of(problem, penalty);
  return form && size > form->size && penalty.unpenalized.empty() ? form->columns : nullptr;
}

/// Solves exactly at chosen values of l, where knots are too many to visit.
///
/// With a ridge, the coefficients are a soft threshold of Z'r, and the residual r minimizes a
/// convex piecewise quadratic. Newton's method on r ends when the partition repeats.
class DualSolver {
 public:
  /// `start` is a solution at some l.
  DualSolver(const Columns& columns, const Penalty& penalty, const Solution& start,
             Workers& workers);

  /// Works best a short way from the last solution. Throws if it does not converge.
  void solve(double l, Workers& workers);

  [[nodiscard]] Solution solution() const;
  [[nodiscard]] const DualSystem& system() const { return system_; }
  [[nodiscard]] const Vector& signs() const { return signs_; }

  /// On the present partition the residual is residual_at_zero() + l * residual_slope().
  [[nodiscard]] Vector residual_at_zero() const { return system_.solve(columns_.response).x; }
  [[nodiscard]] Vector residual_slope() const { return system_.solve(shrinkage_).x; }

 private:
  [[nodiscard]] Vector partition_at(const Vector& correlations, double tolerance) const;
  [[nodiscard]] double coef_at(Index j, double correlation) const;
  void adopt(const Vector& signs, Workers& workers);

  const Columns& columns_;
  const Penalty& penalty_;

  DualSystem system_;
  Ids all_features_;
  Ids penalized_;
  double l_ = 0;
  Vector signs_;
  Vector shrinkage_;  // Z (signs lasso / ridge)
  Vector correlations_;
  Vector unpenalized_coef_;
};

}  // namespace loofit
