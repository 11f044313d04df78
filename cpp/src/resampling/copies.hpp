#pragma once

#include "data/table.hpp"
#include "support/workers.hpp"

namespace loofit {

/// For each row, the first row of positive weight that is identical to it in X and y, or itself.
///
/// Empty if there are none, or if they look like coincidences of discrete data. Copies come from
/// resampling or a repeated join, and would validate each other. Coincidences are independent
/// observations. So repeats count as copies only if X is too varied to repeat by chance, or if X
/// does repeat by itself but y next to never does. The `categorical` columns hold labels.
Ids find_originals(const Table& x, MatrixView y, const Vector& weights, IdSpan categorical,
                   Workers& workers);

}  // namespace loofit
