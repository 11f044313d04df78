#include "kernel/fit/estimate.hpp"

#include "kernel/model/assembly.hpp"
#include "kernel/model/kernel_intervals.hpp"
#include "kernel/single/bandwidths.hpp"
#include "tuning/kernel_policy.hpp"

namespace loofit::kernel {
namespace {

/// A single estimate keeps to exact sums up to this many rows.
constexpr Index kMostUnmergedRows = 20'000;
/// An infinite bandwidth gets this scale in a local plane, which keeps the feature's slope.
constexpr double kFlatScale = 1e-30;
/// With a given bandwidth, rows with a gap and rows without are this many bandwidths apart.
constexpr double kSeparatingScale = 10;

std::vector<double> given_scales(const KernelRegressionOptions& options, const Rows& rows,
                                 const FeatureMaps& maps) {
  std::vector<double> scales(rows.features());
  for (Index j = 0; j < rows.features(); ++j) {
    if (!maps.varies(j)) continue;
    const double bandwidth = options.bandwidth[column_of(rows.gaps, j) % length(options.bandwidth)];
    if (j >= rows.columns()) {
      scales[j] = std::isinf(bandwidth) ? 0 : kSeparatingScale;
      continue;
    }
    scales[j] =
        std::clamp(maps.units[j] / bandwidth, options.degree * kFlatScale, kLargestGivenScale);
  }
  return scales;
}

KernelRegressionFit fit_on(Mapping mapping, const Rows& rows,
                           const KernelRegressionOptions& options, Workers& workers) {
  const Index given = length(options.bandwidth);
  const FeatureMaps maps(rows, mapping, workers);
  const bool merged = !options.exact && rows.count() > kMostUnmergedRows;
  SingleLoo all(rows, maps, id_range(0, rows.count()), options.degree,
                merged ? Summation::cells : Summation::rows, workers);

  KernelRegressionFit fit;
  JointComponent joint;
  joint.kernel = options.kernel;
  joint.gaussian = GaussianForm::nearest;
  joint.degree = options.degree;
  joint.reach = kKernelPolicy.plane_reach;
  joint.features = id_range(0, rows.features());
  joint.scales = given > 0 ? given_scales(options, rows, maps)
                           : tune_scales(all, rows, maps, options.kernel, workers);
  for (Index j = 0; j < rows.columns(); ++j) {
    fit.bandwidth.push_back(given > 0 ? options.bandwidth[j % given]
                                      : maps.bandwidth(j, joint.scales[j]));
  }
  const std::vector<double> metric = gaussian_scales(options.kernel, joint.scales);
  all.arrange(metric, workers);
  all.error<double>(options.kernel, joint.scales, workers);
  fit.loo_error = all.weighted_error() * rows.y_scale * rows.y_scale;

  Centres centres = all.centres(metric, workers);
  joint.centres = std::move(centres.coordinates);
  joint.stage_spans = {0, length(centres.ids)};
  for (Index c = 0; c < length(centres.ids); ++c) {
    joint.weights.push_back(centres.columns[2 * c]);
    joint.values.push_back(centres.columns[2 * c + 1]);
  }
  const HeldOut& held_out = all.held_out();
  fit.null_error = rows.y_scale * rows.y_scale;
  fit.loo_predictions = rows.means_by_given_row(
      held_out.rows, Vector::NullaryExpr(length(held_out.rows), [&](Index i) {
        return rows.response(held_out.rows[i]) - rows.y_scale * held_out.errors[i];
      }));
  KernelParts parts = parts_from(rows, maps, Baseline());
  parts.components.emplace_back(std::move(joint));
  const Index tuned = given > 0 ? 0 : kKernelPolicy.coefficients_per_bandwidth * rows.features();
  fit.model = with_intervals(std::move(parts), rows, held_out, {Baseline()}, tuned, workers);
  return fit;
}

}  // namespace

KernelRegressionFit fit_estimate(const Rows& rows, const KernelRegressionOptions& options,
                                 Workers& workers) {
  KernelRegressionFit fit = fit_on(Mapping::quartiles, rows, options, workers);
  if (options.degree == 0 || !options.bandwidth.empty()) return fit;
  // Doses that rise by factors have no one bandwidth that suits both ends.
  const std::vector<double> plain = FeatureMaps(rows, Mapping::quartiles, workers).widest_gaps;
  const std::vector<double> spaced = FeatureMaps(rows, Mapping::spaced, workers).widest_gaps;
  if (!(as_eigen(plain).array() > kKernelPolicy.uneven_gaps * as_eigen(spaced).array()).any())
    return fit;
  KernelRegressionFit other = fit_on(Mapping::spaced, rows, options, workers);
  return other.loo_error < kKernelPolicy.clear_gain * fit.loo_error ? other : fit;
}

}  // namespace loofit::kernel
