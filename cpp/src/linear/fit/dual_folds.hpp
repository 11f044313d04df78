// The folds' fits in closed form, where a ridge has selected more features than there are rows.
//
// Sweeps crawl there, while the rows x rows system is small. The closed form keeps the partition of
// the full fit. What that misses is known where descent stops, and fades to nothing at l = 0.
#pragma once

#include "linear/descent/fold_lanes.hpp"
#include "linear/lars/dual_solver.hpp"

namespace loofit {

class DualFolds {
 public:
  /// Takes over from descent's `last` fits, at l > 0. The folds of `plan` must keep the total
  /// penalties. The first three arguments must outlive it.
  DualFolds(const Columns& columns, const Penalty& penalty, const FoldPlan& plan,
            const FoldFits& last, double l, Workers& workers);

  /// `l` descends from call to call.
  FoldFits step_to(double l, Workers& workers);

 private:
  FoldFits closed_form(double l, Workers& workers);

  const Columns& columns_;
  const FoldPlan& plan_;
  DualSolver solver_;
  std::vector<Matrix> missed_per_l_;  // By fold.
};

}  // namespace loofit
