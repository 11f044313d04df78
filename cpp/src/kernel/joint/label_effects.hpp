// Features with very many labels.
//
// A kernel on such a feature either drowns a row's own label among the others, or is left with the
// few rows of that label to learn all other features from. So what each label adds by itself goes
// into the baseline, and the stages are left with the rest.
#pragma once

#include "kernel/joint/search.hpp"

namespace loofit::kernel {

/// Adds those effects to each of the validation's baselines, where they are beyond chance.
void add_label_effects(const Rows& rows, const FeatureMaps& maps,
                       const KernelEnsembleOptions& options, Validation& validation,
                       Workers& workers);

}  // namespace loofit::kernel
