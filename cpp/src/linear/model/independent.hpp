#pragma once

#include "linear/model/tableau.hpp"

namespace loofit {

/// A lasso's solution with the same fit and the same penalty, on linearly independent features.
/// The path gives only such solutions, whereas descent may spread an effect over dependent columns.
Solution on_independent_features(const Problem& problem, Solution solution, Workers& workers);

}  // namespace loofit
