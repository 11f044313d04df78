// One kernel estimate, from its bandwidths to its intervals.
#pragma once

#include "kernel/data/rows.hpp"

namespace loofit::kernel {

KernelRegressionFit fit_estimate(const Rows& rows, const KernelRegressionOptions& options,
                                 Workers& workers);

}  // namespace loofit::kernel
