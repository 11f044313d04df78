#pragma once

#include <cstdint>

#include "support/indices.hpp"
#include "support/workers.hpp"

namespace loofit {

/// Rows with the same number are held out together, and those with -1 never.
struct Grouping {
  Ids of_row;
  Index count = 0;
};

/// Numbers the distinct labels from 0, in order of first appearance.
Grouping grouped_by(IdSpan labels, Workers& workers);

/// Deals the groups into `count` folds at random, or into one each if there are fewer.
std::vector<Fold> random_folds(const Grouping& groups, Index count, std::uint64_t seed,
                               Workers& workers);

}  // namespace loofit
