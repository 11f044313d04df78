// The chosen model's predictions for rows that it has not seen.
#pragma once

#include "linear/glm/glm_search.hpp"

namespace loofit {

/// The chosen point of a search, solved exactly.
struct GlmChoice {
  GlmChoice(const GlmSolver& of, const GlmSearch& by, Workers& workers);

  const GlmSolver& solver;
  const GlmSearch& search;
  Penalty penalty;
  Coefficients coefficients;
  Matrix fitted;
  Leverage query_leverage;  ///< Of the first output.
  Vector leverage;          ///< By row, as the mean over the outputs.
  /// By row: the variance that the absence of all other rows would give its deviance, to first
  /// order.
  Vector disturbance;
  double error_scale = 0;
};

/// Refits from the chosen model, each without the tests of a fold. One that has no solution, as
/// when its rows are separable, is taken as far as its sweeps go, and the result is not `closely`.
FoldFits refits(const GlmChoice& chosen, const FoldPlan& plan, Workers& workers);

/// Folds that stand in for leave-one-out. Where that takes little more, it is one for each unit.
FoldPlan reporting_plan(const GlmChoice& chosen);

}  // namespace loofit
