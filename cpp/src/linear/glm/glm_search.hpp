// Answers a search's requests by descent on many folds at once.
#pragma once

#include <map>

#include "linear/glm/far_look.hpp"
#include "linear/glm/glm_folds.hpp"
#include "tuning/search.hpp"

namespace loofit {

class GlmSearch {
 public:
  /// Searches at once. `reference` is as for a FoldScorer.
  /// With `stands_for`, the splits of `cv` count as leave-one-out of so many units.
  GlmSearch(const GlmSolver& solver, const Matrix& reference, Workers& workers,
            std::optional<Index> stands_for = {});
  GlmSearch(const GlmSearch&) = delete;
  GlmSearch& operator=(const GlmSearch&) = delete;

  /// What was found at one point of a curve.
  struct Sample {
    Coefficients coefficients;
    ErrorSums errors;  ///< On the scale of the search, as is the next.
    double training_error = 0;
  };
  struct Trace {
    std::map<double, Sample, std::greater<>> samples;  ///< By l1.
    Matrix best_predictors;                            ///< Held out, at a lasso's least error.
    StopReason stop_reason = StopReason::past_minimum;
  };

  [[nodiscard]] const Trace& chosen_trace() const { return traces_.at(choice.curve.l2); }

  FoldPlan plan;
  FoldScorer scorer;
  Choice choice;
  std::vector<LooCurve> curves;  ///< In the user's units.

 private:
  void trace(ErrorCurve& curve, Trace& found, Workers& workers) const;

  const GlmSolver& solver_;
  std::optional<FarLook> far_look_;
  std::map<double, Trace> traces_;  // By l2.
};

}  // namespace loofit
