#include "linalg/dual_system.hpp"

#include <utility>

namespace loofit {

DualSystem::DualSystem(const ColumnProblem& problem, const Vector& ridge, IdSpan features,
                       Workers& workers)
    : problem_(&problem), ridge_(&ridge) {
  const Index n = problem.response.size();
  Ids penalized;
  for (const Index j : features) (ridge[j] > 0 ? penalized : unpenalized_).push_back(j);
  constraints_.resize(n, count(unpenalized_) + (problem.centred ? 1 : 0));
  constraints_.leftCols(count(unpenalized_)) = problem.columns(unpenalized_);
  if (problem.centred) constraints_.rightCols(1) = problem.root_shares;
  kernel_ = Matrix::Identity(n, n);
  accumulate(penalized, 1, workers);
  factor_ = UpdatableCholesky(kernel_, workers);
  whiten_constraints();
}

Matrix DualSystem::scaled_columns(IdSpan features) const {
  Matrix columns = problem_->columns(features);
  for (Index j = 0; j < features.size; ++j) columns.col(j) *= 1 / std::sqrt((*ridge_)[features[j]]);
  return columns;
}

void DualSystem::accumulate(IdSpan features, double sign, Workers& workers) {
  constexpr Index kPanel = 256;
  for (Index first = 0; first < features.size; first += kPanel) {
    workers.checkpoint();
    add_square(kernel_, scaled_columns(slice(features, first, kPanel)), Transposed::right, sign);
  }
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
  if (!updated) factor_ = UpdatableCholesky(kernel_, workers);
  whiten_constraints();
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
  return {std::move(right_side), along.head(count(unpenalized_))};
}

Matrix DualSystem::residual_root(Workers& workers) const {
  Matrix root = factor_.lower_inverse(workers);
  add_product(root, basis_, product(basis_, root, Transposed::left), Transposed::neither, -1);
  return root;
}

}  // namespace loofit
