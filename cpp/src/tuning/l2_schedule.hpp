// Which ridges to try.
#pragma once

#include "tuning/search_space.hpp"

namespace loofit {

/// A ridge that was tried, and the least error along its curve.
struct Tried {
  double l2;
  double score;
};

/// The position of the best.
Index best_of(const std::vector<Tried>& tried);

enum class Horizon {
  next_round,
  all_rounds,  ///< Also every value that later rounds could ask for in the same direction.
};

/// The values of l2 to try next, or none once the search is over. `tried` ascends.
std::vector<double> next_l2(const SearchSpace& space, const std::vector<Tried>& tried,
                            Horizon horizon);

}  // namespace loofit
