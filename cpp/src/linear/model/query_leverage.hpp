// The leverage of any row, from what a fitted model keeps; see Leverage.
#pragma once

#include "data/problem.hpp"

namespace loofit {

/// For a fit with `ridge` on the selected `features`.
Leverage leverage_model(const Problem& problem, const Vector& ridge, const Ids& features,
                        Workers& workers);

/// With more features, a model takes them to be uncorrelated.
bool has_full_whitener(Index features);

enum class Centring { none, mean };

/// The same under other weights, which sum to 1. `products` is the lower triangle of the weighted
/// products of the standardized `features` and, last, a column of ones. Only a full whitener reads
/// it.
Leverage leverage_from_products(const Scaling& x, const Ids& features, const Matrix& products,
                                const Vector& ridge, Index rows, Centring centring,
                                Workers& workers);

/// Throws std::invalid_argument unless the model is safe to use on so many features.
void check(const Leverage& model, Index features);

Vector leverage_at(const Leverage& model, const Table& x, IdSpan rows, Workers& workers);

/// Turns the leverage of rows of the fit into what they would have had as queries. Each row's own 1
/// - leverage would be nearer, but is 0 for a row that a feature rests on, whose refit drops that
/// feature instead. `pulls` are the rows' weights in the fit, in any unit.
Vector as_held_out(const Leverage& model, const Vector& leverage, Vector pulls);

}  // namespace loofit
