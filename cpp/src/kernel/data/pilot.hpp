#pragma once

#include "kernel/data/feature_maps.hpp"

namespace loofit::kernel {

/// About `limit` training rows, ascending, on which a search sees what it would on all of them.
/// A random sample would hold too few rows of each label where labels are many, so those are
/// sampled with their rows.
Ids pilot_rows(const Rows& rows, const FeatureMaps& maps, Index limit, Workers& workers);

}  // namespace loofit::kernel
