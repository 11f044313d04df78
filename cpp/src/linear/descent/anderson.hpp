#pragma once

#include <Eigen/Cholesky>
#include <vector>

#include "linalg/matrix.hpp"

namespace loofit {

/// Steps between extrapolations.
constexpr Index kAndersonHistory = 5;

/// Anderson's extrapolation, lane by lane: the combination of the `iterates` of a linear iteration
/// whose steps cancel best. Each has a column for every coordinate.
template <class ByLane>
ByLane extrapolated(const std::vector<ByLane>& iterates) {
  using Lanes = Eigen::Array<typename ByLane::Scalar, ByLane::RowsAtCompileTime, 1>;
  const Index steps = length(iterates) - 1;
  std::vector<Lanes> products(steps * steps, Lanes::Zero()), step(steps);
  for (Index j = 0; j < iterates[0].cols(); ++j) {
    for (Index a = 0; a < steps; ++a) {
      step[a] = iterates[a + 1].col(j) - iterates[a].col(j);
      for (Index b = 0; b <= a; ++b) products[a * steps + b] += step[a] * step[b];
    }
  }
  ByLane weights(Lanes::RowsAtCompileTime, steps);
  for (Index lane = 0; lane < weights.rows(); ++lane) {
    Matrix gram = Matrix::NullaryExpr(steps, steps, [&](Index a, Index b) {
      return static_cast<double>(products[a * steps + b][lane]);
    });
    gram.diagonal() *=
        1 + 100 * static_cast<double>(Eigen::NumTraits<typename ByLane::Scalar>::epsilon());
    Vector solved = gram.llt().solve(Vector::Ones(steps));
    solved /= solved.sum();
    weights.row(lane) =
        (solved.allFinite() ? solved : Vector::Zero(steps)).cast<typename ByLane::Scalar>();
  }
  ByLane result = iterates.back();
  for (Index a = 0; a + 1 < steps; ++a)
    result += (iterates[a + 1] - iterates.back()).colwise() * weights.col(a);
  return result;
}

}  // namespace loofit
