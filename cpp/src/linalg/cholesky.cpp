#include "linalg/cholesky.hpp"

#include <cmath>
#include <utility>

#include "support/validation.hpp"

namespace loofit {

std::optional<UpdatableCholesky> UpdatableCholesky::of(In matrix, Workers& workers) {
  UpdatableCholesky factor;
  factor.storage_ = matrix;
  factor.size_ = matrix.rows();
  if (!factor.try_factorize(workers)) return std::nullopt;
  return factor;
}

std::optional<UpdatableCholesky> UpdatableCholesky::try_regularized(In matrix, double ridge,
                                                                    Workers& workers) {
  UpdatableCholesky factor;
  factor.size_ = matrix.rows();
  while (ridge < 1) {
    factor.storage_ = matrix;
    factor.storage_.diagonal() *= 1 + ridge;
    if (factor.try_factorize(workers)) return factor;
    ridge = 16 * std::max(ridge, kEpsilon);
  }
  return std::nullopt;
}

UpdatableCholesky UpdatableCholesky::regularized(In matrix, double ridge, Workers& workers) {
  std::optional<UpdatableCholesky> factor = try_regularized(matrix, ridge, workers);
  if (!factor) give_up("a Gram matrix is far from positive definite");
  return std::move(*factor);
}

// In panels, so that a large factorization can be interrupted.
bool UpdatableCholesky::try_factorize(Workers& workers) {
  constexpr Index kPanel = 128;
  for (Index first = 0; first < size_; first += kPanel) {
    const Index width = std::min(kPanel, size_ - first), rest = size_ - first - width;
    Out corner = storage_.block(first, first, width, width);
    if (!simd::linear_loops().factorize(output(corner))) return false;
    if (rest == 0) break;
    Matrix solved = storage_.block(first + width, first, rest, width).transpose();
    Out solved_view = solved;
    simd::linear_loops().solve_lower(input(corner), output(solved_view));
    storage_.block(first + width, first, rest, width) = solved.transpose();
    workers.parallel_for(block_count(rest, kPanel), flops(rest, rest, width), [&](Index panel) {
      const Index at = panel * kPanel, columns = std::min(kPanel, rest - at);
      add_product(storage_.block(first + width + at, first + width + at, rest - at, columns),
                  solved.rightCols(rest - at), solved.middleCols(at, columns), Transposed::left,
                  -1);
    });
  }
  return true;
}

UpdatableCholesky::Appended UpdatableCholesky::append(Vector products, double squared_norm) {
  if (size_ == storage_.rows()) {
    // An odd number of cache lines keeps the entries of a row in different cache sets.
    const Index capacity = ((size_ + size_ / 2) / 16 + 1) * 16 + 8;
    Matrix grown(capacity, capacity);
    for (Index j = 0; j < size_; ++j) {
      grown.col(j).segment(j, size_ - j) = storage_.col(j).segment(j, size_ - j);
    }
    storage_ = std::move(grown);
  }
  solve_lower(products);
  storage_.row(size_).head(size_) = products.transpose();
  const double remainder = squared_norm - products.squaredNorm();
  solve_upper(products);
  // The remainder is the squared norm of a sum with these weights, which bound its rounding.
  const double rounding = 4 * kEpsilon * std::pow(1 + products.lpNorm<1>(), 2);
  const double pivot = std::sqrt(std::max(remainder, rounding));
  storage_(size_, size_) = pivot;
  Vector column(++size_);
  column << products / -pivot, 1 / pivot;
  return {std::move(column), remainder > 16 * rounding};
}

void UpdatableCholesky::remove(Index position) {
  const Index after = size_ - position - 1;
  Vector spill = storage_.col(position).segment(position + 1, after);
  for (Index j = 0; j < position; ++j) {
    std::copy_n(&storage_(position, j) + 1, after, &storage_(position, j));
  }
  for (Index i = 0; i < after; ++i) {
    const Index from = position + 1 + i;
    const double norm = std::hypot(storage_(from, from), spill[i]);
    simd::linear_loops().rotate(after - i, storage_(from, from) / norm, spill[i] / norm,
                                &storage_(from, from), &spill[i], &storage_(from - 1, from - 1));
  }
  --size_;
}

void UpdatableCholesky::add_outer(Vector x) {
  for (Index i = 0; i < size_; ++i) {
    double* column = &storage_(i, i);
    const double norm = std::hypot(*column, x[i]);
    simd::linear_loops().rotate(size_ - i, *column / norm, x[i] / norm, column, &x[i], column);
  }
}

bool UpdatableCholesky::try_subtract_outer(Vector x) {
  solve_lower(x);
  const double remainder = 1 - x.squaredNorm();
  if (!(remainder > std::sqrt(kEpsilon))) return false;
  // The rotations that fold L^-1 x into a unit vector turn L into the new factor.
  Vector spill = Vector::Zero(size_);
  double folded = std::sqrt(remainder);
  for (Index i = size_ - 1; i >= 0; --i) {
    double* column = &storage_(i, i);
    const double norm = std::hypot(folded, x[i]);
    simd::linear_loops().rotate(size_ - i, folded / norm, -x[i] / norm, column, &spill[i], column);
    folded = norm;
  }
  return true;
}

void UpdatableCholesky::solve_lower(Out right_sides) const {
  if (right_sides.size() == 0) return;
  simd::linear_loops().solve_lower(input(storage_.topLeftCorner(size_, size_)),
                                   output(right_sides));
}

void UpdatableCholesky::solve_upper(Vector& right_side) const {
  if (size_ == 0) return;
  simd::linear_loops().solve_lower_transposed(input(storage_.topLeftCorner(size_, size_)),
                                              right_side.data());
}

void UpdatableCholesky::solve(Vector& right_side) const {
  solve_lower(right_side);
  solve_upper(right_side);
}

Matrix UpdatableCholesky::lower_inverse(Workers& workers) const {
  constexpr Index kPanel = 48;
  Matrix inverse = Matrix::Identity(size_, size_);
  workers.parallel_for(block_count(size_, kPanel), flops(size_, size_, size_) / 3,
                       [&](Index panel) {
                         const Index first = panel * kPanel, rest = size_ - first;
                         Out columns = inverse.block(first, first, rest, std::min(kPanel, rest));
                         simd::linear_loops().solve_lower(
                             input(storage_.block(first, first, rest, rest)), output(columns));
                       });
  return inverse;
}

}  // namespace loofit
