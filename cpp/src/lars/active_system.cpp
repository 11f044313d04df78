#include "lars/active_system.hpp"

#include <utility>

namespace loofit {

ActiveSystem::ActiveSystem(const Problem& problem, const Penalty& penalty, ChangeLog* log,
                           Workers& workers)
    : problem_(&problem), penalty_(&penalty), log_(log), workers_(&workers) {}

Vector ActiveSystem::add(Index feature, double sign, bool if_independent) {
  const Index position = count(features_);
  if (!dual_ && log_ == nullptr && !if_independent && position / 2 > penalty_->dual_size) {
    dual_.emplace(*problem_->by_columns(), penalty_->ridge, features_, *workers_);
    primal_ = {};
  }
  features_.push_back(feature);
  signs_.push_back(sign);
  ++changes_;
  if (dual_) {
    dual_->change({&feature, 1}, {}, *workers_);
    return inverse_column(position);
  }
  Vector products(position + 1);
  problem_->gram(features_, {&feature, 1}, products, *workers_);
  const auto [t, independent] =
      primal_.append(products.head(position), products[position] + penalty_->ridge[feature]);
  if (if_independent && !independent) {
    primal_.remove(position);
    features_.pop_back();
    signs_.pop_back();
    return {};
  }
  record(t, 1);
  return t * t[position];
}

Vector ActiveSystem::remove(Index position) {
  Vector column = inverse_column(position);
  if (dual_) {
    dual_->change({}, {&features_[position], 1}, *workers_);
  } else {
    record(column / std::sqrt(column[position]), -1);
    primal_.remove(position);
  }
  features_.erase(features_.begin() + position);
  signs_.erase(signs_.begin() + position);
  ++changes_;
  return column;
}

Vector ActiveSystem::inverse_column(Index position) const {
  Vector column = Vector::Unit(count(features_), position);
  solve(column);
  return column;
}

void ActiveSystem::solve(Vector& right_side) const {
  if (!dual_) {
    primal_.solve(right_side);
    return;
  }
  // Unpenalized features never leave here, so they still come first.
  const ColumnProblem& problem = *problem_->by_columns();
  const Index free = count(dual_->unpenalized());
  const IdSpan penalized = slice(features_, free, count(features_));
  const Vector inverse_ridge = gather(penalty_->ridge, penalized).cwiseInverse();
  auto rest = right_side.tail(penalized.size);
  const auto [fitted, multipliers] = dual_->solve(
      problem.combine(penalized, inverse_ridge.cwiseProduct(rest)), right_side.head(free));
  rest = inverse_ridge.cwiseProduct(rest - problem.products(penalized, fitted, *workers_));
  right_side.head(free) = -multipliers;
}

void ActiveSystem::refresh() {
  if (changes_ < 8 + count(features_) / 4) return;
  if (dual_) {
    dual_.emplace(*problem_->by_columns(), penalty_->ridge, features_, *workers_);
  } else {
    const Ids features = std::exchange(features_, {});
    const std::vector<double> signs = std::exchange(signs_, {});
    primal_ = {};
    restarted_ = !features.empty();
    for (Index i = 0; i < count(features); ++i) {
      workers_->checkpoint();
      add(features[i], signs[i]);
    }
  }
  changes_ = 0;
}

void ActiveSystem::record(const Vector& t, double sign) {
  if (log_ == nullptr) return;
  double fit = 0, pull = 0;
  for (Index i = 0; i < t.size(); ++i) {
    fit += t[i] * problem_->pull[features_[i]];
    pull += t[i] * signs_[i] * penalty_->lasso[features_[i]];
  }
  log_->changes.push_back(
      {log_->spread(features_, t), sign, fit, pull, std::exchange(restarted_, false)});
}

}  // namespace loofit
