// One loss on one problem: its penalties, its empty model, and exact solutions on all rows.
#pragma once

#include "linear/descent/fold_lanes.hpp"
#include "linear/glm/glm_problem.hpp"
#include "tuning/search_space.hpp"

namespace loofit {

/// The features that any output selects, ascending.
Ids selected_features(const Coefficients& coefficients);

class GlmSolver {
 public:
  /// All arguments must outlive it.
  GlmSolver(const GlmProblem& on, const Loss& of, const ElasticNetOptions& with, Workers& workers);

  /// l1 and l2 are in the user's units here.
  [[nodiscard]] Penalty penalty_at(double l2) const;
  [[nodiscard]] FoldLanes lanes(const Penalty& penalty, const FoldPlan& plan) const;
  /// It meets the optimality conditions to well within a millionth of l1.
  [[nodiscard]] Coefficients solved(const Penalty& penalty, double l1, Coefficients start,
                                    Workers& workers) const;
  /// Where the outputs could all shift alike, gives each feature the shift of least penalty.
  [[nodiscard]] Coefficients balanced(const Penalty& penalty, double l1,
                                      Coefficients coefficients) const;

  /// Rows x outputs, in standard form.
  [[nodiscard]] Matrix predictors(const Coefficients& coefficients, Workers& workers) const;
  /// Those of the intercept alone.
  [[nodiscard]] Matrix null_predictors(Workers& workers) const;
  /// The mean squared gradient.
  [[nodiscard]] double gradient_scale(const LossAt& at) const;
  /// The deviance that is left to explain, without what outliers or risk sets add to it. Tolerances
  /// are shares of this.
  [[nodiscard]] double error_scale(const LossAt& at) const {
    return std::min(gradient_scale(at) / (at.curvature.sum() + 1e-300), std::abs(at.deviance));
  }
  /// Of the predictions that a model adds to the empty one, as a share of the working response's.
  [[nodiscard]] double added_variance(const Penalty& penalty,
                                      const Coefficients& coefficients) const;
  /// All but how the curves are measured.
  [[nodiscard]] SearchSpace search_space() const;

  const GlmProblem& problem;
  const Loss& loss;
  const ElasticNetOptions& options;
  Coefficients empty_model;  ///< With the unpenalized features.
  Matrix empty_predictors;
  double first_l1 = 0;
  double empty_error_scale = 0;
  double empty_deviance = 0;

 private:
  /// Solves until the gradients are a tiny share of `scale`.
  [[nodiscard]] Coefficients solved_on(const Design<double>& design, const Penalty& penalty,
                                       double l1, double scale, Coefficients start,
                                       Workers& workers) const;
  [[nodiscard]] Coefficients unpenalized_fit(const Ids& features, Workers& workers) const;

  // Of the empty model.
  double curvature_ = 0;
  double gradient_scale_ = 0;
  double strongest_slope_ = 0;
};

}  // namespace loofit
