#include "linear/loo/shared_fit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linear/model/relax.hpp"

#include "linear/model/independent.hpp"

namespace loofit {

SharedFit::SharedFit(const FitPoint& point, Index unit_count, Workers& workers)
    : fit(point), problem(*fit.data.problem), solution(fit.solution) {
  const Index rank = fit.relax ? move_basis_first(problem, solution, workers) : 0;
  make_tableau(unit_count, workers);
  if (!tableau && !fit.relax && fit.penalty.l2 == 0) {
    solution = on_independent_features(problem, std::move(solution), workers);
    make_tableau(unit_count, workers);
  }
  if (fit.relax) {
    unpenalized = Tableau::of(problem, Vector::Zero(problem.size()), features, rank, workers);
  }
  if (!is_usable()) return;
  if (far_columns != nullptr)
    residual = far_columns->response - far_columns->combine(solution.features, solution.coef);
  if (fit.data.source.x.is_sparse()) {
    zero_row = Vector::NullaryExpr(length(features), [&](Index i) {
      // An off-centre feature is seldom zero, and would only cost digits.
      const double value = problem.x_scaling.standardize(features[i], 0);
      return std::abs(value) > 1 ? 0 : value;
    });
    tableau->sweep(zero_row, swept_zero_row);
  }
}

void SharedFit::make_tableau(Index unit_count, Workers& workers) {
  const Index active = length(solution.features);
  Matrix motion = Matrix::Zero(active, 2), found(problem.size(), 2);
  motion.col(0) = solution.coef;
  problem.correlate(solution.features, motion, fit.penalty.allowed, found, workers);
  correlations = found.col(0);
  choose_features(unit_count);
  values = gather(correlations, features);
  values.head(active) = solution.coef;
  tableau = Tableau::of(problem, fit.penalty.ridge, features, active, workers);
}

void SharedFit::choose_features(Index unit_count) {
  features = solution.features;
  far.clear();
  off_centre_.clear();
  far_columns = nullptr;
  std::vector<char> active(problem.size());
  for (const Index j : features) active[j] = 1;
  std::vector<std::pair<double, Index>> others;
  for (const Index j : fit.penalty.allowed) {
    if (active[j] == 0) others.emplace_back(margin(j), j);
  }
  Index near = length(others);
  if (problem.columns) {
    std::sort(others.begin(), others.end());
    // The tableau costs the square of its size, which only many units repay. A far feature
    // costs each of them a pass over the rows.
    near = std::min(
        {near, 128 + 4 * length(features) + problem.rows / 8, 64 + 8 * unit_count, Index{1200}});
    if (near < length(others)) far_columns = &*problem.columns;
  }
  for (Index i = 0; i < length(others); ++i) {
    (i < near ? features : far).push_back(others[i].second);
  }
  if (!fit.data.source.x.is_sparse()) return;
  far_room_ = Eigen::Vector2d(0, kInfinity).replicate(1, problem.size());
  for (const Index j : far) {
    far_room_.col(j) << problem.x_scaling.inverse(j), margin(j);
    if (std::abs(problem.x_scaling.standardize(j, 0)) > 1) off_centre_.push_back(j);
  }
}

IdSpan SharedFit::far_within(double reach) const {
  const auto end =
      std::partition_point(far.begin(), far.end(), [&](Index j) { return margin(j) < reach; });
  return slice(far, 0, end - far.begin());
}

Ids SharedFit::far_within(double reach, IdSpan rows, VectorView drops, Vector& scratch) const {
  const Compressed& entries = fit.data.source.x.by_rows();
  Ids touched;
  touched.reserve(rows.size * (entries.entries() / fit.data.source.x.rows() + 8));
  for (Index i = 0; i < rows.size; ++i) {
    const auto [columns, row_values, size] = entries.line(rows[i]);
    for (Index at = 0; at < size; ++at) {
      const Index j = columns[at];
      if (scratch[j] == 0) touched.push_back(j);
      scratch[j] += drops[i] * row_values[at];
    }
  }
  // Centring passes a little of the drops on to every column.
  reach += std::abs(as_eigen(drops).sum());
  const IdSpan nearest = far_within(reach);
  Ids found(nearest.begin(), nearest.end());
  found.insert(found.end(), off_centre_.begin(), off_centre_.end());
  for (const Index j : touched) {
    const double fall = std::exchange(scratch[j], 0) * far_room_(0, j);
    if (std::abs(fall) + reach > far_room_(1, j) &&
        fit.penalty.push(correlations[j] - fall) + reach > bound(j)) {
      found.push_back(j);
    }
  }
  return found;
}

}  // namespace loofit
