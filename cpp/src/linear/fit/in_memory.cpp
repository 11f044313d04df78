#include "linear/fit/in_memory.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "linear/fit/far_end.hpp"
#include "linear/fit/measurer.hpp"
#include "linear/loo/leverage.hpp"
#include "linear/model/linear_intervals.hpp"
#include "loss/squared.hpp"
#include "resampling/copies.hpp"
#include "resampling/folds.hpp"
#include "support/random.hpp"
#include "support/validation.hpp"
#include "tuning/interval_policy.hpp"

namespace loofit {
namespace {

struct Outcome {
  Search::Result result;
  Choice choice;
  Finalist chosen;
};

/// Absent if the measurer gives way to the other solver.
std::optional<Outcome> searched(const Task& task, SearchSpace space, Measurer& measurer,
                                Workers& workers) {
  const bool reports = task.data.source.y.cols == 1;
  if (reports) workers.begin_stage("searching");
  space.measure = measurer.measure();
  space.sampled = measurer.samples();
  space.units = static_cast<double>(task.data.units.weighted);
  Search search(std::move(space));
  std::map<std::pair<double, double>, Finalist> finalists;
  const auto finalist = [&](const Choice& choice) -> Finalist& {
    const auto [at, is_new] = finalists.try_emplace({choice.curve.l2, choice.l1});
    if (is_new) {
      if (reports) workers.begin_stage("leaving rows out", 1);
      at->second = measurer.finalist(choice, workers);
    }
    return at->second;
  };
  while (const auto request = search.next()) {
    std::vector<ErrorCurve> curves;
    for (const CurveKey& key : request->curves) curves.push_back(search.open(key));
    if (!measurer.trace(curves, workers)) return std::nullopt;
    for (ErrorCurve& curve : curves) search.tell(std::move(curve));
    for (const Choice& point : request->finalists) {
      search.tell(point, errors_of(task.data, finalist(point).residuals), unit_weights(task.data));
    }
  }
  Search::Result result = search.result();
  const Choice choice = choice_of(result, task.options);
  return Outcome{std::move(result), choice, std::move(finalist(choice))};
}

/// The exact path while it is the cheaper, then descent, and the path again if descent stalls.
Outcome by_either_solver(const Task& task, const SearchSpace& space, Workers& workers) {
  if (auto outcome =
          searched(task, space, *path_measurer(task, Persistence::while_cheaper), workers))
    return std::move(*outcome);
  if (const auto descent = descent_measurer(task, workers)) {
    if (auto outcome = searched(task, space, *descent, workers)) return std::move(*outcome);
  }
  auto outcome = searched(task, space, *path_measurer(task, Persistence::to_the_end), workers);
  if (!outcome) give_up("neither solver could finish the search");
  return std::move(*outcome);
}

/// The first knots of the lasso's path, unless the fit has them already.
ElasticNetPath lasso_path(const ElasticNetFit& fit, const std::shared_ptr<const Problem>& problem,
                          const ElasticNetOptions& options, Workers& workers) {
  if (fit.l2 == 0 && fit.path.sampled_below == 0) return fit.path;
  Candidate lasso(problem, options, {}, workers);
  lasso.path.follow_knots(fit.l1, workers, 100);
  return lasso.path.path_to(lasso.path.last_l1(), StopReason::past_minimum);
}

/// Copies hand their weight to their original, and so leave with it.
Vector weights_on_originals(Vector weights, const Ids& originals) {
  for (Index row = 0; row < length(originals); ++row) {
    if (originals[row] != row) weights[originals[row]] += std::exchange(weights[row], 0);
  }
  return weights;
}

void add_per_row(const Dataset& data, const Ids& originals, const Vector& residuals,
                 const Vector& leverage, ElasticNetFit& fit) {
  fit.loo_residuals.resize(residuals.size());
  fit.leverage.resize(residuals.size());
  for (Index i = 0; i < residuals.size(); ++i) {
    fit.loo_residuals[data.units.rows[i]] = residuals[i] * data.problem->y_scale();
    fit.leverage[data.units.rows[i]] = leverage[i];
  }
  for (Index row = length(originals) - 1; row >= 0; --row) {
    const Index original = originals[row];
    if (data.weights[original] == 0) continue;
    fit.n_duplicates += static_cast<Index>(original != row);
    fit.loo_residuals[row] = fit.loo_residuals[original];
    fit.leverage[row] =
        fit.leverage[original] * (data.source.weights[row] / data.weights[original]);
  }
}

/// From a sample of the held-out rows. Those with the same label in `together` left together.
LinearIntervals intervals_from(const IntervalSampler& sampler, const Dataset& data, IdSpan together,
                               const FoldResiduals& held_out, Workers& workers) {
  const Ids sample = sample_indices(length(held_out.rows), kIntervalPolicy.most_rows),
            chosen = picked(held_out.rows, sample);
  Ids labels = chosen;
  for (Index i = 0; !together.empty() && i < length(chosen); ++i) labels[i] = together[chosen[i]];
  IntervalSampler::Outcomes outcomes = outcomes_of(data, chosen, gather(held_out.values, sample));
  outcomes.units = grouped_by(labels, workers).of_row;
  return sampler.calibrate(sampler.records(data.source.x, chosen, outcomes, workers), workers);
}

}  // namespace

ElasticNetFit fit_in_memory(const Source& source, Index target, IdSpan groups,
                            const ElasticNetOptions& options, Workers& workers) {
  const Ids originals = groups.empty() ? find_originals(source.x, source.y_column(target),
                                                        source.weights, {}, workers)
                                       : Ids();
  const Dataset data(source, target, weights_on_originals(source.weights, originals), groups,
                     workers);
  require_two_units(data.units.weighted, groups);

  std::optional<Folds> folds;
  if (has_cv(options)) folds.emplace(data, options, workers);
  const FarEnd far_end = look_at_far_end(*data.problem, options.model, &source.x, workers);
  auto [result, choice, finalist] =
      by_either_solver({data, folds ? &*folds : nullptr, options},
                       search_space(*data.problem, options, far_end), workers);

  const Candidate& chosen = *finalist.candidate;
  ElasticNetFit fit = describe(chosen, std::move(result), workers);
  report_error(errors_of(data, finalist.residuals), unit_weights(data), data.problem->y_scale(),
               fit);
  fit.loo_engines.assign(finalist.engines.begin(), finalist.engines.end());
  add_per_row(
      data, originals, finalist.residuals,
      finalist.leverage ? *finalist.leverage : leverage_of({chosen.on(data), choice.l1}, workers),
      fit);
  // Freed before the intervals take their own memory.
  finalist.residuals = Vector();
  finalist.leverage.reset();
  FoldResiduals held_out;
  if (folds) {
    held_out = finalist.validated ? *finalist.validated : folds->residuals(fit.l1, fit.l2, workers);
    fit.cv_error = SquaredError::total(held_out.values.size(), held_out.values.data(),
                                       held_out.shares.data()) /
                   held_out.shares.sum();
  }
  const IdSpan together = originals.empty() ? groups : IdSpan(originals);
  const bool replaced =
      far_end.beyond_gram && admits_least_squares(options) &&
      prefer_least_squares(
          fit, accurate_least_squares(source, target, *data.problem, together, options, workers),
          lasso_path(fit, data.problem, options, workers), options);
  if (!folds || replaced) {
    held_out.rows = WeightedRows(source.weights).ids;
    held_out.values = gather(as_eigen(fit.loo_residuals), held_out.rows);
  }
  fit.intervals = intervals_from(chosen.interval_sampler(choice.l1, workers), data, together,
                                 held_out, workers);
  return fit;
}

}  // namespace loofit
