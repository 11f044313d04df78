#pragma once

#include "kernel/data/baseline.hpp"
#include "kernel/data/feature_maps.hpp"

namespace loofit::kernel {

/// The mean squared change in the prediction when a feature is taken from another training row,
/// as shares of 1. All are 0 for a model that depends on no feature.
std::vector<double> feature_importances(const JointComponent& joint, const Baseline& baseline,
                                        const Rows& rows, const FeatureMaps& maps,
                                        Workers& workers);

}  // namespace loofit::kernel
