// Checks of the elastic net's options and moments, shared by its entry points.
#pragma once

#include "loofit/blockwise.hpp"

namespace loofit {

void require_penalties(const char* name, VectorView values);
void require_valid(const ModelOptions& model, Index features);
void require_valid(const ElasticNetOptions& options, Index features);
/// For whatever follows the exact path.
void require_unbounded(const ModelOptions& model);

void require_valid(const Moments& moments);
/// Valid, not empty, and centred as the model needs.
void require_usable(const Moments& moments, bool fit_intercept);

}  // namespace loofit
