// The kernel methods' part in their prediction intervals: how thin the data is at a query, the
// leverage of a linear base, and labels that were never seen.
#pragma once

#include "kernel/data/baseline.hpp"
#include "kernel/model/components.hpp"

namespace loofit::kernel {

/// Completes a model whose other parts are set. `baselines` are those of the folds in `held_out`.
/// `tuned` counts the bandwidths that these rows chose.
KernelModel with_intervals(KernelParts model, const Rows& rows, const HeldOut& held_out,
                           const std::vector<Baseline>& baselines, Index tuned, Workers& workers);

/// The size of the noise at each query, raised for rows that are not independent. It is never below
/// that of all rows, which chose the bandwidths and so set the bias.
Vector noise_for_means(const KernelParts& model, const Filled& queries, Workers& workers);
/// What unseen labels add to the standard error of a mean.
Vector unseen_errors(const KernelParts& model, const Filled& queries);
/// The standard error that a linear base and unknown values add.
Vector unknown_errors(const KernelParts& model, const Filled& queries, Workers& workers);

Interval intervals_at(const KernelParts& model, const Filled& queries, double level,
                      VectorView sample_weight, Workers& workers);

}  // namespace loofit::kernel
