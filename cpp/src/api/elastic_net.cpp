#include "loofit/elastic_net.hpp"

#include <algorithm>

#include "api/linear_options.hpp"
#include "linear/fit/candidate.hpp"
#include "linear/fit/far_end.hpp"
#include "linear/fit/in_memory.hpp"
#include "loofit/blockwise.hpp"
#include "loofit/glm.hpp"
#include "resampling/copies.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

void require_one_target(Index targets) {
  require(targets == 1, "y must have a single column here, but has ", targets);
}

ElasticNetPath follow_path(const std::shared_ptr<const Problem>& problem, double l2,
                           const ModelOptions& model, double l1_min, Workers& workers) {
  require_valid(model, problem->size());
  require_unbounded(model);
  require_penalties("l2", {&l2, 1});
  require_penalties("l1_min", {&l1_min, 1});
  workers.begin_stage("following the path");
  PathSolver::Settings settings;
  settings.max_features = model.max_features;
  settings.may_sample = false;
  PathSolver path(problem, Penalty(*problem, model, problem->x_scaling.scale, l2), settings,
                  workers);
  ElasticNetPath found =
      path.path_to(path.reach(l1_min, workers) ? l1_min : path.last_l1(), StopReason::l1_min);
  found.scales = as_std(problem->x_scaling.scale);
  return found;
}

ElasticNetOptions fixed_at(VectorView l1, double l2, const ModelOptions& model) {
  ElasticNetOptions options;
  options.model = model;
  options.l1.assign(l1.begin(), l1.end());
  options.l2 = {l2};
  return options;
}

/// Whether `options` ask for a least-squares fit that the path cannot reach.
bool ends_beyond_gram(const Problem& problem, const ElasticNetOptions& options, const Table* x,
                      Workers& workers) {
  return admits_least_squares(options) &&
         look_at_far_end(problem, options.model, x, workers).beyond_gram;
}

/// The exact path knows no bounds, so descent takes its place.
std::vector<ElasticNetFit> fit_within_bounds(const LinearData& data,
                                             const ElasticNetOptions& options,
                                             const Execution& execution) {
  require(data.y.cols > 0, "y has no columns");
  std::vector<ElasticNetFit> fits;
  for (Index target = 0; target < data.y.cols; ++target) {
    std::vector<double> y(data.y.rows);
    for (Index row = 0; row < data.y.rows; ++row) y[row] = data.y(row, target);
    GlmFit fit = fit_glm({data.x, y, data.sample_weight, data.groups}, {Family::gaussian, options},
                         execution);
    fits.push_back({std::move(fit.coef),
                    fit.intercept[0],
                    fit.l1,
                    fit.l2,
                    std::move(fit.loo_residuals),
                    fit.loo_error,
                    fit.loo_standard_error,
                    {fit.loo_engine},
                    fit.cv_error,
                    std::move(fit.leverage),
                    fit.n_duplicates,
                    std::move(fit.intervals),
                    std::move(fit.paths[0]),
                    std::move(fit.curves),
                    fit.null_error,
                    std::move(fit.columns)});
  }
  return fits;
}

}  // namespace

std::vector<ElasticNetFit> fit_elastic_net(const LinearData& data, const ElasticNetOptions& options,
                                           const Execution& execution) {
  require_valid(options, shape_of(data.x).second);
  if (has_bounds(options.model)) return fit_within_bounds(data, options, execution);
  Workers workers(execution);
  workers.begin_stage("reading");
  const Source source(data, options.model.fit_intercept, workers);
  require_folds(options.cv, source.x.rows());
  const Index targets = data.y.cols;
  if (targets > 1) workers.begin_stage("fitting targets", targets);
  std::vector<ElasticNetFit> fits(targets);
  workers.parallel_for(
      targets, flops(source.x.rows(), source.x.cols(), 200 * targets), [&](Index target) {
        fits[target] = fit_in_memory(source, target, data.groups, options, workers);
        workers.advance();
      });
  return fits;
}

