// A cheap search for structure in residuals: are their means alike in the cells of a grid?
//
// A wide kernel sees nothing of a fast oscillation or a pure interaction, and a greedy search
// opens irrelevant features by chance. Grids over one, two and three features see both cases.
#pragma once

#include <vector>

#include "kernel/data/feature_maps.hpp"

namespace loofit::kernel {

/// The features that a search may use, and how far it must go before it gives up.
struct Plan {
  std::vector<Index> features;
  std::vector<double> least_scales;  ///< Inverse Gaussian bandwidths, in coordinates.
};

/// Adds to `plan` what `residuals`, one for each of `sample`, show beyond chance, and returns
/// whether it changed. A plan without features gets at least one, if any varies. Interactions are
/// sought among the `most_paired` leading features.
bool widen(Plan& plan, const Rows& rows, const FeatureMaps& maps, const std::vector<Index>& sample,
           const std::vector<double>& residuals, Workers& workers, Index most_paired = 48);

}  // namespace loofit::kernel
