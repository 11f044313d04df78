#include "tuning/smoothing.hpp"

#include <Eigen/LU>
#include <algorithm>

#include "linalg/matrix.hpp"
#include "tuning/linear_policy.hpp"

namespace loofit {

std::vector<double> smoothed(VectorView l1, VectorView error, double smoothing) {
  const double width = kLinearPolicy.parabola_width * smoothing;
  // l1 = 0 is infinitely far from the other points, and keeps its own error.
  const Index size = l1.size - (!l1.empty() && l1[l1.size - 1] == 0 ? 1 : 0);
  Vector at(size), log_error(size), stretch(size);
  double least = kInfinity;
  for (Index i = 0; i < size; ++i) {
    at[i] = -std::log(l1[i]);
    stretch[i] = i > 0 ? std::max((at[i] - at[i - 1]) / kLinearPolicy.log_step, 1.0) : 1;
    least = std::min(least, error[i]);
    log_error[i] =
        std::log(std::max(std::min(error[i], kLinearPolicy.highest_cliff * least), kNoError));
  }
  constexpr double kWindow = 3.9;
  Eigen::ArrayXd distance, weight;
  std::vector<double> out(error.begin(), error.end());
  for (Index i = 0; i < size; ++i) {
    // The weighted sums of the distance to each power, alone and times the difference in
    // log(error).
    Eigen::Array<double, 5, 1> moments = Eigen::Array<double, 5, 1>::Zero();
    Eigen::Vector3d right = Eigen::Vector3d::Zero();
    distance = (at.array() - at[i]) / width;
    weight = stretch.array() * (distance.square().min(kWindow * kWindow) / -2).exp();
    for (Index j = 0; j < size; ++j) {
      if (std::abs(distance[j]) > kWindow) continue;
      double term = weight[j];
      for (Index power = 0; power < 5; ++power, term *= distance[j]) {
        moments[power] += term;
        if (power < 3) right[power] += term * (log_error[j] - log_error[i]);
      }
    }
    Eigen::Matrix3d normal =
        Eigen::Matrix3d::NullaryExpr([&](Index a, Index b) { return moments[a + b]; });
    // The tiny ridge settles the slope and the bend where there are too few points.
    normal.diagonal().tail<2>().array() += 1e-9;
    // Where the curve levels off, the parabola dips below it. Only a point above the local
    // average may be lowered, and no further than that.
    const double floor = std::min(right[0] / normal(0, 0), 0.0);
    out[i] = std::exp(log_error[i] + std::max(normal.inverse().row(0).dot(right), floor));
  }
  return out;
}

Index first_least(VectorView errors) {
  const double least = std::max(*std::min_element(errors.begin(), errors.end()), kNoError);
  return std::find_if(errors.begin(), errors.end(),
                      [&](double x) { return x <= least * (1 + 1e-10); }) -
         errors.begin();
}

}  // namespace loofit
