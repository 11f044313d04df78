#include "linear/fit/candidate.hpp"

#include <utility>

#include "linear/model/query_leverage.hpp"
#include "linear/model/relax.hpp"
#include "support/validation.hpp"
#include "tuning/linear_policy.hpp"

namespace loofit {
namespace {

PathSolver::Settings path_settings(const ElasticNetOptions& options, Points points) {
  PathSolver::Settings settings;
  settings.max_features = options.model.max_features;
  settings.log_changes = points == Points::all && measure_of(options) == Measure::closed_form;
  settings.may_sample = !options.relax;
  return settings;
}

L1Grid::Settings grid_settings(const ElasticNetOptions& options, CurveKey key, Points points) {
  L1Grid::Settings settings;
  settings.listed = options.l1;
  settings.stop_at_saturation = key.l2 == 0 || options.relax;
  settings.coarse = key.guard == Guard::guarded;
  settings.least_stride = points == Points::sampled ? kLinearPolicy.sampled_stride : 1;
  return settings;
}

}  // namespace

Measure measure_of(const ElasticNetOptions& options) {
  if (has_cv(options)) return Measure::cross_validation;
  return options.relax || options.loo == LooMethod::exact ? Measure::exact : Measure::closed_form;
}

SearchSpace search_space(const Problem& problem, const ElasticNetOptions& options,
                         const FarEnd& far_end) {
  const Penalty penalty(problem, options.model, problem.x_scaling.scale, 0);
  double strongest = 0;
  for (const Index j : penalty.allowed) {
    if (penalty.lasso[j] > 0) strongest = std::max(strongest, penalty.push(problem.marginal[j]));
  }
  SearchSpace space{problem.rows, problem.size(),      penalty.l2_unit,   options.l1,
                    options.l2,   measure_of(options), options.smoothing, options.rule};
  space.units = static_cast<double>(problem.rows);
  space.strongest_correlation = strongest;
  space.far_noise = far_end.noise;
  return space;
}

Candidate::Candidate(const std::shared_ptr<const Problem>& problem,
                     const ElasticNetOptions& chosen_by, CurveKey curve, Workers& workers,
                     Points points)
    : options(chosen_by),
      key(curve),
      path(problem, Penalty(*problem, options.model, problem->x_scaling.scale, key.l2),
           path_settings(options, points), workers),
      grid(path, grid_settings(options, key, points)) {}

LooRouter Candidate::curve_router(const Dataset& data) const {
  LooRouter router(on(data));
  if (measure_of(options) == Measure::closed_form) router.admit_closed_form(key.guard);
  return router;
}

IntervalSampler Candidate::interval_sampler(double l1, Workers& workers) const {
  const Problem& problem = path.problem();
  const Penalty& penalty = path.penalty();
  Solution solution = path.solution_at(l1);
  if (options.relax) solution = relaxed(problem, std::move(solution), penalty.positive, workers);
  return {leverage_model(problem, options.relax ? Vector::Zero(problem.size()) : penalty.ridge,
                         solution.features, workers),
          noise_inputs(solution, penalty.allowed, problem.rows)};
}

IntervalSampler::Outcomes outcomes_of(const Dataset& data, const Ids& rows, Vector errors) {
  return {Vector::NullaryExpr(length(rows),
                              [&](Index i) { return data.source.y(rows[i], data.target); }),
          std::move(errors),
          gather(data.source.weights, rows),
          {}};
}

void Candidate::tell(ErrorCurve& curve, double l1, const ErrorSums& errors,
                     const UnitWeights& weights) const {
  if (!curve.is_open()) return;
  const Solution solution = path.solution_at(l1);
  curve.tell({l1, path.size_at(l1), path.training_error(l1, solution),
              path.penalty().squared_norm(solution), errors},
             weights);
}

HeldOutResiduals::HeldOutResiduals(LooProblem loo, double l1, Workers& workers,
                                   std::optional<Guard> guard) {
  Vector noted = Vector::Constant(loo.data.y.size(), -1);
  loo.leverage = &noted;
  LooRouter router(loo);
  if (guard) router.admit_closed_form(guard);
  values = router.residuals({&l1, 1}, workers);
  engines = router.engines_used();
  if ((noted.array() >= 0).all()) leverage = std::move(noted);
}

Choice choice_of(const Search::Result& result, const ElasticNetOptions& options) {
  if (result.choice) return *result.choice;
  reject("every value of l1 selects more features than max_features = ",
         options.model.max_features.value_or(0));
}

ElasticNetFit describe(const Candidate& chosen, Search::Result result, Workers& workers) {
  const ElasticNetOptions& options = chosen.options;
  const PathSolver& path = chosen.path;
  const Problem& problem = path.problem();
  ElasticNetFit fit;
  fit.l1 = choice_of(result, options).l1;
  fit.l2 = chosen.key.l2;
  Solution solution = path.solution_at(fit.l1);
  if (options.relax)
    solution = relaxed(problem, std::move(solution), options.model.positive, workers);
  fit.intercept =
      to_data_units(problem, options.relax ? 1 : path.penalty().rescale, solution.features.data(),
                    solution.coef.data(), solution.coef.size());
  fit.coef.resize(problem.size());
  for (Index i = 0; i < solution.coef.size(); ++i)
    fit.coef[solution.features[i]] = solution.coef[i];
  fit.columns = problem.x_scaling.columns();
  fit.null_error = problem.y_scale() * problem.y_scale();
  fit.curves = std::move(result.curves);
  for (LooCurve& curve : fit.curves) {
    if (curve.l2 == fit.l2) {
      fit.path = path.path_to(curve.l1.back(),
                              options.l1.empty() ? StopReason::past_minimum : StopReason::l1_min);
    }
    for (auto* values : {&curve.error, &curve.smoothed, &curve.standard_error}) {
      for (double& value : *values) value = value * problem.y_scale() * problem.y_scale();
    }
  }
  return fit;
}

void report_error(const ErrorSums& errors, const UnitWeights& weights, double y_unit,
                  ElasticNetFit& fit) {
  if (std::isnan(weights.error(errors))) give_up("a held-out residual is not a number");
  fit.loo_error = weights.error(errors) * y_unit * y_unit;
  fit.loo_standard_error = weights.standard_error(errors) * y_unit * y_unit;
}

}  // namespace loofit
