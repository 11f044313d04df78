#pragma once

#include <functional>

#include "lars/dataset.hpp"
#include "lars/path_solver.hpp"

namespace loofit {

/// Receives the standardized residuals of the units from `first` up to `last`, at one of the
/// requested penalties. Calls with the same lane never overlap, and come in a fixed order.
using ResidualSink =
    std::function<void(Index lane, Index point, Index first, Index last, const double* residuals)>;
constexpr Index kResidualLanes = 32;

/// LOO residuals that keep the partition of the full fit, from the path's own factor.
class ClosedForm {
 public:
  /// A unit is unsafe if 1 - leverage is below `caution` times its mean over the rows, or is lost
  /// in rounding. `path` must log its changes.
  ClosedForm(const Dataset& data, const PathSolver& path, double caution);

  /// Covers the single rows and the small groups. `l1` descends from where the last call ended,
  /// and a sampled value must come alone, as the path's latest. Returns the unsafe units at each
  /// value; the sink gets zeros for them.
  std::vector<Ids> evaluate(VectorView l1, const ResidualSink& sink, Workers& workers);

 private:
  class Block;

  void load_dual(Workers& workers);

  const Dataset& data_;
  const PathSolver& path_;
  double caution_;
  Ids block_starts_;  // In units.
  Index changes_done_ = 0;
  // By position: z'M z (plus 1 with an intercept), z'M Z'y, and z'M (signed lasso weights).
  Vector leverage_;
  Vector fit_;
  Vector pull_;
  std::vector<Matrix> group_leverage_;  // The same as leverage_, between the rows of a group.
};

}  // namespace loofit
