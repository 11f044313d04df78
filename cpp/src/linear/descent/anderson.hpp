#pragma once

#include <Eigen/Cholesky>
#include <optional>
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

/// The same for an iteration that may also drift, with steps that do not shrink. Anderson would go
/// back to where the drift began, so such a lane goes on by a stride that grows while it lasts.
template <class ByLane>
class Accelerator {
 public:
  /// Returns a target once it has enough iterates.
  std::optional<ByLane> after(ByLane iterate) {
    iterates_.push_back(std::move(iterate));
    if (length(iterates_) <= kAndersonHistory) return std::nullopt;
    const ByLane step = iterates_.back() - iterates_.end()[-2],
                 before = iterates_.end()[-2] - iterates_.end()[-3];
    ByLane target = extrapolated(iterates_);
    if (drift_.cols() != step.cols()) drift_.setZero(step.rows(), step.cols());
    for (Index lane = 0; lane < step.rows(); ++lane) {
      if ((step.row(lane) * before.row(lane)).sum() <= kSteady * before.row(lane).square().sum())
        continue;
      const bool turned = (step.row(lane) * drift_.row(lane)).sum() < 0;
      stride_[lane] = std::clamp<Scalar>(turned ? stride_[lane] / 8 : stride_[lane] * 4, 2, 1e8);
      drift_.row(lane) = step.row(lane);
      target.row(lane) = iterates_.back().row(lane) + stride_[lane] * step.row(lane);
    }
    iterates_.clear();
    return target;
  }

  /// For when the coordinates have changed.
  void forget() { iterates_.clear(); }

 private:
  using Scalar = typename ByLane::Scalar;
  using Lanes = Eigen::Array<Scalar, ByLane::RowsAtCompileTime, 1>;
  static constexpr Scalar kSteady = static_cast<Scalar>(0.98);

  std::vector<ByLane> iterates_;
  ByLane drift_;
  Lanes stride_ = Lanes::Constant(4);
};

}  // namespace loofit
