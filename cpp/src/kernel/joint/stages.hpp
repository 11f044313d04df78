// The greedy construction of an ensemble's stages.
#pragma once

#include <vector>

#include "kernel/data/survey.hpp"
#include "kernel/joint/schedule.hpp"
#include "kernel/joint/sites.hpp"

namespace loofit::kernel {

/// The stages up to the one that validated best.
struct Stages {
  JointComponent component;
  std::vector<double> losses;  ///< Mean squared errors, in variances of y.
  HeldOut held_out;
};

/// `sites` hold the features of `plan`.
Stages build_stages(const Sites& sites, const StageRules& rules, const Plan& plan,
                    Workers& workers);

}  // namespace loofit::kernel
