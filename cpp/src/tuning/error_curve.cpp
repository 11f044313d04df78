#include "tuning/error_curve.hpp"

#include <limits>
#include <utility>

#include "support/indices.hpp"
#include "tuning/linear_policy.hpp"
#include "tuning/smoothing.hpp"

namespace loofit {
namespace {

constexpr const LinearPolicy& kPolicy = kLinearPolicy;
constexpr double kUnmeasured = std::numeric_limits<double>::infinity();
/// Below this the training error, a difference of sums, has too few digits to compare with.
constexpr double kLeastComparable = 1e-10;

}  // namespace

ErrorCurve::ErrorCurve(SearchSpace space, CurveKey key)
    : space_(std::move(space)),
      key_(key),
      least_error_(kUnmeasured),
      least_generalized_(kUnmeasured) {
  points_.l2 = key.l2;
}

void ErrorCurve::tell(const CurvePoint& point, const UnitWeights& weights) {
  if (!is_open()) return;
  const double error = weights.error(point.errors);
  points_.l1.push_back(point.l1);
  points_.error.push_back(error < 1e300 ? error : 1e300);
  points_.standard_error.push_back(error < 1e100 ? weights.standard_error(point.errors) : error);
  squared_norms_.push_back(point.squared_norm);
  doubts_.push_back(doubt_at(point.size));
  if (error < least_error_) size_at_least_ = point.size;
  least_error_ = std::min(least_error_, std::max(error, kNoError));
  points_above_ = is_clearly_above_least(error, point.size) ? points_above_ + 1 : 0;
  if (!space_.l1.empty()) return;
  // Generalized cross-validation gives every row the mean leverage.
  const double freedom = 1 - static_cast<double>(point.size + 1) / static_cast<double>(space_.rows);
  const double generalized = point.training_error / (freedom * freedom);
  if (freedom > 0) least_generalized_ = std::min(least_generalized_, generalized);
  const bool guarded = key_.guard == Guard::guarded;
  if (!guarded && inflates(generalized, freedom, weights)) state_ = State::inflated;
  last_size_ = point.size;
  if (!is_open() || point.far_end_is_better || far_end_promises(point.size, 1)) return;
  if (points_above_ >= points_past_minimum() &&
      point.size >= std::min({space_.rows / 2, kPolicy.short_path,
                              space_.sampled ? space_.features : space_.rows})) {
    state_ = State::risen;
  } else if (space_.sampled ? has_levelled_off() : interpolates(point.training_error)) {
    state_ = State::level;
  }
}

// No later point has less error than the noise, plus the variance of as many features as are in
// now.
bool ErrorCurve::far_end_promises(Index size, double margin) const {
  const double freedom = 1 - static_cast<double>(size) / static_cast<double>(space_.rows);
  const bool reaches_it = key_.l2 == 0 || !space_.l2.empty();
  return reaches_it && margin * space_.far_noise < least_generalized_ * freedom;
}

bool ErrorCurve::fell_short() const {
  if (!space_.l1.empty() || !is_open() || points_.l1.size() < 2) return false;
  const double noise = 1 + kPolicy.clear_rise / std::sqrt(space_.units);
  const bool falling =
      points_.l1.back() > 0 && noise * points_.error.back() < points_.error.end()[-2];
  return falling || far_end_promises(last_size_, noise);
}

double ErrorCurve::doubt_at(Index size) const {
  if (!space_.sampled || !space_.is_smoothed() || key_.l2 > 0) return 0;
  const double used =
      std::min(static_cast<double>(size) / static_cast<double>(space_.rows * space_.outputs),
               kPolicy.most_doubted_leverage);
  return kPolicy.saturation_doubt * used / (1 - used) / std::sqrt(space_.units);
}

Index ErrorCurve::points_past_minimum() const {
  return kPolicy.points_past_minimum - (space_.sampled ? 2 : key_.guard == Guard::guarded ? 1 : 0);
}

bool ErrorCurve::is_clearly_above_least(double error, Index size) const {
  const auto rows = static_cast<double>(space_.rows);
  double margin = space_.sampled ? 0 : kPolicy.clear_rise / std::sqrt(rows);
  // Exact points are dear, and a known far end tells whether a deeper minimum could follow.
  if (space_.measure == Measure::exact && space_.far_noise < kUnmeasured)
    margin = std::min(margin, kPolicy.clear_rows / rows);
  if (key_.l2 < space_.l2_unit / 2) {
    const auto in_vain = static_cast<double>(size - size_at_least_);
    margin *= std::clamp(1 - in_vain / (kPolicy.patience * rows), 0.0, 1.0);
  }
  return points_.l1.size() > 1 && !(error <= (1 + margin) * least_error_);
}

bool ErrorCurve::inflates(double generalized, double freedom, const UnitWeights& weights) const {
  const auto rows = static_cast<double>(space_.rows);
  if (space_.measure != Measure::closed_form || weights.units < rows) return false;
  const double error = points_.error.back();

  if (freedom < kPolicy.least_freedom || error < kLeastComparable) return false;
  const double allowed = kPolicy.inflation + kPolicy.inflating_rows / (rows * freedom);
  return generalized < kPolicy.contending * least_error_ && error > generalized * allowed;
}

bool ErrorCurve::has_levelled_off() const {
  const std::vector<double>& error = points_.error;
  if (error.size() < 3) return false;
  const double last = error.end()[-2] - error.back(), before = error.end()[-3] - error.end()[-2];
  return last >= 0 && last < before && before < kPolicy.least_gain * error.back();
}

bool ErrorCurve::interpolates(double training_error) const {
  return space_.measure == Measure::exact && key_.l2 == 0 && has_turned() &&
         training_error < kPolicy.interpolating * points_.error.back();
}

void ErrorCurve::finish() {
  points_.smoothed =
      space_.is_smoothed() ? smoothed(points_.l1, points_.error, space_.smoothing) : points_.error;
}

// Smoothing flatters the rise that ended the curve, as it sees nothing of what would follow.
Index ErrorCurve::best_point() const {
  const Index unseen = state_ == State::risen ? points_past_minimum() : 0;
  std::vector<double> scores(points_.smoothed.begin(), points_.smoothed.end() - unseen);
  for (Index i = 0; i < length(scores); ++i) scores[i] *= 1 + doubts_[i];
  return first_least(scores);
}

double ErrorCurve::harmless_l1(double l1) const {
  Index end = 1;
  while (points_.l1[end - 1] > l1 && squared_norms_[end] <= kPolicy.chance_variance) ++end;
  return points_.l1[end - 1] == l1 ? l1 : points_.l1[first_least({points_.smoothed.data(), end})];
}

double ErrorCurve::score() const {
  return points_.l1.empty() ? kUnmeasured : points_.smoothed[best_point()];
}

double ErrorCurve::best_l1(Rule rule) const {
  const Index best = best_point();
  if (rule == Rule::min) return points_.l1[best];
  const double limit = points_.smoothed[best] + points_.standard_error[best];
  const auto first = points_.smoothed.begin();
  return points_
      .l1[std::find_if(first, first + best, [&](double e) { return e <= limit; }) - first];
}

}  // namespace loofit
