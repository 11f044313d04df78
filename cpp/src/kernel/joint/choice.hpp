// Which feature a stage narrows.
#pragma once

#include <vector>

#include "kernel/data/points.hpp"

namespace loofit::kernel {

/// By how much narrowing each feature would lower the weighted squared error of each check.
struct Reductions {
  Index checks = 0;
  std::vector<double> values;  ///< Features x checks.

  [[nodiscard]] double total(Index feature) const;
  /// The standard error of the difference between two totals.
  [[nodiscard]] double doubt(Index feature, Index other) const;
};

/// The widest of `candidates` whose reduction is within `errors` standard errors of the best.
/// Always taking the best would chase noise, and narrowing cannot be undone. Ties go to the first.
Index choose_feature(const Reductions& reductions, const std::vector<Index>& candidates,
                     const std::vector<double>& scales, double errors);

}  // namespace loofit::kernel
