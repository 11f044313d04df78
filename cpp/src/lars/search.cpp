#include "lars/search.hpp"

#include <algorithm>
#include <utility>

#include "lars/cross_validation.hpp"
#include "lars/duplicates.hpp"
#include "lars/exact_loo.hpp"
#include "lars/leave_out.hpp"
#include "lars/selection.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

/// Follows a candidate's path and measures its error, until the curve is past its minimum.
void trace(Candidate& candidate, const Dataset& data, const Folds* folds,
           const ElasticNetOptions& options, bool report_progress, Workers& workers) {
  L1Grid grid = candidate.grid();
  const bool closed_form = folds == nullptr && curve_method(options) == LooMethod::closed_form;
  const auto fold_paths =
      folds != nullptr ? std::make_unique<FoldPaths>(*folds, candidate.curve.l2) : nullptr;
  LeaveOut leave_out(data, candidate.path, options.model,
                     closed_form ? LooMethod::closed_form : LooMethod::exact, options.relax,
                     candidate.caution());
  const UnitWeights weights = folds != nullptr ? folds->weights() : unit_weights(data);
  // A batch costs a pass over the rows, or refits from the start, and a long one may overshoot.
  const bool refits = folds != nullptr || data.units.weighted > data.units.small;
  const bool dear_points = (!closed_form || candidate.is_careful()) && !refits;
  const Index least_knots = dear_points ? 0 : std::clamp<Index>(data.problem->rows / 32, 12, 128);
  Index knots = 0;
  while (!candidate.is_over()) {
    const std::vector<double> l1 = grid.next_batch(std::max(least_knots, refits ? knots / 3 : 0));
    if (l1.empty()) break;
    candidate.record(
        l1, fold_paths ? fold_paths->losses(l1, workers) : leave_out.losses(l1, workers), weights);
    knots = candidate.path.knots_above(l1.back());
    if (report_progress) workers.advance(count(l1));
  }
  candidate.finish();
}

Candidates try_candidates(const Dataset& data, const Folds* folds, const ElasticNetOptions& options,
                          bool report_progress, Workers& workers) {
  const Problem& problem = *data.problem;
  // On tall data the passes over the rows dominate, and they use the threads better.
  const bool tall =
      data.source.has_moments() && problem.rows > 100 * problem.size() && problem.rows > 20'000;
  const double cost = tall ? 0 : flops(problem.rows + 500, problem.size() + 10, 400);
  Candidates tried;
  for (std::vector<double> l2; !(l2 = next_l2(problem, options, tried)).empty();) {
    Candidates fresh(l2.size());
    workers.parallel_for(count(l2), cost, [&](Index i) {
      // The strongest ridge takes longest, so it starts first.
      for (const bool careful : {false, true}) {
        if (careful && !fresh[i]->is_inflated()) break;
        fresh[i] =
            std::make_unique<Candidate>(data.problem, options, l2.end()[-1 - i], careful, workers);
        trace(*fresh[i], data, folds, options, report_progress, workers);
      }
    });
    for (auto& candidate : fresh) insert_in_order(tried, std::move(candidate));
  }
  return tried;
}

/// The choice, with its exact residuals.
std::pair<Choice, Vector> decide(const Dataset& data, const Candidates& candidates,
                                 const ElasticNetOptions& options, Workers& workers) {
  const std::vector<Choice> rivals = finalists(candidates, options);
  std::vector<Vector> residuals;
  std::size_t winner = 0;
  if (rivals.size() == 2) {
    for (const Choice& rival : rivals) {
      residuals.push_back(exact_residuals(data, rival, options, workers));
    }
    winner = static_cast<std::size_t>(ridge_wins(
        losses_of(data, residuals[0]), losses_of(data, residuals[1]), unit_weights(data)));
  }
  const Choice choice = choose(*rivals[winner].candidate, options);
  const bool known = !residuals.empty() && choice.l1 == rivals[winner].l1;
  return {choice, known ? residuals[winner] : exact_residuals(data, choice, options, workers)};
}

