#include "kernel/single/bandwidths.hpp"

#include <cmath>

#include "kernel/data/pilot.hpp"
#include "kernel/data/survey.hpp"
#include "linalg/minimize.hpp"
#include "tuning/kernel_policy.hpp"

namespace loofit::kernel {
namespace {

using Scales = std::vector<double>;

/// The total that progress is told.
constexpr Index kUsualEvaluations = 40;

constexpr Index kPilotRows = 2500;
/// In the logarithm of the error.
constexpr double kTolerance = 1e-4;
constexpr int kMostDoublings = 14;

/// A wider kernel would change the logarithm of a weight by a millionth over the quartiles.
constexpr double kLeastScale = 1e-3;

Scales times(Scales scales, double factor) {
  for (double& scale : scales) scale *= factor;
  return scales;
}

/// Works with the scales of the equivalent Gaussian.
class Tuner {
 public:
  Tuner(SingleLoo& rows, const FeatureMaps& maps, Kernel kernel)
      : rows_(rows), maps_(maps), kernel_(kernel) {}

  /// Doubles the scales of `features` from `scales` on, and keeps the best that was seen.
  void scan(Scales scales, const Ids& features, Workers& workers) {
    rows_.arrange(scales, workers);

    for (int step = 0; step < kMostDoublings; ++step) {
      consider(scales, workers);
      const std::vector<double>& masses = rows_.held_out().masses;
      const auto alone =
          std::count_if(masses.begin(), masses.end(), [](double mass) { return mass < 1; });
      if (2 * alone > length(masses)) return;
      for (const Index j : features) scales[j] *= 2;
    }
  }

  /// Follows the gradient from `start`. The variables are asinh(scale), which is logarithmic for
  /// narrow kernels and lets an irrelevant feature reach a scale of 0.
  void descend(const Scales& start, Workers& workers) {
    rows_.arrange(start, workers);
    Scales point = start;
    for (Index j = 0; j < length(point); ++j)
      point[j] = std::asinh(std::min(point[j], 0.99 * largest(j)));
    const auto scales_at = [](Scales values) {
      for (double& value : values)
        value = std::clamp(std::abs(std::sinh(value)), kLeastScale, kLargestScale<double>);
      return values;
    };
    // The uniform kernel's error is a step function, so its nearest smooth relative leads.
    const Kernel smooth = kernel_ == Kernel::uniform ? Kernel::epanechnikov : kernel_;
    const double value = minimize(
        [&](const Scales& at, Scales& gradient) {
          const double loss = error(smooth, scales_at(at), workers, &gradient) + kLeastError;
          for (Index j = 0; j < length(at); ++j) {
            const double scale = std::abs(std::sinh(at[j]));
            gradient[j] = scale > kLeastScale && scale < largest(j)
                              ? gradient[j] / loss / std::tanh(at[j])
                              : 0;
          }
          return std::log(loss);
        },
        point, kTolerance);
    best_ = scales_at(point);
    least_ = std::exp(value);
  }

  /// Searches again from any finer structure that the residuals show. Returns whether that helped.
  bool try_finer(const Rows& rows, Workers& workers) {
    const Scales before = best_;
    const double loss = least_ = error(kernel_, before, workers);
    Plan plan{id_range(0, length(before)), before};
    // A descent finds what is only a little finer.
    for (double& scale : plan.least_scales) scale *= 3;
    const Scales reached = plan.least_scales;
    if (!widen(plan, rows, maps_, rows_.held_out().rows, rows_.held_out().errors, workers))
      return false;
    Scales start = before;
    Ids finer;
    for (Index j = 0; j < length(before); ++j) {
      if (plan.least_scales[j] == reached[j]) continue;
      start[j] = plan.least_scales[j];
      finer.push_back(j);
    }
    best_.clear();
    scan(start, finer, workers);
    descend(Scales(best_), workers);
    if (least_ < kKernelPolicy.clear_gain * loss) return true;
    best_ = before;
    least_ = loss;
    return false;
  }

  /// Tries each scale a little larger and smaller, for the kinks that compact kernels leave.
  void polish(Workers& workers) {
    least_ = error(kernel_, best_, workers);
    for (const double factor : {1.3, 1.3, 1.12, 1.12, 1.04}) {
      for (Index j = 0; j < length(best_); ++j) {
        Scales scales = best_;
        const double before = least_;
        scales[j] *= factor;
        if (consider(scales, workers) < before) continue;
        scales[j] /= factor * factor;
        consider(scales, workers);
      }
    }
  }

