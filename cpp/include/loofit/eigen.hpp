// Views of Eigen objects, for callers who use Eigen. Any version and any compiler flags will do,
// because no Eigen type reaches the library.
#pragma once

#include <Eigen/Core>
#include <Eigen/SparseCore>
#include <vector>

#include "loofit/elastic_net.hpp"

namespace loofit {

/// A matrix, vector, block, map or transpose, whose storage must outlive the view.
template <class Derived>
BasicMatrixView<typename Derived::Scalar> matrix_view(const Eigen::DenseBase<Derived>& matrix) {
  const Derived& stored = matrix.derived();
  return {stored.data(), stored.rows(), stored.cols(), stored.rowStride(), stored.colStride()};
}

/// The same for a vector, which must be contiguous.
template <class Derived>
Span<typename Derived::Scalar> vector_view(const Eigen::DenseBase<Derived>& vector) {
  static_assert(Derived::IsVectorAtCompileTime && Derived::InnerStrideAtCompileTime == 1,
                "expected a contiguous vector");
  return {vector.derived().data(), vector.size()};
}

/// The matrix must be compressed, and have int or Index as its index type.
template <int Options, class Id>
BasicSparseView<Id> sparse_view(const Eigen::SparseMatrix<double, Options, Id>& matrix) {
  if (!matrix.isCompressed()) throw std::invalid_argument("X needs makeCompressed() first");
  return {matrix.rows(),
          matrix.cols(),
          static_cast<bool>(matrix.IsRowMajor),
          {matrix.outerIndexPtr(), matrix.outerSize() + 1},
          {matrix.innerIndexPtr(), matrix.nonZeros()},
          {matrix.valuePtr(), matrix.nonZeros()}};
}

/// A result, such as `fit.coef`, as an Eigen vector.
inline Eigen::Map<const Eigen::VectorXd> eigen_view(const std::vector<double>& values) {
  return {values.data(), static_cast<Eigen::Index>(values.size())};
}

}  // namespace loofit
