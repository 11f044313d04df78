#include "linear/glm/glm_fit.hpp"

#include "linear/model/knots.hpp"
#include "linear/model/linear_intervals.hpp"
#include "loss/families.hpp"
#include "resampling/folds.hpp"
#include "support/random.hpp"
#include "support/validation.hpp"
#include "tuning/interval_policy.hpp"

namespace loofit {
namespace {

/// In the units of X and y. The intercept may then be far from 0.
Affine in_data_units(const GlmChoice& chosen, Affine output) {
  const Scaling& x = chosen.solver.problem.scaling;
  const Loss::Traits& traits = chosen.solver.loss.traits;
  const ModelOptions& model = chosen.solver.options.model;
  auto& [features, coef] = output.solution;
  for (Index i = 0; i < coef.size(); ++i) {
    const Index j = features[i];
    // A coefficient on its bound is exactly that.
    const auto [lowest, highest] = chosen.penalty.range(j);
    coef[i] = coef[i] <= lowest || coef[i] >= highest
                  ? entry_for(coef[i] < 0 ? model.lower : model.upper, j, 0)
                  : x.coefficient(j, coef[i], traits.eta_unit);
  }
  output.intercept = x.intercept(traits.level + traits.eta_unit * output.intercept, features.data(),
                                 coef.data(), coef.size());
  return output;
}

/// Where the level of the predictors means nothing, their intercepts sum to 0. Returns what was
/// taken from each.
double convert(const GlmChoice& chosen, Coefficients& coefficients) {
  double level = 0;
  for (Affine& output : coefficients) {
    output = in_data_units(chosen, std::move(output));
    if (chosen.solver.loss.traits.ignores_level)
      level += output.intercept / static_cast<double>(coefficients.size());
  }
  for (Affine& output : coefficients) output.intercept -= level;
  return level;
}

std::vector<ElasticNetPath> paths_of(const GlmChoice& chosen, Workers& workers) {
  const GlmSolver& solver = chosen.solver;
  const GlmSearch::Trace& trace = chosen.search.chosen_trace();
  std::vector<ElasticNetPath> paths(chosen.coefficients.size());
  for (const auto& [l1, sample] : trace.samples) {
    const bool exact =
        !solver.options.l1.empty() || solver.options.model.max_features || l1 >= solver.first_l1;
    Coefficients entry = chosen.coefficients;
    if (l1 != chosen.search.choice.l1) {
      entry = exact ? solver.solved(chosen.penalty, l1, sample.coefficients, workers)
                    : solver.balanced(chosen.penalty, l1, sample.coefficients);
    }
    convert(chosen, entry);
    for (Index k = 0; k < length(paths); ++k) {
      append_knot(paths[k], l1, entry[k].solution.features, entry[k].solution.coef);
      paths[k].intercept.push_back(entry[k].intercept);
    }
  }
  for (ElasticNetPath& path : paths) {
    path.n_features = solver.problem.x.cols();
    path.l2 = chosen.search.choice.curve.l2;
    path.sampled_below = path.l1.front();
    path.stop_reason = trace.stop_reason;
  }
  return paths;
}

/// From a sample of the tests of `plan`.
LinearIntervals intervals_from(const GlmData& data, const GlmChoice& chosen, Family family,
                               const FoldPlan& plan, const FoldFits& fits, Workers& workers) {
  const GlmProblem& problem = chosen.solver.problem;
  const Loss::Traits& traits = chosen.solver.loss.traits;
  std::vector<std::pair<Index, double>> tested;
  for (Index fold = 0; fold < length(plan.tests); ++fold) {
    for (Index i = 0; i < length(plan.tests[fold]); ++i)
      tested.emplace_back(plan.tests[fold][i], fits.held_out[fold](i, 0));
  }
  std::sort(tested.begin(), tested.end());
  const Ids sample = sample_indices(length(tested), kIntervalPolicy.most_rows);
  const IdSpan together = problem.originals.empty() ? data.groups : IdSpan(problem.originals);
  Ids rows, labels;
  std::vector<double> predictors;
  for (const auto& [row, eta] : picked(tested, sample)) {
    rows.push_back(row);
    labels.push_back(together.empty() ? row : together[row]);
    predictors.push_back(traits.level + traits.eta_unit * eta +
                         (data.offset.empty() ? 0 : data.offset[row]));
  }
  const IntervalSampler sampler(
      chosen.query_leverage, noise_inputs(chosen.coefficients[0].solution, chosen.penalty.allowed,
                                          length(problem.rows.ids)));
  const auto [responses, errors] =
      interval_errors(family, gather(as_eigen(data.y), rows), as_eigen(predictors));
  return sampler.calibrate(sampler.records(problem.x, rows,
                                           {responses, errors, gather(problem.weights, rows),
                                            grouped_by(labels, workers).of_row},
                                           workers),
                           workers, interval_responses(family));
}

}  // namespace

std::pair<Vector, Vector> interval_errors(Family family, const Vector& y,
                                          const Vector& predictors) {
  if (family != Family::poisson) return {y, y - predictors};
  return {y.cwiseSqrt(),
          y.array().sqrt() - (predictors.array() / 2).min(kLargestLogCount / 4).exp()};
}

IntervalSampler::Responses interval_responses(Family family) {
  return family == Family::poisson ? IntervalSampler::Responses::roots_of_counts
                                   : IntervalSampler::Responses::quantities;
}

std::unique_ptr<Loss> loss_of(const GlmOptions& options, const GlmData& data,
                              const Vector& shares) {
  const Outcome outcome{data, shares, options.search.model.fit_intercept};
  switch (options.family) {
    case Family::logistic:
      return logistic_loss(outcome);
    case Family::poisson:
      return poisson_loss(outcome);
    case Family::cox:
      return cox_loss(outcome, options.ties);
    case Family::huber:
      return huber_loss(outcome, options.threshold.value_or(1));
    default:
      return gaussian_loss(outcome);
  }
}

GlmFit describe(const GlmChoice& chosen, Workers& workers) {
  GlmFit fit;
  fit.l1 = chosen.search.choice.l1;
  fit.l2 = chosen.search.choice.curve.l2;
  Coefficients coefficients = chosen.coefficients;
  convert(chosen, coefficients);
  const Index features = chosen.solver.problem.x.cols();
  fit.coef.resize(coefficients.size() * features);
  for (Index k = 0; k < length(coefficients); ++k) {
    const auto& [solution, intercept] = coefficients[k];
    for (Index i = 0; i < solution.coef.size(); ++i)
      fit.coef[k * features + solution.features[i]] = solution.coef[i];
    fit.intercept.push_back(intercept);
  }
  fit.columns = chosen.solver.problem.scaling.columns();
  fit.paths = paths_of(chosen, workers);
  fit.curves = chosen.search.curves;
  return fit;
}

void add_held_out(const GlmData& data, const GlmChoice& chosen, GlmFit& fit, Workers& workers) {
  const GlmSolver& solver = chosen.solver;
  const GlmProblem& problem = solver.problem;
  const Loss::Traits& traits = solver.loss.traits;
  const FoldPlan plan = reporting_plan(chosen);
  const FoldFits fits = refits(chosen, plan, workers);
  const FoldScorer scorer(solver, plan, ScoredBy::unit, chosen.fitted);
  const ErrorSums errors = scorer.score(fits).deviance;
  fit.loo_error = std::max(scorer.weights().error(errors), 0.0) * scorer.error_unit();
  fit.loo_standard_error = scorer.weights().standard_error(errors) * scorer.error_unit();
  if (std::isnan(fit.loo_error)) give_up("a held-out deviance is not a number");
  fit.loo_engine = length(plan.tests) == problem.units.weighted && fits.closely
                       ? Engine::refit
                       : Engine::many_folds;
  fit.null_error = LossAt(solver.loss, solver.null_predictors(workers), problem.shares).deviance *
                   scorer.error_unit();
  fit.leverage = as_std(chosen.leverage);
  for (Index row = 0; row < length(problem.originals); ++row)
    fit.n_duplicates += static_cast<Index>(problem.originals[row] != row);

  const Matrix eta = with_held_out(plan, fits, 0, length(plan.tests), chosen.fitted);
  Coefficients converted = chosen.coefficients;
  Matrix predictors =
      (traits.eta_unit * eta.array() + (traits.level - convert(chosen, converted))).transpose();
  if (!data.offset.empty()) predictors += as_eigen(data.offset).transpose();
  // Rows without weight get a residual too.
  const Vector shares = problem.shares.cwiseMax(1e-150);
  Matrix residuals(eta.cols(), eta.rows());
  for (Index k = 0; k < eta.cols(); ++k)
    residuals.row(k) = LossAt(solver.loss, eta, shares, k).descent.cwiseQuotient(shares);
  if (fit.family == Family::poisson) {
    predictors = predictors.cwiseMin(kLargestLogCount);
    residuals = as_eigen(data.y).transpose().array() - predictors.array().exp();
  } else if (has_intervals(fit.family)) {
    residuals = as_eigen(data.y).transpose() - predictors;
  }
  fit.loo_predictors.assign(predictors.data(), predictors.data() + predictors.size());
  fit.loo_residuals.assign(residuals.data(), residuals.data() + residuals.size());

  const bool validated = has_cv(solver.options);
  const FoldFits cv_fits = validated ? refits(chosen, chosen.search.plan, workers) : FoldFits();
  if (validated)
    fit.cv_error =
        chosen.search.scorer.weights().error(chosen.search.scorer.score(cv_fits).deviance) *
        scorer.error_unit();
  if (has_intervals(fit.family))
    fit.intervals = intervals_from(data, chosen, fit.family, validated ? chosen.search.plan : plan,
                                   validated ? cv_fits : fits, workers);
}

}  // namespace loofit
