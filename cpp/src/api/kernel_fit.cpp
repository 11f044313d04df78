#include <cmath>
#include <limits>

#include "ensemble/bandwidths.hpp"
#include "ensemble/folds.hpp"
#include "ensemble/importance.hpp"
#include "ensemble/noise.hpp"
#include "ensemble/search.hpp"
#include "loofit/elastic_net.hpp"
#include "loofit/kernel.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

using ensemble::Baseline;
using ensemble::FeatureMaps;
using ensemble::first_indices;
using ensemble::HeldOut;
using ensemble::length;
using ensemble::Mapping;
using ensemble::picked;
using ensemble::Rows;

/// A single estimate keeps to exact sums up to this many rows.
constexpr Index kMostUnmergedRows = 20'000;
constexpr Index kMostStages = 10'000;
constexpr Index kMostFoldRows = 200'000'000;
/// An infinite bandwidth gets this scale in a local plane, which keeps the feature's slope.
constexpr double kFlatScale = 1e-30;

void check_common(const KernelData& data, Kernel kernel, bool exact) {
  require(kernel >= Kernel::gaussian && kernel <= Kernel::uniform, "kernel is not a known kernel");
  require(!exact || data.X.rows <= ensemble::kMostExactRows,
          "exact sums take quadratic time, and are limited to ", ensemble::kMostExactRows,
          " rows, but X has ", data.X.rows);
}

void require_features(const KernelData& data, Index limit, const char* method) {
  require(data.X.cols <= limit, "X has ", data.X.cols, " columns, beyond the limit of ", limit,
          " for ", method);
}

void check_options(const KernelData& data, const KernelEnsembleOptions& options) {
  check_common(data, options.kernel, options.exact);
  require(!options.shrink.empty(), "shrink must list at least one factor");
  for (const double shrink : options.shrink) {
    require(shrink > 0 && shrink < 1, "shrink must lie strictly between 0 and 1, got ", shrink);
  }
  require(options.patience.value_or(0) >= 0, "patience must not be negative, got ",
          options.patience.value_or(0));
  require(options.damping >= 0 && std::isfinite(options.damping),
          "damping must be finite and not negative, got ", options.damping);
  require(options.max_stages >= 1 && options.max_stages <= kMostStages,
          "max_stages must be from 1 to ", kMostStages, ", got ", options.max_stages);
  require(options.n_folds >= 2, "cv must ask for at least 2 folds, got ", options.n_folds);
  if (options.start == KernelEnsembleOptions::Start::range) {
    require_features(data, ensemble::kMostUnscreenedFeatures, "start=\"range\"");
  }
}

std::vector<Fold> folds_for(const Rows& rows, const KernelEnsembleOptions& options,
                            Workers& workers) {
  if (rows.count() > rows.training()) {
    const std::vector<Index> all = first_indices(rows.count());
    const auto split = all.begin() + rows.training();
    return {{{all.begin(), split}, {split, all.end()}}};
  }
  if (!options.folds.empty()) return rows.renumbered(options.folds, workers);
  const ensemble::Units units = ensemble::held_out_units(rows, workers);
  require(std::min(options.n_folds, units.count) * rows.count() <= kMostFoldRows, "cv asks for ",
          options.n_folds, " folds, too many for this many rows: the limit is ",
          kMostFoldRows / rows.count());
  return ensemble::random_folds(units, options.n_folds, options.seed, workers);
}

Baseline mean_of(const Rows& rows, const std::vector<Index>& train) {
  double sum = 0;
  double weight = 0;
  for (const Index i : train) {
    sum += rows.weights[i] * rows.y[i];
    weight += rows.weights[i];
  }
  return {sum / weight, {}};
}

/// An elastic net on the numeric features, or the mean where too little is left to tune one.
Baseline line_through(const Rows& rows, const std::vector<Index>& train, const Execution& execution,
                      Workers& workers) {
  std::vector<Index> numeric;
  for (Index j = 0; j < rows.features(); ++j) {
    if (!rows.categorical[j]) numeric.push_back(j);
  }
  const std::vector<Index> groups = rows.groups.empty() ? rows.groups : picked(rows.groups, train);
  const bool one_group =
      !groups.empty() && std::equal(groups.begin() + 1, groups.end(), groups.begin());
  if (numeric.empty() || train.size() < 3) return mean_of(rows, train);
  std::vector<double> x;
  x.reserve(train.size() * numeric.size());
  for (const Index j : numeric) {
    workers.checkpoint();
    for (const Index i : train) x.push_back(rows.x(i, j));
  }
  const std::vector<double> y = picked(rows.y, train);
  const std::vector<double> weights = picked(rows.weights, train);
  const bool even = std::equal(weights.begin() + 1, weights.end(), weights.begin());
  const LinearData data{MatrixView::column_major(x.data(), length(train), length(numeric)),
                        MatrixView::column(y), even ? VectorView() : weights,
                        one_group ? Span<Index>() : groups};
  const ElasticNetFit fit = std::move(fit_elastic_net(data, {}, execution).front());
  Baseline line{fit.intercept, std::vector<double>(rows.features())};
  for (Index k = 0; k < length(numeric); ++k) line.coef[numeric[k]] = fit.coef[k];
  return line;
}