  [[nodiscard]] const Scales& best() const { return best_; }

  /// The scales of `kernel` itself.
  [[nodiscard]] Scales own(Kernel kernel, const Scales& scales) const {
    Scales result = times(scales, 1 / KernelForm{kernel}.width());
    for (Index j = 0; j < length(result); ++j)
      result[j] =
          maps_.varies(j) ? std::min(result[j], largest(j) / KernelForm{kernel}.width()) : 0;
    return result;
  }

 private:
  /// Below this, in variances of y, single precision cannot tell errors apart.
  static constexpr double kLeastError = 1e-13;

  [[nodiscard]] double largest(Index feature) const {
    const double least =
        rows_.degree() * kKernelPolicy.least_share_of_gap * maps_.widest_gaps[feature];
    return least > 0 ? 1 / least : kLargestScale<double>;
  }

  double error(Kernel kernel, const Scales& scales, Workers& workers, Scales* gradient = nullptr) {
    // The equations of a local plane need double precision.
    return rows_.degree() == 0 && *std::max_element(scales.begin(), scales.end()) < kFineScale
               ? rows_.error<float>(kernel, own(kernel, scales), workers, gradient)
               : rows_.error<double>(kernel, own(kernel, scales), workers, gradient);
  }

  double consider(const Scales& scales, Workers& workers) {
    const double loss = error(kernel_, scales, workers);
    if (best_.empty() || loss < least_) {
      least_ = loss;
      best_ = scales;
    }
    return loss;
  }

  SingleLoo& rows_;
  const FeatureMaps& maps_;
  Kernel kernel_;
  Scales best_;
  double least_ = 0;
};

/// Scans a common scale for all features, and another for those that show structure.
Scales first_minimum(SingleLoo& sample, const std::vector<Index>& chosen, const Rows& rows,
                     const FeatureMaps& maps, Kernel kernel, Workers& workers) {
  const Index dims = rows.features();
  Tuner tuner(sample, maps, kernel);
  tuner.scan(Scales(dims, 2 * kKernelPolicy.faint_scale), id_range(0, dims), workers);
  Plan plan;
  if (dims > 1) widen(plan, rows, maps, chosen, picked(rows.y, chosen), workers);
  if (!plan.features.empty()) {
    Scales scales(dims, kKernelPolicy.faint_scale);
    for (Index k = 0; k < length(plan.features); ++k) {
      scales[plan.features[k]] =
          std::clamp(plan.least_scales[k], kKernelPolicy.faint_scale, kLargestScale<double>);
    }
    tuner.scan(scales, plan.features, workers);
  }
  tuner.descend(Scales(tuner.best()), workers);
  for (int round = 1; round < kKernelPolicy.most_searches && tuner.try_finer(rows, workers);
       ++round) {
  }
  return tuner.best();
}

}  // namespace

Scales gaussian_scales(Kernel kernel, Scales scales) {
  return times(std::move(scales), KernelForm{kernel}.width());
}

Scales tune_scales(SingleLoo& all, const Rows& rows, const FeatureMaps& maps, Kernel kernel,
                   Workers& workers) {
  workers.begin_stage("choosing bandwidths", kUsualEvaluations);
  Tuner tuner(all, maps, kernel);
  Scales scales;
  if (all.size() <= 2 * kPilotRows) {
    scales = first_minimum(all, id_range(0, all.size()), rows, maps, kernel, workers);
    if (kernel == Kernel::gaussian) return tuner.own(kernel, scales);
  } else {
    const std::vector<Index> chosen = pilot_rows(rows, maps, kPilotRows, workers);
    SingleLoo pilot(rows, maps, chosen, all.degree(), Summation::rows, workers);
    scales = first_minimum(pilot, chosen, rows, maps, kernel, workers);
    // The best bandwidth falls as rows^(-1 / (4 + features in use)).
    const auto used = std::count_if(scales.begin(), scales.end(), [](double s) { return s > 1; });
    const double growth =
        std::pow(static_cast<double>(all.size()) / kPilotRows, 1 / static_cast<double>(4 + used));
    for (double& scale : scales) scale = std::max(scale * growth, kKernelPolicy.faint_scale);
  }
  tuner.descend(scales, workers);
  if (kernel != Kernel::gaussian) tuner.polish(workers);
  return tuner.own(kernel, tuner.best());
}

}  // namespace loofit::kernel
