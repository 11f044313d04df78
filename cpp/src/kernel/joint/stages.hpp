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
  /// What the stages add: to the probes after each, and after the last to every row in every
  /// column. A row that was merged with others gets what their site gets.
  std::vector<Eigen::VectorXf> probe_sums;
  Eigen::MatrixXf row_sums;
};

/// `sites` hold the features of `plan`.
Stages build_stages(const Sites& sites, const StageRules& rules, const Plan& plan,
                    Workers& workers);

}  // namespace loofit::kernel
