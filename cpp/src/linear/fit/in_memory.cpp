#include "linear/fit/in_memory.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "linear/fit/candidate.hpp"
#include "linear/fit/far_end.hpp"
#include "linear/fit/linear_intervals.hpp"
#include "linear/loo/cross_validation.hpp"
#include "linear/loo/leverage.hpp"
#include "loss/squared.hpp"
#include "resampling/copies.hpp"
#include "resampling/folds.hpp"
#include "support/random.hpp"
#include "tuning/interval_policy.hpp"

namespace loofit {
namespace {

/// Answers a search's requests from rows in memory.
class Measurer {
 public:
  Measurer(const Dataset& data, const Folds* folds, const ElasticNetOptions& options)
      : data_(data), folds_(folds), options_(options) {}

  void measure(const std::vector<CurveKey>& keys, Search& search, Workers& workers) {
    const Problem& problem = *data_.problem;
    // On tall data the passes over the rows dominate, and they use the threads better.
    const bool tall =
        !problem.columns && problem.rows > 100 * problem.size() && problem.rows > 20'000;
    const double cost = tall ? 0 : flops(problem.rows + 500, problem.size() + 10, 400);
    std::vector<ErrorCurve> curves;
    for (const CurveKey& key : keys) {
      curves.push_back(search.open(key));
      candidates_[key.l2].reset();
    }
    workers.parallel_for(length(keys), cost, [&](Index i) {
      // The strongest ridge takes longest, so it starts first.
      ErrorCurve& curve = curves.end()[-1 - i];
      auto& candidate = candidates_.at(curve.key().l2);
      candidate = std::make_unique<Candidate>(data_.problem, options_, curve.key(), workers);
      trace(*candidate, curve, workers);
    });
    for (ErrorCurve& curve : curves) search.tell(std::move(curve));
  }

  [[nodiscard]] const Candidate& candidate(const Choice& choice) const {
    return *candidates_.at(choice.curve.l2);
  }

  /// As far as it was followed, in the units of the data.
  [[nodiscard]] ElasticNetPath lasso_path() const {
    const PathSolver& path = candidates_.at(0)->path;
    return path.path_to(path.last_l1(), StopReason::past_minimum);
  }

  const ExactResiduals& exact(const Choice& choice, Workers& workers) {
    return exact_
        .try_emplace({choice.curve.l2, choice.l1}, candidate(choice).on(data_), choice.l1, workers)
        .first->second;
  }

 private:
  /// Follows a path and measures its error, until the curve has seen enough.
  void trace(Candidate& candidate, ErrorCurve& curve, Workers& workers) const {
    std::optional<FoldPaths> fold_paths;
    if (folds_ != nullptr) fold_paths.emplace(*folds_, candidate.key.l2);
    LooRouter router = candidate.curve_router(data_);
    const UnitWeights weights = folds_ != nullptr ? folds_->weights() : unit_weights(data_);
    // A batch costs a pass over the rows, or a call to each refit, and a long one may overshoot.
    const bool refits = folds_ != nullptr || data_.units.weighted > data_.units.small;
    const bool dear_points = !refits && (measure_of(options_) == Measure::exact ||
                                         candidate.key.guard == Guard::guarded);
    const Index least_knots =
        dear_points ? 0 : std::clamp<Index>(data_.problem->rows / 32, 12, 128);
    for (Index knots = 0; curve.is_open();) {
      const std::vector<double> l1 =
          candidate.grid.next_batch(std::max(least_knots, refits ? knots / 3 : 0), workers);
      if (l1.empty()) break;
      const std::vector<ErrorSums> errors =
          fold_paths ? fold_paths->errors(l1, workers) : router.errors(l1, workers);
      for (Index i = 0; i < length(l1); ++i) candidate.tell(curve, l1[i], errors[i], weights);
      knots = candidate.path.knots_above(l1.back());
      if (data_.source.y.cols == 1) workers.advance(length(l1));
    }
  }

  const Dataset& data_;
  const Folds* folds_;
  const ElasticNetOptions& options_;
  std::map<double, std::unique_ptr<Candidate>> candidates_;    // By l2.
  std::map<std::pair<double, double>, ExactResiduals> exact_;  // By l2 and l1.
};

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
  const Ids units = grouped_by(labels, workers).of_row;
  return sampler.calibrate(sampler.records(data.source, data.target, chosen,
                                           gather(held_out.values, sample), units, workers),
                           workers);
}

}  // namespace

ElasticNetFit fit_in_memory(const Source& source, Index target, IdSpan groups,
                            const ElasticNetOptions& options, Workers& workers) {
  const bool reports = source.y.cols == 1;
  const Ids originals = groups.empty() ? find_originals(source.x, source.y_column(target),
                                                        source.weights, {}, workers)
                                       : Ids();
  const Dataset data(source, target, weights_on_originals(source.weights, originals), groups,
                     workers);
  require_two_units(data.units.weighted, groups);

  if (reports) workers.begin_stage("searching");
  std::optional<Folds> folds;
  if (measure_of(options) == Measure::cross_validation) folds.emplace(data, options, workers);
  Measurer measurer(data, folds ? &*folds : nullptr, options);
  const FarEnd far_end = look_at_far_end(*data.problem, options.model, &source.x, workers);
  Search search(search_space(*data.problem, options, far_end));
  while (const auto request = search.next()) {
    measurer.measure(request->curves, search, workers);
    for (const Choice& finalist : request->finalists) {
      search.tell(finalist, errors_of(data, measurer.exact(finalist, workers).values), unit_weights(data));
    }
  }

  if (reports) workers.begin_stage("exact leave-one-out", 1);
  Search::Result result = search.result();
  const Choice choice = choice_of(result, options);
  const Candidate& chosen = measurer.candidate(choice);
  const ExactResiduals& exact = measurer.exact(choice, workers);
  ElasticNetFit fit = describe(chosen, std::move(result), workers);
  report_error(errors_of(data, exact.values), unit_weights(data), data.problem->y_scale(), fit);
  fit.loo_engines.assign(exact.engines.begin(), exact.engines.end());
  add_per_row(data, originals, exact.values, leverage_of({chosen.on(data), choice.l1}, workers),
              fit);
  FoldResiduals held_out;
  if (folds) {
    held_out = folds->residuals(fit.l1, fit.l2, workers);
    fit.cv_error = SquaredError::total(held_out.values.size(), held_out.values.data(),
                                       held_out.shares.data()) /
                   held_out.shares.sum();
  }
  const IdSpan together = originals.empty() ? groups : IdSpan(originals);
  const bool replaced =
      far_end.beyond_gram && admits_least_squares(options) &&
      prefer_least_squares(
          fit, accurate_least_squares(source, target, *data.problem, together, options, workers),
          measurer.lasso_path(), options);
  if (!folds || replaced) {
    held_out.rows = WeightedRows(source.weights).ids;
    held_out.values = gather(as_eigen(fit.loo_residuals), held_out.rows);
  }
  fit.intervals = intervals_from({chosen.path, choice.l1, options.relax, workers}, data, together,
                                 held_out, workers);
  return fit;
}

}  // namespace loofit
