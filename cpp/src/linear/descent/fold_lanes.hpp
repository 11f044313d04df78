// The folds of a validation, solved by descent with one fold to a vector lane.
#pragma once

#include <variant>

#include "linear/descent/descent.hpp"
#include "linear/model/dataset.hpp"

namespace loofit {

/// Which rows each fold is fitted to and tested on.
struct FoldPlan {
  /// At least `count` random folds of the data's units, or one for each. A refit keeps the column
  /// scales and the total penalties, as in leave-one-out.
  static FoldPlan near_leave_one_out(const Dataset& data, Index count);

  const Vector* weights = nullptr;  ///< By row.
  std::vector<Ids> tests;
  /// Empty if every fold is fitted to all rows but its tests.
  std::vector<const Ids*> trains;
  LanePenalty penalty = LanePenalty::total;
};

/// The fewest folds that keep two threads busy on this data. Lanes take memory for every row, so
/// very tall data, which needs few folds anyway, gets few.
Index fewest_folds(const Dataset& data);

/// The fits of all folds at one penalty, in standard form.
struct FoldFits {
  std::vector<Vector> residuals;  ///< Of each fold's tests.
  Solution solution;              ///< The mean of the first few folds.
  Index size = 0;
  double training_error = 0;
  bool converged = true;
};

class FoldLanes {
 public:
  /// All arguments must outlive it.
  FoldLanes(const Dataset& data, const Design<float>& design, const Penalty& penalty,
            const FoldPlan& plan);

  /// `l` descends from call to call, and each starts from the last.
  FoldFits step_to(double l, Workers& workers);
  /// From the solution on all rows, keeping no state, so that any number of folds fit in memory.
  /// They are solved to a small share of `error_scale`.
  FoldFits around(const Solution& solution, double l, double error_scale, Workers& workers);

  /// Entries of the design that have been visited, times the lanes over 16.
  [[nodiscard]] double work() const { return work_; }

 private:
  /// Folds that are solved together.
  using Bundle = std::variant<std::monostate, Descent<float, 16>, Descent<float, 4>>;

  void open(Bundle& bundle, Index first, Workers& workers) const;
  template <class Solve>
  FoldFits solve_all(const Solve& solve, Workers& workers);

  const Dataset& data_;
  const FoldPlan& plan_;
  Vector y_;
  DescentProblem<float> problem_;
  Index width_;
  std::vector<Bundle> bundles_;
  double training_error_ = 1;
  double work_ = 0;
};

}  // namespace loofit
