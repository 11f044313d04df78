// The search for an ensemble: which features, how narrow at the least, and which shrink factor.
#pragma once

#include "kernel/joint/stages.hpp"

namespace loofit::kernel {

struct Ensemble {
  Stages stages;
  double shrink = 0;
};

Ensemble search_ensemble(const Rows& rows, const FeatureMaps& maps, const Validation& validation,
                         const KernelEnsembleOptions& options, Workers& workers);

/// A few stages that each narrow many bandwidths, on the features of a given plan.
Ensemble build_ensemble(const Rows& rows, const FeatureMaps& maps, const Validation& validation,
                        const KernelEnsembleOptions& options, const Plan& plan, Workers& workers);

}  // namespace loofit::kernel
