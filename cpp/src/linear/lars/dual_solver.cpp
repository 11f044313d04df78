#include "linear/lars/dual_solver.hpp"

#include "linalg/line_search.hpp"
#include "support/validation.hpp"

namespace loofit {

DualSolver::DualSolver(const Columns& columns, const Penalty& penalty, const Solution& start,
                       Workers& workers)
    : columns_(columns),
      penalty_(penalty),

      system_(columns, penalty.ridge, start.features, workers),
      all_features_(id_range(0, columns.size())),
      signs_(Vector::Zero(columns.size())) {
  for (const Index j : penalty.allowed) {
    if (penalty.ridge[j] > 0) penalized_.push_back(j);
  }
  Vector weights = Vector::Zero(start.coef.size());
  for (Index i = 0; i < weights.size(); ++i) {
    const Index j = start.features[i];
    if (penalty.ridge[j] == 0) continue;
    signs_[j] = start.coef[i] > 0 ? 1 : -1;
    weights[i] = signs_[j] * penalty.lasso[j] / penalty.ridge[j];
  }
  shrinkage_ = columns.combine(start.features, weights);
}

double DualSolver::coef_at(Index j, double correlation) const {
  const double excess = std::max(penalty_.push(correlation) - l_ * penalty_.lasso[j], 0.0);
  return std::copysign(excess, correlation) / penalty_.ridge[j];
}

// A feature within `tolerance` of its bound keeps its present side.
Vector DualSolver::partition_at(const Vector& correlations, double tolerance) const {
  Vector signs = signs_;
  for (const Index j : penalized_) {
    const double bound = l_ * penalty_.lasso[j];
    if (signs[j] * correlations[j] < bound - tolerance) signs[j] = 0;
    if (penalty_.push(correlations[j]) > bound + tolerance) signs[j] = correlations[j] > 0 ? 1 : -1;
  }
  return signs;
}

void DualSolver::adopt(const Vector& signs, Workers& workers) {
  Ids added, removed, changed;
  std::vector<double> weights;
  for (const Index j : penalized_) {
    if (signs[j] == signs_[j]) continue;
    if (signs_[j] == 0) added.push_back(j);
    if (signs[j] == 0) removed.push_back(j);
    changed.push_back(j);
    weights.push_back((signs[j] - signs_[j]) * penalty_.lasso[j] / penalty_.ridge[j]);
  }
  system_.change(added, removed, workers);
  shrinkage_ += columns_.combine(changed, as_eigen(weights));
  signs_ = signs;
}

void DualSolver::solve(double l, Workers& workers) {
  l_ = l;
  Vector residual;
  for (int iteration = 0; iteration < 200; ++iteration) {
    workers.checkpoint();
    const auto [target, unpenalized] = system_.solve(columns_.response + l * shrinkage_);
    const Vector at_target = columns_.products(all_features_, target, workers);
    // Rounding grows with the conditioning, so a solve that keeps bouncing is given more room.
    const double tolerance = rounding_noise(0) * target.norm() * (1 + iteration * iteration);
    if (partition_at(at_target, tolerance) == signs_) {
      correlations_ = at_target;
      unpenalized_coef_ = unpenalized;
      return;
    }
    if (iteration == 0) {
      residual = target;
      correlations_ = at_target;
    } else {
      const Vector step = target - residual, change = at_target - correlations_;
      const double at_start = step.dot(residual - columns_.response),
                   curvature = step.squaredNorm();
      const double t = line_search(
          [&](double at) {
            double slope = at_start + at * curvature;
            for (const Index j : penalized_) {
              slope += change[j] * coef_at(j, correlations_[j] + at * change[j]);
            }
            return slope;
          },
          1);
      residual += t * step;
      correlations_ += t * change;
    }
    adopt(partition_at(correlations_, 0), workers);
  }
  give_up("Newton's method on the dual system did not converge");
}

Solution DualSolver::solution() const {
  Ids features = system_.unpenalized();
  std::vector<double> coef = as_std(unpenalized_coef_);
  for (const Index j : penalized_) {
    const double value = coef_at(j, correlations_[j]);
    if (signs_[j] * value <= 0) continue;
    features.push_back(j);
    coef.push_back(value);
  }
  return {features, as_eigen(coef)};
}

}  // namespace loofit
