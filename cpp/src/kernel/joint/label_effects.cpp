#include "kernel/joint/label_effects.hpp"

#include <cmath>

#include "kernel/joint/evaluate.hpp"
#include "loss/squared.hpp"
#include "tuning/kernel_policy.hpp"

namespace loofit::kernel {
namespace {

/// Rounds in which each feature's effects are fitted to what the others leave.
constexpr int kBackfits = 3;
constexpr Index kBlockRows = 131'072;

struct Labelled {
  Index feature;
  Ids codes;  ///< Of each training row.
  Index levels;
  double damping = 0;
};

/// Of all training rows, from stages that cannot see the `hidden` features.
Vector residuals_without(const Ids& hidden, const Rows& rows, FeatureMaps maps,
                         const KernelEnsembleOptions& options, const Validation& validation,
                         Workers& workers) {
  maps.hide(hidden);
  const JointComponent joint =
      search_ensemble(rows, maps, validation, options, workers).stages.component;
  const Ids all = id_range(0, rows.training());
  Vector residuals(rows.training());
  for (Index first = 0; first < rows.training(); first += kBlockRows) {
    const IdSpan some = slice(all, first, kBlockRows);
    const std::vector<double> at = maps.coordinates(rows, some, joint.features, workers);
    const Evaluation found =
        evaluate(joint, joint.scales, rows.categorical_among(joint.features),
                 {at.data(), some.size, length(joint.features)}, Wanted::sum, workers);
    for (Index i = 0; i < some.size; ++i)
      residuals[first + i] = validation.baselines.back().residual(rows, first + i) - found.sums[i];
  }
  return residuals;
}

/// The variance within labels over that between them, by which a label's mean is best damped, or
/// infinity if the labels differ no more than by chance. Copies of a row count once.
double damping_for(const Labelled& labelled, const Rows& rows, const Vector& residuals) {
  Vector counts = Vector::Zero(labelled.levels), sums = counts;
  std::vector<bool> seen(rows.units.count);
  double squares = 0, mass = 0;
  for (Index row = 0; row < rows.training(); ++row) {
    mass += rows.weights[row];
    if (!rows.grouped && seen[rows.units.of_row[row]]) continue;
    seen[rows.units.of_row[row]] = true;
    counts[labelled.codes[row]] += 1;
    sums[labelled.codes[row]] += residuals[row];
    squares += SquaredError::of(residuals[row], 1);
  }
  const double total = counts.sum(), labels = static_cast<double>(labelled.levels);
  if (total <= labels) return kInfinity;
  const double explained = (sums.array().square() / counts.array().max(1)).sum();
  const double within = std::max(squares - explained, 1e-12 * squares) / (total - labels);
  const double ratio = (explained - sums.sum() * sums.sum() / total) / (labels - 1) / within;
  const double chance = std::sqrt(2 / (labels - 1) + 2 / (total - labels));
  if (!(std::log(ratio) > kKernelPolicy.doubtful_errors * chance)) return kInfinity;
  const double typical_count = (total - counts.squaredNorm() / total) / (labels - 1);
  return typical_count / (ratio - 1) * mass / total;
}

/// Fits the effects of one feature to `residuals` on the `train` rows, in place of `effects`, and
/// keeps the residuals up to date.
void backfit(const Labelled& labelled, const Rows& rows, const Ids& train,
             std::vector<double>& effects, Vector& residuals) {
  Vector weights = Vector::Constant(labelled.levels, labelled.damping),
         sums = Vector::Zero(labelled.levels);
  for (const Index row : train) {
    const Index code = labelled.codes[row];
    residuals[row] += effects[code];
    weights[code] += rows.weights[row];
    sums[code] += rows.weights[row] * residuals[row];
  }
  effects = as_std(sums.cwiseQuotient(weights));
  for (const Index row : train) residuals[row] -= effects[labelled.codes[row]];
}

}  // namespace

void add_label_effects(const Rows& rows, const FeatureMaps& maps,
                       const KernelEnsembleOptions& options, Validation& validation,
                       Workers& workers) {
  Ids many;
  for (Index j = 0; j < rows.features(); ++j) {
    if (maps.levels(j) > kKernelPolicy.many_labels) many.push_back(j);
  }
  if (many.empty()) return;
  const Vector residuals = residuals_without(many, rows, maps, options, validation, workers);
  const Ids all = id_range(0, rows.training());
  std::vector<Labelled> features;
  for (const Index j : many) {
    const std::vector<double> codes = maps.coordinates(rows, all, {j}, workers);
    Labelled labelled{j, Ids(codes.begin(), codes.end()), maps.levels(j)};
    labelled.damping = damping_for(labelled, rows, residuals);
    if (labelled.damping < kInfinity) features.push_back(std::move(labelled));
  }
  const Index folds = length(validation.folds);
  workers.parallel_for(folds + 1, flops(rows.training(), length(features), 200), [&](Index column) {
    std::vector<LabelComponent>& components = validation.baselines[column].labels;
    for (const Labelled& labelled : features) {
      const Curve map(maps.curves, labelled.feature);
      components.push_back(
          {labelled.feature, {map.x, map.x + map.size}, std::vector<double>(map.size)});
    }
    Vector left = residuals;
    for (Index step = 0; step < kBackfits * length(features); ++step) {
      workers.checkpoint();
      const Index k = step % length(features);
      backfit(features[k], rows, column < folds ? validation.folds[column].train : all,
              components[k].effects, left);
    }
  });
}

}  // namespace loofit::kernel
