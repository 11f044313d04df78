// The sum of a model's components at given rows, before the link.
#pragma once

#include "kernel/data/gaps.hpp"
#include "kernel/joint/evaluate.hpp"

namespace loofit::kernel {

/// For each feature of X, whether it is categorical.
std::vector<bool> categorical_flags(const KernelInputs& inputs);

/// The most stages that any component has.
Index stage_count(const KernelParts& model);

/// Components go side by side: the stage that one of `own` stages has reached at `stage` of `all`.
inline Index stage_reached(Index stage, Index all, Index own) {
  return all == 1 ? own - 1 : stage * (own - 1) / (all - 1);
}

/// In the units of X and y.
struct Sums {
  /// One per row; stages x rows for `sum_by_stage`.
  std::vector<double> values;
  std::vector<double> masses;  ///< The narrowest kernel's sum of weights.
  std::vector<double> slopes;  ///< For `gradient`: rows x features.
};

/// X has a column for every feature, and no gaps. Its `unknown` values take no part.
Sums sum_components(const KernelParts& model, MatrixView X, Wanted wanted, Workers& workers,
                    Span<Filled::Unknown> unknown = {});

/// The prediction for a sum.
inline double through_link(Link link, double sum) {
  switch (link) {
    case Link::identity:
      break;
  }
  return sum;
}

}  // namespace loofit::kernel