ElasticNetPath enet_path(const LinearData& data, double l2, const ModelOptions& model,
                         double l1_min, const Execution& execution) {
  require_one_target(data.y.cols);
  require(data.groups.empty(), "groups has no effect on a path");
  Workers workers(execution);
  const Source source(data, model.fit_intercept, workers);
  const auto problem = source.problem(0, source.weights, workers);
  ElasticNetPath path = follow_path(problem, l2, model, l1_min, workers);
  if (const auto options = fixed_at({&l1_min, 1}, l2, model);
      ends_beyond_gram(*problem, options, &source.x, workers)) {
    const ElasticNetFit end = accurate_least_squares(source, 0, *problem, {}, options, workers);
    set_far_end(path, end.coef, end.intercept);
  }
  return path;
}

ElasticNetPath enet_path(const Moments& moments, double l2, const ModelOptions& model,
                         double l1_min, const Execution& execution) {
  require_usable(moments, model.fit_intercept);
  require_one_target(moments.n_targets);
  Workers workers(execution);
  const auto problem = std::make_shared<Problem>(std::make_shared<Moments>(moments), 0);
  ElasticNetPath path = follow_path(problem, l2, model, l1_min, workers);
  if (ends_beyond_gram(*problem, fixed_at({&l1_min, 1}, l2, model), nullptr, workers))
    path.stop_reason = StopReason::noise_floor;
  return path;
}

std::vector<std::vector<double>> loo_residuals(const LinearData& data, VectorView l1, double l2,
                                               LooMethod method, const ModelOptions& model,
                                               bool relax, const Execution& execution) {
  require_valid(model, shape_of(data.x).second);
  require_unbounded(model);
  require_one_target(data.y.cols);
  require(!l1.empty(), "l1 is empty");
  require_penalties("l1", l1);
  require_penalties("l2", {&l2, 1});
  require(!relax || method == LooMethod::exact,
          "relax needs method='exact': with the selected features kept, its error is far too low");
  Workers workers(execution);
  const Source source(data, model.fit_intercept, workers);
  const Dataset dataset(source, 0, source.weights, data.groups, workers);
  require_two_units(dataset.units.weighted, data.groups);
  const Problem& problem = *dataset.problem;
  ElasticNetOptions options = fixed_at(l1, l2, model);
  options.loo = method;
  options.relax = relax;
  Candidate candidate(dataset.problem, options, {l2}, workers);
  LooRouter router(candidate.on(dataset));
  if (method == LooMethod::closed_form) router.admit_closed_form(std::nullopt);

  workers.begin_stage("leave-one-out", l1.size);
  std::vector<std::vector<double>> all(l1.size);
  for (std::vector<double> batch; !(batch = candidate.grid.next_batch(256, workers)).empty();) {
    const Matrix residuals = router.residuals(batch, workers) * problem.y_scale();
    for (Index wanted = 0; wanted < l1.size; ++wanted) {
      const Index point = std::find(batch.begin(), batch.end(), l1[wanted]) - batch.begin();
      if (point == length(batch)) continue;
      all[wanted].resize(residuals.rows());
      for (Index i = 0; i < residuals.rows(); ++i)
        all[wanted][dataset.units.rows[i]] = residuals(i, point);
      workers.advance();
    }
  }
  candidate.path.require_reach(*std::min_element(l1.begin(), l1.end()), workers);
  if (ends_beyond_gram(problem, options, &source.x, workers)) {
    const Ids singly = id_range(0, source.x.rows());
    const ElasticNetFit end = accurate_least_squares(
        source, 0, problem, data.groups.empty() ? singly : data.groups, options, workers);
    for (Index i = 0; i < l1.size; ++i) {
      if (l1[i] == 0) all[i] = end.loo_residuals;
    }
  }
  return all;
}

std::vector<Index> find_copies(const LinearData& data, Span<Index> categorical,
                               const Execution& execution) {
  Workers workers(execution);
  const Table x("X", data.x, workers);
  const Ids originals =
      find_originals(x, data.y, checked_weights(data, x, Extent::all_rows), categorical, workers);
  return originals.empty() ? id_range(0, x.rows()) : originals;
}

}  // namespace loofit
