// Eigen types, and the products that go through the processor's widest instructions.
#pragma once

#include <Eigen/Core>
#include <limits>
#include <vector>

#include "simd/linear_loops.hpp"
#include "support/indices.hpp"

namespace loofit {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;
using In = const Eigen::Ref<const Matrix>&;
using Out = Eigen::Ref<Matrix>;
using simd::Transposed;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline Vector gather(const Eigen::Ref<const Vector>& values, IdSpan ids) {
  Vector gathered(ids.size);
  for (Index i = 0; i < ids.size; ++i) gathered[i] = values[ids[i]];
  return gathered;
}

inline Eigen::Map<const Vector> as_eigen(VectorView values) { return {values.data, values.size}; }

inline MatrixView view_of(const Matrix& a) {
  return MatrixView::column_major(a.data(), a.rows(), a.cols());
}

inline std::vector<double> as_std(const Vector& values) {
  return {values.data(), values.data() + values.size()};
}

inline simd::Input input(In a) { return {a.data(), a.rows(), a.cols(), a.outerStride()}; }
inline simd::Output output(Out& a) { return {a.data(), a.rows(), a.cols(), a.outerStride()}; }

inline void add_product(Out out, In left, In right, Transposed which = Transposed::neither,
                        double factor = 1) {
  if (left.size() == 0 || right.size() == 0) return;
  simd::linear_loops().add_product(input(left), input(right), which, factor, output(out));
}

inline Matrix product(In left, In right, Transposed which = Transposed::neither) {
  Matrix out = Matrix::Zero(which == Transposed::left ? left.cols() : left.rows(),
                            which == Transposed::right ? right.rows() : right.cols());
  add_product(out, left, right, which);
  return out;
}

/// The same for a `lower` triangular left factor, in panels that skip its zeros.
inline void add_lower_product(Out out, In lower, In right, Transposed which = Transposed::neither,
                              double factor = 1) {
  constexpr Index kPanel = 128;
  for (Index first = 0; first < lower.cols(); first += kPanel) {
    const Index width = std::min(kPanel, lower.cols() - first), below = lower.rows() - first;
    const auto panel = lower.block(first, first, below, width);
    if (which == Transposed::left) {
      add_product(out.middleRows(first, width), panel, right.bottomRows(below), which, factor);
    } else {
      add_product(out.bottomRows(below), panel, right.middleRows(first, width), which, factor);
    }
  }
}

inline void add_square(Out lower, In a, Transposed which, double factor = 1) {
  if (a.size() > 0) simd::linear_loops().add_square(input(a), which, factor, output(lower));
}

inline void combine(Out out, In matrix, IdSpan columns, In weights) {
  simd::linear_loops().combine(input(matrix), columns.data, input(weights), output(out));
}

/// Copies the lower triangle over the upper one, in tiles that fit the cache.
inline void mirror_lower(Out square) {
  constexpr Index kTile = 16;
  for (Index first = 0; first < square.cols(); first += kTile) {
    for (Index i = first + 1; i < square.cols(); ++i) {
      for (Index j = first; j < std::min(first + kTile, i); ++j) square(j, i) = square(i, j);
    }
  }
}

}  // namespace loofit
