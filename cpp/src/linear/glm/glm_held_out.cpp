#include "linear/glm/glm_held_out.hpp"

#include "linear/descent/sampled_grid.hpp"
#include "linear/model/query_leverage.hpp"
#include "tuning/glm_policy.hpp"
#include "tuning/linear_policy.hpp"

namespace loofit {
namespace {

constexpr double kLeastSlack = 0.01;

/// Leverage over 1 - leverage, as the search saw it.
double leverage_odds(const GlmChoice& chosen) {
  const GlmSearch::Sample& sample =
      chosen.search.chosen_trace().samples.at(chosen.search.choice.l1);
  // A curve of `cv` may rest on other rows than its training error does.
  const double seen = std::sqrt(chosen.search.scorer.weights().error(sample.errors) /
                                std::max(sample.training_error, 1e-300)) -
                      1;
  const double mean =
      std::min(chosen.leverage.sum() / static_cast<double>(chosen.solver.problem.units.weighted),
               1 - kLeastSlack);
  return has_cv(chosen.solver.options) || !(seen > 0) ? mean / (1 - mean) : seen;
}

}  // namespace

GlmChoice::GlmChoice(const GlmSolver& of, const GlmSearch& by, Workers& workers)
    : solver(of),
      search(by),
      penalty(of.penalty_at(by.choice.curve.l2)),
      coefficients(of.solved(penalty, by.choice.l1,
                             by.chosen_trace().samples.at(by.choice.l1).coefficients, workers)),
      fitted(of.predictors(coefficients, workers)),
      leverage(Vector::Zero(fitted.rows())),
      disturbance(leverage) {
  const GlmProblem& problem = solver.problem;
  const Ids all_rows = id_range(0, fitted.rows());
  const auto outputs = static_cast<double>(fitted.cols()),
             rows = static_cast<double>(problem.rows.ids.size());
  for (Index k = 0; k < fitted.cols(); ++k) {
    const LossAt at(solver.loss, fitted, problem.shares, k);
    const double curvature = std::max(at.curvature.sum(), 1e-100),
                 scale = solver.gradient_scale(at);
    const Ids& features = coefficients[k].solution.features;
    const Matrix products =
        weighted_products(problem, at.curvature / curvature,
                          has_full_whitener(length(features)) ? features : Ids(), workers);
    const Leverage model = leverage_from_products(
        problem.scaling, features, products, penalty.ridge / curvature, length(problem.rows.ids),
        problem.centred ? Centring::mean : Centring::none, workers);
    if (k == 0) query_leverage = model;
    const Vector as_query =
        (problem.shares.array() > 0).select(leverage_at(model, problem.x, all_rows, workers), 0);
    const Vector own = (rows / curvature * at.curvature.cwiseProduct(as_query)).cwiseMin(1);
    leverage += own / outputs;
    disturbance.array() += (2 * at.descent.array() / (1 - own.array()).max(kLeastSlack)).square() *
                           as_query.array() * (scale / curvature / curvature);
    error_scale += solver.error_scale(at) / outputs;
  }
}

FoldFits refits(const GlmChoice& chosen, const FoldPlan& plan, Workers& workers) {
  const GlmSolver& solver = chosen.solver;
  // What is left undone must be small beside the whole effect of leaving rows out, and smaller yet
  // where the result is called exact.
  double closeness = std::min(leverage_odds(chosen), 1.0);
  if (plan.penalty.per_row || length(plan.tests) == solver.problem.units.weighted)
    closeness *= solver.options.loo == LooMethod::exact ? 1e-4 : 0.1;
  const double l1 = within_reach(chosen.search.choice.l1, solver.first_l1);
  return solver.lanes(chosen.penalty, plan)
      .around(l1 / chosen.penalty.unit, chosen.coefficients, chosen.error_scale, closeness,
              workers);
}

FoldPlan reporting_plan(const GlmChoice& chosen) {
  const GlmSolver& solver = chosen.solver;
  const GlmProblem& problem = solver.problem;
  const Units& units = problem.units;
  if (solver.options.loo == LooMethod::exact) return near_leave_one_out(solver, units.weighted);
  // Leaving out a share of the rows raises the error by about that share times the odds.
  const Index batch = fewest_folds(problem.x.rows(), problem.x.cols(), chosen.fitted.cols());
  const auto unbiased = static_cast<Index>(std::min(leverage_odds(chosen) / kLinearPolicy.fold_bias,
                                                    static_cast<double>(units.weighted)));
  const Index folds = std::max(unbiased, batch * 3 / 4);

  std::vector<std::pair<double, Index>> by_disturbance;
  for (Index unit = 0; unit < units.weighted; ++unit) {
    double sum = 0;
    for (const Index row : units.rows_of(unit)) sum += chosen.disturbance[row];
    by_disturbance.emplace_back(sum / static_cast<double>(folds), unit);
  }
  const Index most_alone = std::min(units.weighted, kGlmPolicy.most_influential_units);
  std::partial_sort(by_disturbance.begin(), by_disturbance.begin() + most_alone,
                    by_disturbance.end(), std::greater<>());
  const double deviance = LossAt(solver.loss, chosen.fitted, problem.shares).deviance *
                          std::pow(1 + leverage_odds(chosen), 2);
  double excess = chosen.disturbance.sum() / static_cast<double>(folds) -
                  std::pow(kGlmPolicy.fold_noise * deviance, 2);
  Ids alone;
  for (Index i = 0; i < most_alone && excess > 0; ++i) {
    alone.push_back(by_disturbance[i].second);
    excess -= by_disturbance[i].first;
  }
  const Index total = block_count(folds + length(alone), batch) * batch;
  return near_leave_one_out(
      solver, total + batch >= units.weighted ? units.weighted : total - length(alone), alone);
}

}  // namespace loofit
