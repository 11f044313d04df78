#pragma once

#include "data/problem.hpp"

namespace loofit {

/// The nonzero coefficients of a problem in standard form.
struct Solution {
  Ids features;
  Vector coef;
};

/// The user's penalties, restated for a problem in standard form:
///
///   minimize  |y - Z a|^2 / 2 + sum_j (l lasso_j |a_j| + ridge_j a_j^2 / 2),   l = l1 / unit
///
/// That is always the naive variant. The corrected one is `rescale` times it.
struct Penalty {
  /// The penalties apply to columns divided by `scales`, if the model standardizes.
  Penalty(const Problem& problem, const ModelOptions& model, const Vector& scales, double l2_given)
      : Penalty(problem.x_scaling, problem.rows, problem.y_scale(), model, scales, l2_given) {}
  /// `gradient_unit` is the user's gradient in a standardized coefficient over that in standard
  /// form.
  Penalty(const Scaling& x_scaling, Index rows, double gradient_unit, const ModelOptions& model,
          const Vector& scales, double l2_given);

  /// How hard a correlation pushes its coefficient away from zero.
  [[nodiscard]] double push(double correlation) const {
    return positive ? correlation : std::abs(correlation);
  }

  [[nodiscard]] std::pair<double, double> range(Index j) const {
    if (lowest.size() > 0) return {lowest[j], highest[j]};
    return {positive ? 0 : -kInfinity, kInfinity};
  }

  /// Whether the lasso's part of the penalty has become so slight that l1 = 0 gives much the same.
  [[nodiscard]] bool is_nearly_ridge(double l1, const Solution& solution) const;
  /// Of the penalized coefficients of the model, which are `rescale` times those of the solution.
  [[nodiscard]] double squared_norm(const Solution& solution) const;

  Vector lasso;  ///< 0 or at least 1.
  Vector ridge;
  Vector lowest, highest;  ///< For descent. Empty if `positive` is the only bound.
  Ids allowed;             ///< Neither constant nor excluded.
  Ids unpenalized;
  double l2;
  double unit = 1;
  double rescale;
  /// The l2 that shrinks a typical coefficient by half; 0 if nothing is penalized.
  double l2_unit = 0;
  bool corrected;
  bool positive;
};

/// From an option that has no value, one for all features, or one for each.
inline double entry_for(const std::vector<double>& option, Index feature, double absent) {
  return option.empty() ? absent : option[option.size() == 1 ? 0 : feature];
}

inline bool has_bounds(const ModelOptions& model) {
  return !model.lower.empty() || !model.upper.empty();
}

/// A bound on the rounding in a correlation, when the coefficients have this absolute sum.
inline double rounding_noise(double coef_sum) { return 100 * kEpsilon * (1 + coef_sum); }

}  // namespace loofit
