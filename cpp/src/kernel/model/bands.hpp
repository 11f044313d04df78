// Standard errors of a fitted mean, of its gradient, and of one feature's effect. They allow for
// bias.
#pragma once

#include "kernel/data/gaps.hpp"

namespace loofit::kernel {

Vector mean_errors(const KernelParts& model, const Filled& queries, Workers& workers);

/// Columns of X, by queries.
Matrix slope_errors(const KernelParts& model, const Filled& queries, Workers& workers);

/// Of what one column adds, on average over the others.
Vector effect_errors(const KernelParts& model, const Filled& queries, Index column,
                     Workers& workers);

}  // namespace loofit::kernel
