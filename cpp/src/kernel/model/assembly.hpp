// From the results of a search, in standard deviations of y, to a model in the caller's units.
#pragma once

#include "kernel/data/baseline.hpp"
#include "kernel/data/feature_maps.hpp"

namespace loofit::kernel {

/// The inputs and the baseline, to which stages can be added.
KernelParts parts_from(const Rows& rows, const FeatureMaps& maps, const Baseline& baseline);

/// The features that the components depend on, but for a line. Those of joint stages come first.
Ids features_in_use(const KernelParts& parts);

}  // namespace loofit::kernel
