#include "linear/loo/row_homotopy.hpp"

#include <utility>

#include "linear/loo/engine.hpp"

namespace loofit {
namespace {

// A feature closer than this (squared) to the active ones would cancel the tableau's digits.
constexpr double kLeastPivot = 1e-11;

}  // namespace

RowHomotopy::RowHomotopy(const Tableau& tableau, Vector values, const Vector& bounds, bool positive)
    : pivots_(tableau),
      start_values_(std::move(values)),
      positive_(positive),
      tolerance_(rounding_noise(start_values_.head(tableau.active()).lpNorm<1>())),
      bounds_(bounds),
      lower_(bounds.size()),
      upper_(bounds.size()) {
  for (Index j = 0; j < bounds.size(); ++j)
    set_limits(j, j < tableau.active() ? start_values_[j] : 0);
  start_lower_ = lower_;
  start_upper_ = upper_;
}

// `sign` is that of an active coefficient, or 0.
void RowHomotopy::set_limits(Index variable, double sign) {
  const double bound = bounds_[variable];
  const bool sign_matters = positive_ || bound > tolerance_;
  if (sign == 0) {
    lower_[variable] = positive_ ? -kInfinity : -bound;
    upper_[variable] = bound;
  } else {
    lower_[variable] = sign > 0 && sign_matters ? 0 : -kInfinity;
    upper_[variable] = sign < 0 && sign_matters ? 0 : kInfinity;
  }
}

void RowHomotopy::reset(const Tableau::Auxiliaries& auxiliaries, IdSpan chosen, In products,
                        const Vector& auxiliary_values, const Vector& auxiliary_bounds) {
  const Index features = start_values_.size();
  const bool limits_intact = pivots_.made() == 0 && values_.size() == features + chosen.size;
  pivots_.reset(auxiliaries, chosen, products);
  if (!limits_intact) {
    for (Vector* vector : {&values_, &bounds_, &lower_, &upper_})
      vector->conservativeResize(pivots_.size());
    lower_.head(features) = start_lower_;
    upper_.head(features) = start_upper_;
  }
  values_ << start_values_, auxiliary_values;
  bounds_.tail(chosen.size) = auxiliary_bounds;
  for (Index j = features; j < values_.size(); ++j) set_limits(j, 0);
}

std::optional<double> RowHomotopy::drive(Index variable, std::optional<double> amount) {
  pivots_.follow(variable);
  const Vector& rate = pivots_.followed;
  double moved = 0;
  for (Index steps = 0; steps < 200 + 4 * std::min<Index>(values_.size(), 500); ++steps) {
    const double step =
        amount ? *amount - moved : values_[variable] / std::max(rate[variable], kEpsilon);
    // At leverage 1 the step is huge, and must not turn the rounding in a rate into a crossing.
    const double tolerance = tolerance_ + std::abs(step) * rounding_noise(0) * 10;
    const auto [crossing, fraction] = simd::linear_loops().first_exit(
        values_.size(), values_.data(), rate.data(), step, lower_.data(), upper_.data(), tolerance);
    simd::linear_loops().add_scaled(values_.size(), -fraction * step, rate.data(), values_.data());
    moved += fraction * step;
    if (crossing < 0) {
      if (!std::isfinite(moved) || (!amount && rate[variable] < kLeastSlack)) break;
      return moved;
    }
    const double heading = step * rate[crossing] < 0 ? 1 : -1;
    const bool enters = !pivots_.is_active(crossing);
    if (!pivots_.exchange(crossing, kLeastPivot)) break;
    values_[crossing] = enters ? 0 : -heading * bounds_[crossing];
    set_limits(crossing, enters ? heading : 0);
  }
  return std::nullopt;
}

bool RowHomotopy::add(Index variable, double amount) { return drive(variable, amount).has_value(); }

bool RowHomotopy::release(Index variable, bool last) {
  const std::optional<double> coef = drive(variable, std::nullopt);
  if (!coef) return false;
  if (!last) pivots_.exchange(variable);
  values_[variable] = *coef;
  return true;
}

}  // namespace loofit
