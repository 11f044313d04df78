#include "api/glm_options.hpp"
#include "linear/glm/glm_fit.hpp"
#include "loss/families.hpp"
#include "support/validation.hpp"
#include "tuning/glm_policy.hpp"

namespace loofit {
namespace {

/// Sets Huber's threshold from a lasso's held-out residuals. Returns that lasso's predictors.
Matrix find_threshold(const GlmData& data, const GlmProblem& problem, GlmOptions& options,
                      Workers& workers) {
  ElasticNetOptions lasso;
  lasso.model = options.search.model;
  lasso.model.max_features.reset();
  lasso.l2 = {0};
  const Outcome outcome{data, problem.shares, problem.centred};
  double threshold = huber_threshold(outcome, nullptr);
  for (Matrix predictors;;) {
    const auto loss = huber_loss(outcome, threshold);
    const GlmSolver solver(problem, *loss, lasso, workers);
    predictors =
        GlmSearch(solver, predictors.size() > 0 ? predictors : solver.empty_predictors, workers)
            .chosen_trace()
            .best_predictors;
    const Vector residuals =
        as_eigen(data.y).array() - loss->traits.level - loss->traits.eta_unit * predictors.array();
    options.threshold = huber_threshold(outcome, &residuals);
    if (*options.threshold * kGlmPolicy.loose_threshold > threshold) return predictors;
    threshold = *options.threshold;
  }
}

}  // namespace

GlmFit fit_glm(const GlmData& data, const GlmOptions& options, const Execution& execution) {
  const auto [rows, columns] = shape_of(data.x);
  require_valid(options, columns);
  check_linear_size(rows, columns, storage_of(data.x));
  require_not_empty("X", rows, columns);
  require_valid(data, options.family, rows);
  require_folds(options.search.cv, rows);
  Workers workers(execution);
  workers.begin_stage("reading");
  const GlmProblem problem(data, options.search.model, workers);
  require_variety({data, problem.shares, problem.centred}, options.family);

  workers.begin_stage("searching");
  GlmOptions settled = options;
  Matrix reference;
  if (options.family == Family::huber && !options.threshold)
    reference = find_threshold(data, problem, settled, workers);
  const auto loss = loss_of(settled, data, problem.shares);
  const GlmSolver solver(problem, *loss, options.search, workers);
  const GlmSearch search(solver, reference.size() > 0 ? reference : solver.empty_predictors,
                         workers);

  workers.begin_stage("leaving rows out", 1);
  const GlmChoice chosen(solver, search, workers);
  GlmFit fit = describe(chosen, workers);
  fit.family = options.family;
  fit.threshold = settled.threshold.value_or(0);
  add_held_out(data, chosen, fit, workers);
  if (options.family == Family::cox) {
    const Vector shift = Vector::Constant(
        rows, as_eigen(fit.coef).dot(problem.scaling.origin + problem.scaling.mean));
    fit.baselines =
        cox_baselines({data, problem.shares, problem.centred}, options.ties, chosen.fitted + shift);
  }
  return fit;
}

}  // namespace loofit
