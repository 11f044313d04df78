// Which rows may validate which.
#pragma once

#include <cstdint>
#include <vector>

#include "ensemble/rows.hpp"

namespace loofit::ensemble {

/// Numbers from 0 for the training rows; rows with the same number are held out together.
struct Units {
  std::vector<Index> of_row;
  Index count = 0;
};

/// The caller's groups, or else each row together with its copies. There are at least two.
Units held_out_units(const Rows& rows, Workers& workers);

/// Deals the units into `count` folds at random, or into one each if there are fewer.
std::vector<Fold> random_folds(const Units& units, Index count, std::uint64_t seed,
                               Workers& workers);

}  // namespace loofit::ensemble
