// The greedy construction of an ensemble's stages.
#pragma once

#include <optional>
#include <vector>

#include "ensemble/sites.hpp"
#include "ensemble/smoother.hpp"

namespace loofit::ensemble {

struct StageRules {
  KernelForm form;
  double shrink = 0;
  bool from_range = false;  ///< Every feature is open from the first stage.
  std::optional<Index> patience;
  double damping = 0;
  Index max_stages = 0;
  bool exact = false;  ///< No cells stand in for sites, and no sample for the checks.

  /// The inverse of a feature's first finite bandwidth, in coordinates, among `features` in all.
  [[nodiscard]] double first_scale(bool categorical, Index features) const;
};

/// The stages up to the one that validated best.
struct Stages {
  KernelModel model;           ///< Only the fields from `scales` to `values` are set.
  std::vector<double> losses;  ///< Mean squared errors, in variances of y.
  HeldOut held_out;
};

/// Without a fixed patience, the search goes on at least until it has reached `least_scales`.
Stages build_stages(const Sites& sites, const StageRules& rules,
                    const std::vector<double>& least_scales, Workers& workers);

}  // namespace loofit::ensemble
