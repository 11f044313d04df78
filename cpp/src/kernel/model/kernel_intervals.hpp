// The kernel methods' part in their prediction intervals: how thin the data is at a query, the
// leverage of a linear base, and labels that were never seen.
#pragma once

#include "kernel/data/baseline.hpp"
#include "kernel/model/components.hpp"

namespace loofit::kernel {

/// For a model whose other parts are set. `baselines` are those of the folds in `held_out`, and
/// `features` the ones that the model uses. `tuned` counts the bandwidths that these rows chose.
KernelIntervals calibrate_intervals(const KernelParts& model, const Rows& rows,
                                    const HeldOut& held_out, const std::vector<Baseline>& baselines,
                                    const Ids& features, Index tuned, Workers& workers);

Interval intervals_at(const KernelParts& model, const Filled& queries, double level,
                      VectorView sample_weight, Workers& workers);

}  // namespace loofit::kernel
