#include "linear/lars/active_system.hpp"

#include <utility>

namespace loofit {

ActiveSystem::ActiveSystem(const Problem& problem, const Penalty& penalty, ChangeLog* log)
    : problem_(&problem),
      penalty_(&penalty),
      log_(log),
      dual_form_(log == nullptr ? dual_form_of(problem, penalty) : std::nullopt) {}

UpdatableCholesky::Appended ActiveSystem::append_primal(Index feature, double sign,
                                                        Workers& workers) {
  const Index position = length(features_);
  features_.push_back(feature);
  signs_.push_back(sign);
  Vector products(position + 1);
  problem_->gram(features_, {&feature, 1}, products, workers);
  return primal_.append(products.head(position), products[position] + penalty_->ridge[feature]);
}

Vector ActiveSystem::add(Index feature, double sign, Workers& workers) {
  const Index position = length(features_);
  if (!dual_ && dual_form_ && position / 2 > dual_form_->size) {
    dual_.emplace(*dual_form_->columns, penalty_->ridge, features_, workers);
    primal_ = {};
  }
  ++changes_;
  if (dual_) {
    features_.push_back(feature);
    signs_.push_back(sign);
    dual_->change({&feature, 1}, {}, workers);
    return inverse_column(position, workers);
  }
  const Vector t = append_primal(feature, sign, workers).inverse_column;
  record(t, 1);
  return t * t[position];
}

bool ActiveSystem::try_add_free(Index feature, Workers& workers) {
  ++changes_;
  const auto [t, independent] = append_primal(feature, 0, workers);
  if (independent) {
    record(t, 1);
    return true;
  }
  primal_.remove(primal_.size() - 1);
  features_.pop_back();
  signs_.pop_back();
  return false;
}

Vector ActiveSystem::remove(Index position, Workers& workers) {
  Vector column = inverse_column(position, workers);
  if (dual_) {
    dual_->change({}, {&features_[position], 1}, workers);
  } else {
    record(column / std::sqrt(column[position]), -1);
    primal_.remove(position);
  }
  features_.erase(features_.begin() + position);
  signs_.erase(signs_.begin() + position);
  ++changes_;
  return column;
}

Vector ActiveSystem::inverse_column(Index position, Workers& workers) const {
  Vector column = Vector::Unit(length(features_), position);
  solve(column, workers);
  return column;
}

void ActiveSystem::solve(Vector& right_side, Workers& workers) const {
  if (!dual_) {
    primal_.solve(right_side);
    return;
  }
  // Unpenalized features never leave here, so they still come first.
  const Columns& columns = dual_->columns();
  const Index free = length(dual_->unpenalized());
  const IdSpan penalized = slice(features_, free, length(features_));
  const Vector inverse_ridge = gather(penalty_->ridge, penalized).cwiseInverse();
  auto rest = right_side.tail(penalized.size);
  const auto [fitted, multipliers] = dual_->solve(
      columns.combine(penalized, inverse_ridge.cwiseProduct(rest)), right_side.head(free));
  rest = inverse_ridge.cwiseProduct(rest - columns.products(penalized, fitted, workers));
  right_side.head(free) = -multipliers;
}

void ActiveSystem::refresh(Workers& workers) {
  if (changes_ < 8 + length(features_) / 4) return;
  if (dual_) {
    dual_ = DualSystem(dual_->columns(), penalty_->ridge, features_, workers);
  } else {
    const Ids features = std::exchange(features_, {});
    const std::vector<double> signs = std::exchange(signs_, {});
    primal_ = {};
    restarted_ = !features.empty();
    for (Index i = 0; i < length(features); ++i) {
      workers.checkpoint();
      add(features[i], signs[i], workers);
    }
  }
  changes_ = 0;
}

void ActiveSystem::record(const Vector& t, double sign) {
  if (log_ == nullptr) return;
  double fit = 0, shrinkage = 0;
  for (Index i = 0; i < t.size(); ++i) {
    fit += t[i] * problem_->marginal[features_[i]];
    shrinkage += t[i] * signs_[i] * penalty_->lasso[features_[i]];
  }
  log_->changes.push_back(
      {log_->spread(features_, t), sign, fit, shrinkage, std::exchange(restarted_, false)});
}

}  // namespace loofit
