// Working-set coordinate descent on a penalized quadratic model in the linear predictor b + z'a.
//
// It solves L such problems at once, which differ in their weights: the folds of a validation.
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
  bool centred;
};

/// What multiplies the penalties in each lane.
template <class T, int L>
struct LanePenalties {
  /// Sets `variances` to those of the columns under each lane's `shares`, which sum to `total`.
  void rescale(const DescentProblem<T>& problem, const ByLaneOf<T, L>& shares,
               const LanesOf<T, L>& total, Workers& workers);

  LanesOf<T, L> share = LanesOf<T, L>::Ones();
  /// The intercept of a class that a lane lacks would fall for ever. It stops at this weight.
  double least_weight = 0;
  ByLaneOf<T, L> variances;  ///< By position in the design. Empty if all are 1.
};

/// A solve ends once a sweep is within both.
struct Tolerance {
  [[nodiscard]] bool is_within(const Tolerance& limit) const {
    return progress <= limit.progress && gradient <= limit.gradient;
  }

  /// Enough for a first look for features.
  [[nodiscard]] Tolerance rough() const { return {100 * progress, 10 * gradient}; }

  double progress = kInfinity;  ///< Twice the fall in the objective.
  double gradient = kInfinity;  ///< The largest change in a gradient.
};

/// Which features are asked whether they want to enter. The likely ones nearly did when last asked.
enum class Look { likely, all };

/// One linear predictor. The intercept goes with centred columns, even where they are sparse.
struct Affine {
  Solution solution;
  double intercept = 0;
};

template <class T, int L>
class Descent {
 public:
  using Lanes = LanesOf<T, L>;
  using ByLane = ByLaneOf<T, L>;

  /// Coefficients on the working set.
  struct Point {
    ByLane coef;
    Lanes intercept = Lanes::Zero();
  };

  /// Starts with all coefficients at 0. Both arguments must outlive it.
  Descent(const DescentProblem<T>& problem, const LanePenalties<T, L>& lane_penalties);

  /// The model, as in an Expansion at the present point. Whoever writes it calls `restart`.
  ByLane descent, weights;
  /// Takes up a new model, and marks the point.
  void restart(Workers& workers);

  /// On the working set alone, or on all features. They return false once no sweeps are left, or if
  /// those diverge.
  bool converge(double l, const Tolerance& tolerance, Index& sweeps_left, Workers& workers);
  bool minimize(double l, const Tolerance& tolerance, Index& sweeps_left, Workers& workers);
  /// Drops idle features and admits those that want to enter. False if none would gain enough.
  bool widen(double l, const Tolerance& tolerance, Look look, Workers& workers);
  /// Moves to `target` in the lanes where that lowers the objective, or in all if l is infinite.
  void try_move(const ByLane& target, double l);
  /// Since the last restart.
  [[nodiscard]] Tolerance moved() const { return moved_; }

  /// Marks the point, and leaves it and its model for `target`.
  void jump(Point target);
  /// Keeps a share of each lane's way from the mark, and leaves the model likewise.
  void shorten(const Lanes& kept);

  [[nodiscard]] Point point() const { return {coef_, intercept()}; }
  /// Makes the features of `start` the working set, and returns it as a point.
  Point admit(const Affine& start, Workers& workers);
  /// The point moved on by `reach` times its way since the last call.
  Point continued(T reach);
  /// The nearest point to `target` that keeps the bounds, and the present signs and zeros.
  [[nodiscard]] Point within_signs(Point target) const;
  /// Minus the gradient of the objective while the signs hold, from the model as it was written.
  [[nodiscard]] Point slopes(double l) const;
  /// The coordinates of a lane that are free to move, and how far they can with the same gradient.
  struct Room {
    Ids free;
    Vector lowest, highest;
  };
  [[nodiscard]] Room room_in(Index lane, double l) const;
  /// Changes with the working set.
  [[nodiscard]] Index working_set_version() const { return version_; }

  void predict(ByLane& eta) const;
  /// Space for a value by row, which the caller may use between solves.
  ByLane& by_row() { return by_row_; }
  [[nodiscard]] LanesOf<double, L> penalty(double l) const;
  [[nodiscard]] LanesOf<double, L> centred_intercept() const;
  /// The mean of the first lanes.
  [[nodiscard]] Solution mean_solution(Index lanes) const;
  /// Entries of the design that have been visited so far.
  [[nodiscard]] double work() const { return work_; }

 private:
  using List = typename Design<T>::List;

  struct Factors {
    ByLane moment, curvature, lasso, ridge;
  };

  [[nodiscard]] Lanes intercept() const { return intercept_ + total_ * inverse_weight_; }
  [[nodiscard]] Lanes lasso_at(Index position) const;
  [[nodiscard]] Factors factors_of(const List& list) const;
  /// Replaces the working set, and keeps the coefficients of the features that stay.
  void set_working(const Ids& positions, Workers& workers);
  /// Solves each lane's model on its selected features by a factorization, where sweeps crawl.
  void solve_directly(double l, Workers& workers);
  [[nodiscard]] double sweeps_per_direct_solve() const;
  void update_block_grams();
  void centre();

  DescentProblem<T> problem_;
  const LanePenalties<T, L>& lane_penalties_;

  ByLane by_row_;
  Eigen::Array<T, Eigen::Dynamic, 1> heaviest_;  // Of each row's weights.
  Lanes total_ = Lanes::Zero(), inverse_weight_ = Lanes::Zero();
  Lanes intercept_ = Lanes::Zero();

  // By position: the l at which a feature would have entered, when it was last asked.
  std::vector<T> entry_level_;
  List working_;
  ByLane coef_;
  Point mark_, earlier_;
  Factors factors_;
  std::vector<T> lowest_, highest_, block_gram_;
  Tolerance moved_{0, 0};
  Index version_ = 0;
  double entries_ = 0, work_ = 0, sweeps_in_vain_ = 0;
};

}  // namespace loofit
