#include "kernel/joint/schedule.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "tuning/kernel_policy.hpp"
#include "tuning/term_policy.hpp"

namespace loofit::kernel {

double StageRules::first_scale(bool categorical, Index features) const {
  if (together) {
    return kTermPolicy.first_joint_scale * (categorical ? kTermPolicy.label_scale : 1) /
           (std::sqrt(static_cast<double>(features)) * form.width());
  }
  double scale = form.kernel == Kernel::gaussian ? std::sqrt(5.0) : 1;
  if (categorical) scale = 1 / form.width();
  if (from_range) return scale;
  return scale *
         std::min(1.0, std::sqrt(kKernelPolicy.roomy_features / static_cast<double>(features)));
}

Schedule::Schedule(const StageRules& rules, std::vector<bool> categorical,
                   std::vector<double> least_scales, double largest_scale)
    : rules_(rules),
      categorical_(std::move(categorical)),
      least_scales_(std::move(least_scales)),
      largest_scale_(largest_scale),
      scales_(categorical_.size()),
      best_(std::numeric_limits<double>::infinity()),
      milestone_(best_) {
  for (Index j = 0; j < length(scales_) && rules.from_range; ++j) narrow(j);
}

double Schedule::narrowed(Index feature) const {
  if (scales_[feature] == 0) return rules_.first_scale(categorical_[feature], length(scales_));
  const bool far_behind =
      !rules_.patience &&
      kKernelPolicy.far_behind * scales_[feature] * rules_.form.width() < least_scales_[feature];
  const double shrink =
      rules_.together ? std::pow(rules_.shrink, kTermPolicy.narrowings_per_stage) : rules_.shrink;
  return std::min(scales_[feature] / std::min(shrink, far_behind ? 1 / kKernelPolicy.leap : 1),
                  largest_scale_);
}

void Schedule::narrow(const std::vector<double>& shares) {
  for (Index j = 0; j < length(scales_); ++j)
    scales_[j] =
        scales_[j] == 0 ? narrowed(j) : scales_[j] * std::pow(narrowed(j) / scales_[j], shares[j]);
}

Ids Schedule::candidates() const {
  if (const Index behind = most_behind(); behind >= 0 && stalled_) return {behind};
  Ids open;
  for (Index j = 0; j < length(scales_); ++j) {
    if (scales_[j] < largest_scale_) open.push_back(j);
  }
  return open;
}

bool Schedule::tell(double loss) {
  const bool is_best = loss < best_;
  if (is_best) best_ = loss;
  const double least = rules_.together ? kTermPolicy.joint_progress : kKernelPolicy.least_progress;
  stalled_ = !(loss < milestone_ * (1 - (rules_.patience ? 0 : least)));
  if (!stalled_) milestone_ = loss;
  stale_ = !stalled_ || most_behind() >= 0 ? 0 : stale_ + 1;
  over_ = ++stages_ == rules_.max_stages || loss == 0 || stale_ > patience();
  // Beside terms, a stage must be worth the time that it adds to every prediction.
  return is_best && !(rules_.together && stalled_);
}

Index Schedule::patience() const {
  if (rules_.patience) return *rules_.patience;
  if (rules_.together) return kTermPolicy.joint_patience;
  return static_cast<Index>(std::min(kKernelPolicy.patience / -std::log(rules_.shrink), 1e6)) + 1;
}

Index Schedule::most_behind() const {
  Index feature = -1;
  double least = 1;
  for (Index j = 0; j < length(scales_) && !rules_.patience; ++j) {
    const double reached = scales_[j] * rules_.form.width();
    if (reached < least * least_scales_[j] && scales_[j] < largest_scale_) {
      least = reached / least_scales_[j];
      feature = j;
    }
  }
  return feature;
}

}  // namespace loofit::kernel
