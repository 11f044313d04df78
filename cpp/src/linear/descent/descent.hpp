// Working-set coordinate descent with Newton steps, for any loss:
//
//   minimize  sum_i w_i loss(y_i, b + z_i'a) + sum_j (l lasso_j |a_j| + ridge_j a_j^2 / 2)
//
// It solves L such problems at once, which differ in their weights w: the folds of a validation.
#pragma once

#include "linear/descent/design.hpp"
#include "linear/model/penalty.hpp"
#include "loss/loss.hpp"

namespace loofit {

/// What all lanes share. It must outlive them.
template <class T>
struct DescentProblem {
  const Design<T>& design;
  const Penalty& penalty;
  const Loss& loss;
  const Vector& y;  ///< By row.
  bool centred;
};

/// How the penalties of a lane follow from its weights, which are shares of the total.
enum class LanePenalty {
  total,     ///< As given, which is what leave-one-out keeps.
  per_row,   ///< Times the lane's share of the weight.
  rescaled,  ///< And as if each column had been standardized on the lane's rows.
};

/// A solve ends once a sweep is within both.
struct Tolerance {
  double progress = kInfinity;  ///< Twice the fall in the objective.
  double gradient = kInfinity;  ///< The largest change in a gradient.
};

template <class T, int L>
class Descent {
 public:
  using Lanes = Eigen::Array<T, L, 1>;
  using ByLane = Eigen::Array<T, L, Eigen::Dynamic>;  ///< A column for each row or feature.

  /// Starts with all coefficients at 0.
  Descent(const DescentProblem<T>& problem, ByLane shares, LanePenalty lane_penalty,
          Workers& workers);

  /// Gives every lane these coefficients.
  void start_from(const Solution& solution, Workers& workers);
  /// Works best a short way from the last solve. Returns false if `most_sweeps` were not enough.
  bool solve(double l, const Tolerance& tolerance, Index most_sweeps, Workers& workers);

  /// b + z'a for every row, whatever its weight.
  const ByLane& linear_predictors();
  /// The mean of the lanes that have weight, on the features that any of them selects.
  [[nodiscard]] Solution mean_solution() const;
  [[nodiscard]] Index mean_size() const;
  /// Entries of the design that have been visited so far.
  [[nodiscard]] double work() const { return work_; }

 private:
  struct Factors {
    ByLane moment, curvature, lasso, ridge;
  };

  /// Takes the quadratic model of the loss at the present coefficients.
  void linearize(Workers& workers);
  [[nodiscard]] Factors factors_of(const typename Design<T>::List& list) const;
  /// Replaces the working set, and keeps the coefficients of the features that stay.
  void set_working(const Ids& positions, Workers& workers);
  /// Drops idle features and admits those that want to enter. False if none would gain enough.
  bool widen(double l, const Tolerance& tolerance, Workers& workers);
  bool converge(double l, const Tolerance& tolerance, Index& sweeps_left, Workers& workers);
  /// Moves to `target` in the lanes where that lowers the objective, or in all if l is infinite.
  void try_move(ByLane target, double l);
  void centre();

  DescentProblem<T> problem_;
  ByLane shares_;  // Kept only for a loss that is not quadratic.
  LanePenalty lane_penalty_;
  Lanes share_totals_;

  ByLane descent_, weights_, by_row_;
  Eigen::Array<T, Eigen::Dynamic, 1> heaviest_;  // Of each row's weights.
  Lanes total_ = Lanes::Zero(), inverse_weight_ = Lanes::Zero();
  Lanes intercept_ = Lanes::Zero();

  typename Design<T>::List working_;
  ByLane coef_, earlier_;  // The latter from the solve before the last.
  Factors factors_;
  std::vector<T> block_gram_;
  double last_l_ = kInfinity, earlier_l_ = kInfinity;
  double entries_ = 0, work_ = 0;
};

}  // namespace loofit
