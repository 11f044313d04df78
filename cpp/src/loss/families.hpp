// Each family's loss on some data, in units where y and the curvature are at most about 1.
#pragma once

#include <memory>

#include "loofit/glm.hpp"
#include "loss/loss.hpp"

namespace loofit {

/// What a loss is made from. The shares sum to 1, and `data` has been checked.
struct Outcome {
  const GlmData& data;
  const Vector& shares;
  bool centred;  ///< Whether there is an intercept to take up the level of y.
};

/// Of a response that has been standardized already.
std::unique_ptr<Loss> squared_loss(Vector y);
std::unique_ptr<Loss> gaussian_loss(const Outcome& outcome);
std::unique_ptr<Loss> logistic_loss(const Outcome& outcome);
/// For so many classes, of which y need not hold all.
std::unique_ptr<Loss> logistic_loss(const Vector& y, Index classes);
std::unique_ptr<Loss> poisson_loss(const Outcome& outcome);
std::unique_ptr<Loss> cox_loss(const Outcome& outcome, Ties ties);
std::unique_ptr<Loss> huber_loss(const Outcome& outcome, double threshold);

/// Huber's threshold for these residuals, or with none for y about its level.
double huber_threshold(const Outcome& outcome, const Vector* residuals);
/// `eta` is in the user's units.
std::vector<Baseline> cox_baselines(const Outcome& outcome, Ties ties, const Vector& eta);
/// The rows by stratum, and within each by descending time.
Ids by_descending_time(const GlmData& data);

}  // namespace loofit
