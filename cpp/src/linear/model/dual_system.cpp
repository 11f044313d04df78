#include "linear/model/dual_system.hpp"

#include <utility>

#include "support/validation.hpp"

namespace loofit {

std::optional<DualForm> dual_form_of(const Problem& problem, const Penalty& penalty) {
  constexpr Index kAlwaysCheap = 200;
  if (!problem.columns || (penalty.positive && !penalty.unpenalized.empty())) return std::nullopt;
  const Index rows = problem.columns->response.size();
  double least_ridge = kInfinity;
  for (const Index j : penalty.allowed) {
    if (penalty.lasso[j] > 0) least_ridge = std::min(least_ridge, penalty.ridge[j]);
  }
  if (problem.size() <= rows || least_ridge < 1e-10 || least_ridge == kInfinity)
    return std::nullopt;
  // The dual system loses accuracy as 1 / ridge, so under a weak ridge it is the last resort.
  return DualForm{&*problem.columns,
                  std::max(kAlwaysCheap, least_ridge >= 1e-4 ? rows * 3 / 5 : 2 * rows)};
}

DualSystem::DualSystem(const Columns& columns, const Vector& ridge, IdSpan features,
                       Workers& workers)
    : columns_(&columns), ridge_(&ridge) {
  const Index n = columns.response.size();
  Ids penalized;
  for (const Index j : features) (ridge[j] > 0 ? penalized : unpenalized_).push_back(j);
  constraints_.resize(n, length(unpenalized_) + (columns.centred ? 1 : 0));
  constraints_.leftCols(length(unpenalized_)) = columns.dense(unpenalized_);
  if (columns.centred) constraints_.rightCols(1) = columns.root_shares;
  kernel_ = Matrix::Identity(n, n);
  accumulate(penalized, 1, workers);
  factorize(workers);
  whiten_constraints();
}

Matrix DualSystem::scaled_columns(IdSpan features) const {
  Matrix columns = columns_->dense(features);
  for (Index j = 0; j < features.size; ++j) columns.col(j) *= 1 / std::sqrt((*ridge_)[features[j]]);
  return columns;
}

void DualSystem::accumulate(IdSpan features, double sign, Workers& workers) {
  constexpr Index kPanel = 256, kMostPartialSums = 8'000'000;
  const Index rows = kernel_.rows(), panels = block_count(features.size, kPanel);
  const Index affordable =
      std::min(features.size / std::max(rows, kPanel), kMostPartialSums / (rows * rows));
  const Index lanes = std::clamp<Index>(affordable / 2 * 2, 1, 8);
  std::vector<Matrix> partial(lanes - 1, Matrix::Zero(lanes > 1 ? rows : 0, rows));
  workers.parallel_for(lanes, flops(rows, rows, features.size), [&](Index lane) {
    for (Index panel = lane; panel < panels; panel += lanes) {
      workers.checkpoint();
      add_square(lane == 0 ? kernel_ : partial[lane - 1],
                 scaled_columns(slice(features, panel * kPanel, kPanel)), Transposed::right, sign);
    }
  });
  for (const Matrix& sums : partial) kernel_ += sums;
}

void DualSystem::change(IdSpan added, IdSpan removed, Workers& workers) {
  accumulate(added, 1, workers);
  accumulate(removed, -1, workers);
  bool updated = (added.size + removed.size) * 40 <= kernel_.rows() + 40;
  for (Index j = 0; updated && j < added.size; ++j) {
    factor_.add_outer(scaled_columns(slice(added, j, 1)));
  }
  for (Index j = 0; updated && j < removed.size; ++j) {
    updated = factor_.try_subtract_outer(scaled_columns(slice(removed, j, 1)));
  }
  if (!updated) factorize(workers);
  whiten_constraints();
}

void DualSystem::factorize(Workers& workers) {
  auto factor = UpdatableCholesky::of(kernel_, workers);
  if (!factor) give_up("l2 is too small beside the scales of X to be told from rounding");
  factor_ = std::move(*factor);
}

void DualSystem::whiten_constraints() {
  basis_ = constraints_;
  factor_.solve_lower(basis_);
  triangle_ = Matrix::Zero(basis_.cols(), basis_.cols());
  for (Index j = 0; j < basis_.cols(); ++j) {
    for (int pass = 0; pass < 2; ++pass) {  // The second restores what rounding took.
      const Matrix overlap = product(basis_.leftCols(j), basis_.col(j), Transposed::left);
      add_product(basis_.col(j), basis_.leftCols(j), overlap, Transposed::neither, -1);
      triangle_.col(j).head(j) += overlap;
    }
    triangle_(j, j) = basis_.col(j).norm();
    basis_.col(j) /= triangle_(j, j);
  }
}

DualSystem::Solution DualSystem::solve(Vector right_side, const Vector& targets) const {
  factor_.solve_lower(right_side);
  Vector along = Vector::Zero(basis_.cols());
  along.head(targets.size()) = -targets;
  for (Index j = 0; j < along.size(); ++j) {
    along[j] = (along[j] - triangle_.col(j).head(j).dot(along.head(j))) / triangle_(j, j);
  }
  add_product(along, basis_, right_side, Transposed::left);
  add_product(right_side, basis_, along, Transposed::neither, -1);
  factor_.solve_upper(right_side);
  for (Index j = along.size() - 1; j >= 0; --j) {
    along[j] /= triangle_(j, j);
    along.head(j) -= along[j] * triangle_.col(j).head(j);
  }
  return {std::move(right_side), along.head(length(unpenalized_))};
}

Matrix DualSystem::residual_root(Workers& workers) const {
  Matrix root = factor_.lower_inverse(workers);
  add_product(root, basis_, product(basis_, root, Transposed::left), Transposed::neither, -1);
  return root;
}

}  // namespace loofit
