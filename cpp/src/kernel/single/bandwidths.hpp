// The search for the bandwidths of a single estimate. Scales are inverse bandwidths.
#pragma once

#include "kernel/single/single_loo.hpp"

namespace loofit::kernel {

/// The scales of `kernel`, in coordinates, at a minimum of the error of `all`.
std::vector<double> tune_scales(SingleLoo& all, const Rows& rows, const FeatureMaps& maps,
                                Kernel kernel, Workers& workers);

/// The scales of a Gaussian that smooths as much as `kernel` does with `scales`.
std::vector<double> gaussian_scales(Kernel kernel, std::vector<double> scales);

}  // namespace loofit::kernel