void add_per_row(const Dataset& data, const Vector& residuals, const Vector& leverage,
                 ElasticNetFit& fit) {
  const double unit = data.problem->y_scale();
  report_error(losses_of(data, residuals), unit_weights(data), unit, fit);
  fit.loo_residuals.resize(residuals.size());
  fit.leverage.resize(residuals.size());
  for (Index i = 0; i < residuals.size(); ++i) {
    fit.loo_residuals[data.units.rows[i]] = residuals[i] * unit;
    fit.leverage[data.units.rows[i]] = leverage[i];
  }
  const Index weighted_rows = data.units.start(data.units.weighted);
  fit.held_out.errors = as_std(residuals.head(weighted_rows) * unit);
  fit.held_out.weights = as_std(data.shares.head(weighted_rows));
  fit.held_out.effective_size = 1 / data.shares.squaredNorm();  // Of rows, even with groups.
}

}  // namespace

Vector exact_residuals(const Dataset& data, const Choice& choice, const ElasticNetOptions& options,
                       Workers& workers) {
  return LeaveOut(data, choice.candidate->path, options.model, LooMethod::exact, options.relax)
      .residuals({&choice.l1, 1}, workers);
}

Vector leverage_of(const Dataset& data, const Choice& choice, const ElasticNetOptions& options,
                   Workers& workers) {
  const PathSolver& path = choice.candidate->path;
  return leverage_of({data, path.penalty(), choice.l1 / path.penalty().unit,
                      path.solution_at(choice.l1), options.relax},
                     workers);
}

void report_error(const Losses& losses, const UnitWeights& weights, double y_unit,
                  ElasticNetFit& fit) {
  require(!std::isnan(weights.error(losses)),
          "X and y span too many orders of magnitude to leave rows out");
  fit.loo_error = weights.error(losses) * y_unit * y_unit;
  fit.loo_standard_error = weights.standard_error(losses) * y_unit * y_unit;
  fit.held_out.effective_size = weights.effective_size();
}

void require_two_units(double units, bool grouped) {
  require(units >= 2,
          grouped ? "groups has 1 group of positive weight, but leaving one out needs at least 2"
                  : "X has 1 sample of positive weight, but leaving one out needs at least 2 rows");
}

ElasticNetFit search(const Source& source, Index target, IdSpan groups,
                     const ElasticNetOptions& options, bool report_progress, Workers& workers) {
  // Copies hand their weight to their original, and so leave with it.
  const Ids originals =
      groups.empty() ? find_originals(source.x, source.y_column(target), source.weights, workers)
                     : Ids();
  Vector weights = source.weights;
  for (Index row = 0; row < count(originals); ++row) {
    if (originals[row] != row) weights[originals[row]] += std::exchange(weights[row], 0);
  }
  const Dataset data(source, target, std::move(weights), groups, workers);
  require_two_units(static_cast<double>(data.units.weighted), !groups.empty());

  if (report_progress) workers.begin_stage("searching");
  const auto folds = options.cv.empty() ? nullptr : std::make_unique<Folds>(data, options, workers);
  const Candidates candidates =
      try_candidates(data, folds.get(), options, report_progress, workers);
  if (report_progress) workers.begin_stage("exact leave-one-out", 1);
  const auto [choice, residuals] = decide(data, candidates, options, workers);
  ElasticNetFit fit = describe(candidates, choice, options, workers);
  add_per_row(data, residuals, leverage_of(data, choice, options, workers), fit);
  for (Index row = count(originals) - 1; row >= 0; --row) {
    const Index original = originals[row];
    if (source.weights[row] == 0) continue;
    fit.n_duplicates += static_cast<Index>(original != row);
    fit.loo_residuals[row] = fit.loo_residuals[original];
    fit.leverage[row] = fit.leverage[original] * (source.weights[row] / data.weights[original]);
  }
  if (folds) {
    fit.held_out = folds->residuals(fit.l1, fit.l2, workers);
    const auto shares = as_eigen(fit.held_out.weights);
    fit.cv_error = shares.dot(as_eigen(fit.held_out.errors).cwiseAbs2()) / shares.sum();
  }
  return fit;
}

}  // namespace loofit