/// Adds to a model of stages what turns their sum into a prediction and an interval.
void complete(KernelModel& model, const Rows& rows, const FeatureMaps& maps,
              const Baseline& baseline, const HeldOut& held_out, Index tuned, Workers& workers) {
  model.y_scale = rows.y_scale;
  model.intercept = rows.y_mean + rows.y_scale * baseline.intercept;
  model.coef = baseline.coef;
  for (double& coef : model.coef) {
    coef *= rows.y_scale;
    require(std::isfinite(coef), "X and y differ so much in scale that a linear base overflows");
  }
  model.maps = maps.curves;
  for (Index j = 0; j < rows.features(); ++j) {
    if (rows.categorical[j]) model.categorical.push_back(j);
  }
  ensemble::fit_noise(model, rows, held_out, tuned, workers);
}

std::vector<double> given_scales(const KernelRegressionOptions& options, const Rows& rows,
                                 const FeatureMaps& maps) {
  std::vector<double> scales(rows.features());
  for (Index j = 0; j < rows.features(); ++j) {
    if (!maps.varies(j)) continue;
    const double bandwidth = options.bandwidth[options.bandwidth.size() == 1 ? 0 : j];
    scales[j] = std::clamp(maps.units[j] / bandwidth, options.degree * kFlatScale,
                           ensemble::kLargestGivenScale);
  }
  return scales;
}

}  // namespace

KernelEnsembleFit fit_kernel_ensemble(const KernelData& data, const KernelEnsembleOptions& options,
                                      const Execution& execution) {
  check_options(data, options);
  Workers workers(execution);
  workers.begin_stage("preparing");
  const Rows rows(data, workers, options.X_val, options.y_val);
  const bool published = options.start == KernelEnsembleOptions::Start::range;
  const FeatureMaps maps(rows, published ? Mapping::range : Mapping::warped, workers);
  ensemble::Validation validation{folds_for(rows, options, workers), {}};
  const auto add_baseline = [&](const std::vector<Index>& train) {
    workers.checkpoint();
    const bool linear = options.base == KernelEnsembleOptions::Base::linear;
    validation.baselines.push_back(linear ? line_through(rows, train, execution, workers)
                                          : mean_of(rows, train));
  };
  for (const Fold& fold : validation.folds) add_baseline(fold.train);
  add_baseline(first_indices(rows.training()));

  ensemble::Ensemble found = ensemble::search_ensemble(rows, maps, validation, options, workers);
  KernelEnsembleFit fit;
  fit.model = std::move(found.stages.model);
  const Index dims = length(fit.model.features);
  complete(fit.model, rows, maps, validation.baselines.back(), found.stages.held_out, dims,
           workers);
  fit.n_stages = length(found.stages.losses);
  fit.shrink = found.shrink;
  for (const double loss : found.stages.losses)
    fit.validation_loss.push_back(loss * rows.y_scale * rows.y_scale);
  fit.bandwidths.assign(fit.n_stages * rows.features(), std::numeric_limits<double>::infinity());
  for (Index at = 0; at < length(fit.model.scales); ++at) {
    const Index feature = fit.model.features[at % dims];
    fit.bandwidths[at / dims * rows.features() + feature] =
        maps.bandwidth(feature, fit.model.scales[at]);
  }
  fit.feature_importances = ensemble::feature_importances(fit.model, rows, maps, workers);
  return fit;
}

KernelRegressionFit fit_kernel_regression(const KernelData& data,
                                          const KernelRegressionOptions& options,
                                          const Execution& execution) {
  check_common(data, options.kernel, options.exact);
  require(options.degree == 0 || options.degree == 1, "degree must be 0 or 1, got ",
          options.degree);
  require_features(data, ensemble::kMostUnscreenedFeatures, "a single estimate");
  if (options.degree == 1) require_features(data, ensemble::kMostLocalLinearFeatures, "degree=1");
  const Index given = length(options.bandwidth);
  require(given <= 1 || given == data.X.cols, "bandwidth has ", given, " values, but X has ",
          data.X.cols, " columns");
  for (const double bandwidth : options.bandwidth)
    require(bandwidth > 0, "bandwidth must be positive, got ", bandwidth);

  Workers workers(execution);
  workers.begin_stage("preparing");
  const Rows rows(data, workers);
  const FeatureMaps maps(rows, Mapping::quartiles, workers);
  const std::vector<Index> units = ensemble::held_out_units(rows, workers).of_row;
  const bool merged = !options.exact && rows.count() > kMostUnmergedRows;
  ensemble::LeaveOut all(rows, maps, units, first_indices(rows.count()), options.degree, merged,
                         workers);

  KernelRegressionFit fit;
  KernelModel& model = fit.model;
  model.kernel = options.kernel;
  model.single = true;
  model.degree = options.degree;
  model.features = first_indices(rows.features());
  model.scales = given > 0 ? given_scales(options, rows, maps)
                           : ensemble::tune_scales(all, rows, maps, units, options.kernel, workers);
  for (Index j = 0; j < rows.features(); ++j) {
    fit.bandwidth.push_back(given > 0 ? options.bandwidth[j % given]
                                      : maps.bandwidth(j, model.scales[j]));
  }
  const std::vector<double> metric = ensemble::gaussian_scales(options.kernel, model.scales);
  all.arrange(metric);
  fit.loo_error = all.error<double>(options.kernel, model.scales) * rows.y_scale * rows.y_scale;

  ensemble::Centres centres = all.centres(metric);
  model.centres = std::move(centres.coordinates);
  model.stage_spans = {0, length(centres.ids)};
  for (Index c = 0; c < length(centres.ids); ++c) {
    model.weights.push_back(centres.columns[2 * c]);
    model.values.push_back(centres.columns[2 * c + 1]);
  }
  complete(model, rows, maps, {}, all.held_out(), given > 0 ? 0 : rows.features(), workers);
  return fit;
}

}  // namespace loofit
