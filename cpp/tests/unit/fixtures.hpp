#pragma once

#include <random>

#include "check.hpp"
#include "linalg/matrix.hpp"

namespace loofit::testing {

inline Matrix gaussian(Index rows, Index columns, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<> normal;
  return Matrix::NullaryExpr(rows, columns, [&] { return normal(random); });
}

inline bool near(const Matrix& a, const Matrix& b, double tolerance = 1e-8) {
  return a.rows() == b.rows() && a.cols() == b.cols() && (a - b).cwiseAbs().maxCoeff() <= tolerance;
}

}  // namespace loofit::testing
