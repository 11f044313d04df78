// Which feature a stage narrows.
#pragma once

#include <vector>

#include "kernel/data/points.hpp"

namespace loofit::kernel {

/// By how much narrowing each feature would lower the weighted squared error of each check.
struct Reductions {
  Index checks = 0;
  std::vector<double> values;  ///< Features x checks, and lastly with none narrowed.

  [[nodiscard]] double total(Index feature) const;
  /// The standard error of the difference between two totals.
  [[nodiscard]] double doubt(Index feature, Index other) const;
};

/// The widest of `candidates` whose reduction is within `errors` standard errors of the best.
/// Always taking the best would chase noise, and narrowing cannot be undone. Ties go to the first.
Index choose_feature(const Reductions& reductions, const std::vector<Index>& candidates,
                     const std::vector<double>& scales, double errors);

/// For narrowing all features at once: the share of a full step that each deserves.
std::vector<double> shares_of_step(const Reductions& reductions, Index features);

}  // namespace loofit::kernel
