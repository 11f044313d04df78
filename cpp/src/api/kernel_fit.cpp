#include <cmath>
#include <limits>

#include "kernel/joint/label_effects.hpp"
#include "kernel/joint/search.hpp"
#include "kernel/model/importance.hpp"
#include "kernel/model/kernel_intervals.hpp"
#include "kernel/single/bandwidths.hpp"
#include "loofit/kernel.hpp"
#include "resampling/folds.hpp"
#include "support/validation.hpp"
#include "tuning/kernel_policy.hpp"

namespace loofit {
namespace {

using kernel::Baseline;
using kernel::FeatureMaps;
using kernel::HeldOut;
using kernel::Mapping;
using kernel::Rows;

/// A single estimate keeps to exact sums up to this many rows.
constexpr Index kMostUnmergedRows = 20'000;
constexpr Index kMostStages = 10'000;

/// An infinite bandwidth gets this scale in a local plane, which keeps the feature's slope.
constexpr double kFlatScale = 1e-30;
/// With a given bandwidth, rows with a gap and rows without are this many bandwidths apart.
constexpr double kSeparatingScale = 10;

void check_common(const KernelData& data, Kernel kernel, bool exact) {
  require(kernel >= Kernel::gaussian && kernel <= Kernel::uniform, "kernel is not a known kernel");
  require(!exact || data.X.rows <= kernel::kMostExactRows,
          "exact sums take quadratic time, and are limited to ", kernel::kMostExactRows,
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

  if (options.start == KernelEnsembleOptions::Start::range) {
    require_features(data, kernel::kMostUnscreenedFeatures, "start=\"range\"");
  }
}

std::vector<Fold> folds_for(const Rows& rows, const KernelEnsembleOptions& options,
                            Workers& workers) {
  if (rows.count() > rows.training()) {
    const std::vector<Index> all = id_range(0, rows.count());
    const auto split = all.begin() + rows.training();
    return {{{all.begin(), split}, {split, all.end()}}};
  }
  if (!options.folds.empty()) return rows.renumbered(options.folds, workers);
  return random_folds(rows.units, options.n_folds, options.seed, workers);
}

/// The stages added to the last of `baselines`, which follows those of the folds, with intervals.
KernelModel model_of(JointComponent joint, const Rows& rows, const FeatureMaps& maps,
                     const std::vector<Baseline>& baselines, const HeldOut& held_out, Index tuned,
                     Workers& workers) {
  KernelParts parts;
  parts.y_scale = rows.y_scale;
  parts.intercept = rows.y_mean + rows.y_scale * baselines.back().intercept;
  parts.inputs.maps = maps.curves;
  parts.inputs.gaps = rows.gaps;
  for (Index j = 0; j < rows.features(); ++j) {
    if (rows.categorical[j]) parts.inputs.categorical.push_back(j);
  }
  if (LinearComponent line = baselines.back().line; !line.coef.empty()) {
    for (double& coef : line.coef) coef *= rows.y_scale;
    require(are_finite(line.coef), "X and y differ so much in scale that a linear base overflows");
    line.error_size *= rows.y_scale;
    parts.components.emplace_back(std::move(line));
  }
  Ids features = joint.features;
  for (LabelComponent labels : baselines.back().labels) {
    if (std::count(features.begin(), features.end(), labels.feature) == 0)
      features.push_back(labels.feature);
    for (double& effect : labels.effects) effect *= rows.y_scale;
    parts.components.emplace_back(std::move(labels));
  }
  parts.components.emplace_back(std::move(joint));
  parts.intervals =
      kernel::calibrate_intervals(parts, rows, held_out, baselines, features, tuned, workers);
  return KernelModel(std::move(parts));
}

std::vector<double> given_scales(const KernelRegressionOptions& options, const Rows& rows,
                                 const FeatureMaps& maps) {
  std::vector<double> scales(rows.features());
  for (Index j = 0; j < rows.features(); ++j) {
    if (!maps.varies(j)) continue;
    const double bandwidth =
        options.bandwidth[kernel::column_of(rows.gaps, j) % length(options.bandwidth)];
    if (j >= rows.columns()) {
      scales[j] = std::isinf(bandwidth) ? 0 : kSeparatingScale;
      continue;
    }
    scales[j] = std::clamp(maps.units[j] / bandwidth, options.degree * kFlatScale,
                           kernel::kLargestGivenScale);
  }
  return scales;
}

}  // namespace

KernelEnsembleFit fit_kernel_ensemble(const KernelData& data, const KernelEnsembleOptions& options,
                                      const Execution& execution) {
  check_options(data, options);
  Workers workers(execution);
  workers.begin_stage("preparing");
  Rows rows(data, workers, options.X_val, options.y_val);
  const bool published = options.start == KernelEnsembleOptions::Start::range;
  if (!published) rows.cap_weights(kKernelPolicy.stage_weight_cap_power);
  const FeatureMaps maps(rows, published ? Mapping::range : Mapping::warped, workers);
  kernel::Validation validation{folds_for(rows, options, workers), {}};
  const auto add_baseline = [&](const std::vector<Index>& train) {
    workers.checkpoint();
    const bool linear = options.base == KernelEnsembleOptions::Base::linear;
    validation.baselines.push_back(linear ? Baseline::line_through(rows, train, workers)
                                          : Baseline::mean_of(rows, train));
  };
  for (const Fold& fold : validation.folds) add_baseline(fold.train);
  add_baseline(id_range(0, rows.training()));

  if (!published) kernel::add_label_effects(rows, maps, options, validation, workers);
  kernel::Ensemble found = kernel::search_ensemble(rows, maps, validation, options, workers);
  KernelEnsembleFit fit;
  JointComponent& joint = found.stages.component;
  const Index dims = length(joint.features);
  fit.n_stages = length(found.stages.losses);
  fit.shrink = found.shrink;
  for (const double loss : found.stages.losses)
    fit.validation_loss.push_back(loss * rows.y_scale * rows.y_scale);
  fit.bandwidths.assign(fit.n_stages * rows.columns(), std::numeric_limits<double>::infinity());
  for (Index at = 0; at < length(joint.scales); ++at) {
    const Index feature = joint.features[at % dims];
    if (feature >= rows.columns()) continue;
    fit.bandwidths[at / dims * rows.columns() + feature] =
        maps.bandwidth(feature, joint.scales[at]);
  }
  fit.feature_importances =
      kernel::feature_importances(joint, validation.baselines.back(), rows, maps, workers);
  fit.model = model_of(std::move(joint), rows, maps, validation.baselines, found.stages.held_out,
                       dims, workers);
  return fit;
}

KernelRegressionFit fit_kernel_regression(const KernelData& data,
                                          const KernelRegressionOptions& options,
                                          const Execution& execution) {
  check_common(data, options.kernel, options.exact);
  require(options.degree == 0 || options.degree == 1, "degree must be 0 or 1, got ",
          options.degree);
  require_features(data, kernel::kMostUnscreenedFeatures, "a single estimate");
  if (options.degree == 1) require_features(data, kernel::kMostLocalLinearFeatures, "degree=1");
  const Index given = length(options.bandwidth);
  require(given <= 1 || given == data.X.cols, "bandwidth has ", given, " values, but X has ",
          data.X.cols, " columns");
  for (const double bandwidth : options.bandwidth)
    require(bandwidth > 0, "bandwidth must be positive, got ", bandwidth);

  Workers workers(execution);
  workers.begin_stage("preparing");
  const Rows rows(data, workers);
  const FeatureMaps maps(rows, Mapping::quartiles, workers);
  const bool merged = !options.exact && rows.count() > kMostUnmergedRows;
  kernel::SingleLoo all(rows, maps, id_range(0, rows.count()), options.degree,
                        merged ? kernel::Summation::cells : kernel::Summation::rows, workers);

  KernelRegressionFit fit;
  JointComponent joint;
  joint.kernel = options.kernel;
  joint.gaussian = GaussianForm::nearest;
  joint.degree = options.degree;
  joint.reach = kKernelPolicy.plane_reach;
  joint.features = id_range(0, rows.features());
  joint.scales = given > 0 ? given_scales(options, rows, maps)
                           : kernel::tune_scales(all, rows, maps, options.kernel, workers);
  for (Index j = 0; j < rows.columns(); ++j) {
    fit.bandwidth.push_back(given > 0 ? options.bandwidth[j % given]
                                      : maps.bandwidth(j, joint.scales[j]));
  }
  const std::vector<double> metric = kernel::gaussian_scales(options.kernel, joint.scales);
  all.arrange(metric, workers);
  all.error<double>(options.kernel, joint.scales, workers);
  fit.loo_error = all.weighted_error() * rows.y_scale * rows.y_scale;

  kernel::Centres centres = all.centres(metric, workers);
  joint.centres = std::move(centres.coordinates);
  joint.stage_spans = {0, length(centres.ids)};
  for (Index c = 0; c < length(centres.ids); ++c) {
    joint.weights.push_back(centres.columns[2 * c]);
    joint.values.push_back(centres.columns[2 * c + 1]);
  }
  fit.model =
      model_of(std::move(joint), rows, maps, {Baseline()}, all.held_out(),
               given > 0 ? 0 : kKernelPolicy.coefficients_per_bandwidth * rows.features(), workers);
  return fit;
}

}  // namespace loofit
