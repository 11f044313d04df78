#include "linalg/minimize.hpp"

#include <cmath>

#include "support/indices.hpp"

namespace loofit {
namespace {

using Values = std::vector<double>;

constexpr int kMostSteps = 100;
constexpr int kMostBacktracks = 6;
constexpr double kFirstStep = 0.4;

double dot(const Values& a, const Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double largest(const Values& values) {
  double most = 0;
  for (const double value : values) most = std::max(most, std::abs(value));
  return most;
}

/// An estimate of the inverse Hessian.
class Curvature {
 public:
  Curvature(Index size, double scale) : rows_(size, Values(size)) {
    for (Index i = 0; i < size; ++i) rows_[i][i] = scale;
  }

  [[nodiscard]] Values times(const Values& values) const {
    Values product(values.size());
    for (Index i = 0; i < length(values); ++i) product[i] = dot(rows_[i], values);
    return product;
  }

  void learn(const Values& step, const Values& change) {
    const double along = dot(step, change);
    Values image = times(change);
    // Where the function is flatter than assumed, every direction gets longer steps.
    const double stretch = along > 0 ? std::clamp(along / dot(change, image), 1.0, 4.0) : 2;
    for (Index i = 0; i < length(step); ++i) {
      image[i] *= stretch;
      for (double& entry : rows_[i]) entry *= stretch;
    }
    if (!(along > 0)) return;
    const double weight = 1 + dot(change, image) / along;
    for (Index i = 0; i < length(step); ++i) {
      for (Index j = 0; j < length(step); ++j) {
        rows_[i][j] +=
            (weight * step[i] * step[j] - step[i] * image[j] - image[i] * step[j]) / along;
      }
    }
  }

 private:
  std::vector<Values> rows_;
};

}  // namespace

double minimize(const Objective& objective, Values& point, double tolerance) {
  const Index size = length(point);
  Values gradient(size);
  double value = objective(point, gradient);
  if (!(largest(gradient) > 1e-12)) return value;
  Curvature curvature(size, kFirstStep / largest(gradient));
  Values next(size);
  Values next_gradient(size);
  for (int steps = 0, slight = 0; steps < kMostSteps && slight < 2; ++steps) {
    Values step = curvature.times(gradient);
    double factor = -1 / std::max(largest(step), 1.0);
    double next_value = value;
    for (int tries = 0; !(next_value < value); ++tries) {
      for (double& part : step) part *= factor;
      const double slope = dot(step, gradient);
      if (tries == kMostBacktracks || !(slope < -tolerance / 10)) return value;
      for (Index j = 0; j < size; ++j) next[j] = point[j] + step[j];
      next_value = objective(next, next_gradient);
      // The minimum of the parabola through what is known.
      factor = std::max(0.1, slope / (2 * (slope + value - next_value)));
    }
    for (Index j = 0; j < size; ++j) gradient[j] = next_gradient[j] - gradient[j];
    curvature.learn(step, gradient);
    slight = value - next_value < tolerance ? slight + 1 : 0;
    point = next;
    gradient = next_gradient;
    value = next_value;
  }
  return value;
}

}  // namespace loofit
