#pragma once

#include "linear/glm/glm_held_out.hpp"
#include "linear/model/linear_intervals.hpp"

namespace loofit {

/// A refit may put a far-out row beyond any double. Its held-out mean stays finite.
constexpr double kLargestLogCount = 700;

/// The chosen model with its paths and curves, in the user's units.
GlmFit describe(const GlmChoice& chosen, Workers& workers);

/// Adds what comes from held-out rows: the errors, the results by row, and any intervals.
void add_held_out(const GlmData& data, const GlmChoice& chosen, GlmFit& fit, Workers& workers);

/// The loss of a family. For Huber's, `options.threshold` must be set.
std::unique_ptr<Loss> loss_of(const GlmOptions& options, const GlmData& data, const Vector& shares);

/// Whether y is a quantity, and so has prediction intervals.
inline bool has_intervals(Family family) {
  return family != Family::logistic && family != Family::cox;
}
/// The responses and their errors, on the scale where those are about symmetric: the root, for
/// counts. `predictors` are in the user's units, with any offset.
std::pair<Vector, Vector> interval_errors(Family family, const Vector& y, const Vector& predictors);
/// What those responses are.
IntervalSampler::Responses interval_responses(Family family);

}  // namespace loofit
