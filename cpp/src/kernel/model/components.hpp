// The sum of a model's components at given rows, before the link.
#pragma once

#include "kernel/data/gaps.hpp"
#include "kernel/joint/evaluate.hpp"

namespace loofit::kernel {

/// For each feature of X, whether it is categorical.
std::vector<bool> categorical_flags(const KernelInputs& inputs);

/// The stages of all joint components.
Index stage_count(const KernelParts& model);

/// In the units of X and y.
struct Sums {
  /// One per row; stages x rows for `sum_by_stage`, where the other components come first.
  std::vector<double> values;
  std::vector<double> masses;  ///< The last stage's sum of weights.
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
