#include "kernel/fit/ensemble.hpp"

#include "kernel/fit/blend.hpp"
#include "kernel/joint/label_effects.hpp"
#include "kernel/model/assembly.hpp"
#include "kernel/model/importance.hpp"
#include "kernel/model/kernel_intervals.hpp"
#include "loss/families.hpp"

namespace loofit::kernel {
namespace {

/// Joint stages alone, which narrow one bandwidth at a time.
KernelEnsembleFit fit_joint(const Rows& rows, const KernelEnsembleOptions& options,
                            Workers& workers) {
  const bool published = options.start == KernelEnsembleOptions::Start::range;
  const FeatureMaps maps(rows, published ? Mapping::range : Mapping::warped, workers);
  Validation validation(rows, options, workers);
  if (!published) add_label_effects(rows, maps, options, validation, workers);
  auto [stages, shrink] = search_ensemble(rows, maps, validation, options, workers);

  workers.begin_stage("calibrating intervals", 1);
  KernelEnsembleFit fit;
  fit.n_stages = length(stages.losses);
  fit.shrink = shrink;
  fit.joint_share = 1;
  fit.bandwidths.assign(fit.n_stages * rows.columns(), kInfinity);
  for (Index s = 0; s < fit.n_stages; ++s) {
    fit.validation_loss.push_back(stages.losses[s] * rows.y_scale * rows.y_scale);
    maps.narrow(stages.component, s, rows.columns(), &fit.bandwidths[s * rows.columns()]);
  }
  std::vector<double> predictions;
  for (Index fold = 0; fold < length(validation.folds); ++fold) {
    for (const Index row : validation.folds[fold].test) {
      const double error =
          validation.baselines[fold].residual(rows, row) - stages.row_sums(row, fold);
      predictions.push_back(rows.response(row) - rows.y_scale * error);
    }
  }
  fit.loo_predictions = validation.by_given_row(rows, as_eigen(predictions));
  Importances importances(rows, maps);
  importances.add(validation.baselines.back());
  importances.add(stages.component, workers);
  importances.finish_predictor();
  fit.feature_importances = importances.shares();

  KernelParts parts = parts_from(rows, maps, validation.baselines.back());
  const Index tuned = length(stages.component.features);
  parts.components.emplace_back(std::move(stages.component));
  fit.model =
      with_intervals(std::move(parts), rows, stages.held_out, validation.baselines, tuned, workers);
  return fit;
}

KernelEnsembleFit fit_blend(const Rows& rows, const KernelEnsembleOptions& options,
                            Workers& workers) {
  const FeatureMaps maps(rows, Mapping::warped, workers);
  const Validation validation(rows, options, workers);
  const LossOfRows loss_of = [&](const Ids& some) {
    return squared_loss(gather(as_eigen(rows.y), some));
  };
  Blend blend(rows, maps, validation, loss_of, options, workers);

  workers.begin_stage("calibrating intervals", 1);
  KernelEnsembleFit fit{blend.report(rows.y_mean, rows.y_scale, workers), {}};
  HeldOut held_out = blend.held_out();
  KernelParts parts = parts_from(rows, maps, validation.baselines.back());
  blend.move_into(parts, 0);
  parts.intervals.joint_share = fit.joint_share;
  const Matrix probes = rows.table(held_out.rows);
  held_out.masses = sum_components(parts, view_of(probes), Wanted::mass, workers).masses;
  fit.model = with_intervals(std::move(parts), rows, held_out, validation.baselines, 1, workers);
  return fit;
}

}  // namespace

KernelEnsembleFit fit_regression(const Rows& rows, const KernelEnsembleOptions& options,
                                 Workers& workers) {
  const bool joint = options.terms == KernelEnsembleOptions::Terms::joint;
  KernelEnsembleFit fit = (joint ? fit_joint : fit_blend)(rows, options, workers);
  fit.null_error = rows.y_scale * rows.y_scale;
  return fit;
}

KernelClassifierFit fit_classes(const Rows& rows, const Vector& classes, Index class_count,
                                const KernelEnsembleOptions& options, Workers& workers) {
  const FeatureMaps maps(rows, Mapping::warped, workers);
  KernelEnsembleOptions with_lanes = options;
  with_lanes.terms = KernelEnsembleOptions::Terms::automatic;
  Validation validation(rows, with_lanes, workers);
  validation.baselines.assign(validation.baselines.size(), Baseline());
  const LossOfRows loss_of = [&](const Ids& some) {
    return logistic_loss(gather(classes, some), class_count);
  };
  Blend blend(rows, maps, validation, loss_of, options, workers);

  KernelClassifierFit fit{blend.report(0, 1, workers), {}};
  Eigen::ArrayXd shares = Eigen::ArrayXd::Zero(class_count);
  for (Index row = 0; row < rows.training(); ++row)
    shares[static_cast<Index>(classes[row])] += rows.capped_weights[row];
  shares /= shares.sum();
  fit.null_error = -2 * (shares * shares.max(1e-300).log()).sum();
  for (Index output = 0; output < (class_count > 2 ? class_count : 1); ++output) {
    KernelParts parts = parts_from(rows, maps, Baseline());
    parts.intercept = 0;
    parts.y_scale = 1;
    blend.move_into(parts, output);
    // The masses are curvatures, beside which the noise is 1.
    parts.intervals.widths.plain.scores = {1};
    parts.intervals.widths.plain.levels = {0.5};
    parts.intervals.joint_share = fit.joint_share;
    fit.scores.emplace_back(std::move(parts));
  }
  return fit;
}

}  // namespace loofit::kernel
