// Least squares on the features that the elastic net selected.
#pragma once

#include "linear/model/tableau.hpp"

namespace loofit {

/// A feature whose squared distance from the others is below this adds nothing to least squares.
constexpr double kRedundant = 1e-11;

/// Reorders `solution` so that a basis of its features, preferring large coefficients, comes
/// first. Returns the size of that basis.
Index move_basis_first(const Problem& problem, Solution& solution, Workers& workers);

/// With the response's column followed, pivots among `candidates` until no coefficient is
/// negative and none left out would be positive. Returns false if that takes too long.
[[nodiscard]] bool make_non_negative(Pivots& pivots, const Ids& candidates);

/// Redundant features get no coefficient.
Solution relaxed(const Problem& problem, Solution solution, bool positive, Workers& workers);

}  // namespace loofit
