// The search for an ensemble: which features, how narrow at the least, and which shrink factor.
#pragma once

#include "ensemble/stages.hpp"

namespace loofit::ensemble {

struct Ensemble {
  Stages stages;  ///< Its model also has `features` and the form of the kernel.
  double shrink = 0;
};

Ensemble search_ensemble(const Rows& rows, const FeatureMaps& maps, const Validation& validation,
                         const KernelEnsembleOptions& options, Workers& workers);

}  // namespace loofit::ensemble
