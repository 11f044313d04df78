// Proximal Newton steps for any loss, on L weightings of the rows at once:
//
//   minimize  sum_i w_i loss(y_i, b + z_i'a) + sum_j (l lasso_j |a_j| + ridge_j a_j^2 / 2)
//
// With several outputs, each takes its step in turn.
#pragma once

#include "linear/descent/anderson.hpp"
#include "linear/descent/descent.hpp"

namespace loofit {

/// How the penalties of a lane follow from its weights, which are shares of the total. By default
/// they are as given, which is what leave-one-out keeps.
struct LanePenalty {
  bool per_row = false;   ///< Times the lane's share of the weight.
  bool rescaled = false;  ///< As if each column had been standardized on the lane's rows.
};

/// A fit in standard form, by output.
using Coefficients = std::vector<Affine>;

template <class T, int L>
class Newton {
 public:
  using Lanes = LanesOf<T, L>;
  using ByLane = ByLaneOf<T, L>;
  using Values = LanesOf<double, L>;

  /// Starts with all coefficients at 0.
  Newton(const DescentProblem<T>& problem, ByLane shares, LanePenalty lane_penalty,
         Workers& workers);
  Newton(const Newton&) = delete;
  Newton& operator=(const Newton&) = delete;

  /// Gives every lane these coefficients.
  void start_from(const Coefficients& start, Workers& workers);
  /// Works best a short way from the last solve. Returns false if `most_sweeps` were not enough.
  bool solve(double l, Tolerance tolerance, Index most_sweeps, Workers& workers);

  /// b + z'a for every row, whatever its weight. Where the loss ignores their level, it is 0.
  [[nodiscard]] double predictor(Index output, Index lane, Index row) const {
    return eta_[output](lane, row) - levels_[lane];
  }
  /// The mean of the first lanes, on the features that any of them selects.
  [[nodiscard]] Coefficients mean_of(Index lanes) const;
  [[nodiscard]] Index mean_size(Index lanes) const;
  [[nodiscard]] Values objective(double l) const;
  /// Entries of the design that have been visited so far.
  [[nodiscard]] double work() const;

 private:
  /// Takes the loss, and the quadratic model of one output, at the present predictors.
  void expand(Index output);
  /// After the outputs from `first` up to `last` have moved from their marks. In each lane whose
  /// objective is now above `before`, it shortens the move up to `tries` times, and then undoes it.
  void keep_if_better(Index first, Index last, double l, const Values& before, int tries,
                      Workers& workers);
  bool take_steps(double l, const Tolerance& tolerance, Index sweeps_left, Workers& workers);
  void extrapolate(Accelerator<ByLane>& accelerator, double l, Workers& workers);
  /// One Newton step of all outputs together, with the true Hessian, in the first lane.
  void step_jointly(double l, Workers& workers);

  DescentProblem<T> problem_;
  ByLane shares_;  // Kept only for a loss that is not quadratic.
  LanePenalties<T, L> lane_penalties_;
  std::vector<Descent<T, L>> outputs_;
  std::vector<ByLane> eta_;
  Values loss_, levels_ = Values::Zero();
  double last_l_ = kInfinity, earlier_l_ = kInfinity;
};

}  // namespace loofit
