#include "linear/descent/polish.hpp"

#include "linear/descent/newton.hpp"
#include "linear/model/tableau.hpp"
#include "loss/families.hpp"

namespace loofit {
namespace {

constexpr double kAccuracy = 2e-7;
constexpr int kMostRounds = 12;
constexpr Index kMostSweeps = 5000;
/// Features within this share of their bounds take part, since they may yet enter.
constexpr double kNear = 0.9;

/// Where a solution stands with the optimality conditions.
struct Verdict {
  Verdict(const Problem& problem, const Penalty& penalty, double l, const Solution& solution,
          Workers& workers) {
    Matrix motion = Matrix::Zero(solution.coef.size(), 2), found(problem.size(), 2);
    motion.col(0) = solution.coef;
    problem.correlate(solution.features, motion, penalty.allowed, found, workers);
    Vector coef = Vector::Zero(problem.size());
    for (Index i = 0; i < solution.coef.size(); ++i) coef[solution.features[i]] = solution.coef[i];
    for (const Index j : penalty.allowed) {
      const double slope = found(j, 0) - penalty.ridge[j] * coef[j], bound = l * penalty.lasso[j];
      breach = std::max(breach, coef[j] == 0 ? penalty.push(slope) - bound
                                             : std::abs(slope - std::copysign(bound, coef[j])));
      if (coef[j] != 0 || penalty.push(slope) >= kNear * bound) near.push_back(j);
    }
  }

  double breach = 0;
  Ids near;
};

}  // namespace

Vector response_by_row(const Dataset& data, const Vector& weights) {
  Vector y(weights.size());
  for (Index i = 0; i < y.size(); ++i)
    y[data.units.rows[i]] = weights[data.units.rows[i]] > 0 ? data.y[i] : 0;
  return y;
}

std::optional<Solution> polished(const Dataset& data, const Penalty& penalty, double l,
                                 Solution rough, Workers& workers) {
  const Problem& problem = *data.problem;
  const auto loss = squared_loss(response_by_row(data, data.weights));
  double strictness = 0.1;
  for (int round = 0; round < kMostRounds; ++round, strictness /= 2) {
    const double allowed = std::max(kAccuracy * l, rounding_noise(rough.coef.lpNorm<1>()));
    Verdict verdict(problem, penalty, l, rough, workers);
    if (verdict.breach <= allowed) return rough;
    const Design<double> design(data.source.x, problem.x_scaling, std::move(verdict.near),
                                data.weights, workers);
    Newton<double, 1> descent({design, penalty, *loss, problem.centred},
                              data.weights.transpose() / data.source.total_weight,
                              LanePenalty::total, workers);
    descent.start_from({{rough}}, workers);
    if (!design.fits() ||
        !descent.solve(l, {kInfinity, strictness * allowed}, kMostSweeps, workers))
      break;
    rough = descent.mean_of(1)[0].solution;
  }
  return std::nullopt;
}

}  // namespace loofit
