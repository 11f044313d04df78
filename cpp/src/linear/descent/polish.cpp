#include "linear/descent/polish.hpp"

#include "linalg/box.hpp"
#include "linear/descent/newton.hpp"
#include "linear/lars/dual_solver.hpp"
#include "linear/model/tableau.hpp"
#include "loss/families.hpp"

namespace loofit {
namespace {

constexpr double kAccuracy = 2e-7;
constexpr int kMostRounds = 12;
/// The first few find the support, and each feature too many costs a factorization an update.
constexpr double kLeastSweeps = 15, kMostSweeps = 5000;
/// Features within this share of their bounds take part, since they may yet enter.
constexpr double kNear = 0.9;

/// Where a solution stands with the optimality conditions.
struct Verdict {
  Verdict(const Problem& problem, const Penalty& penalty, double l, const Solution& solution,
          Workers& workers) {
    Matrix motion = Matrix::Zero(solution.coef.size(), 2), found(problem.size(), 2);
    motion.col(0) = solution.coef;
    problem.correlate(solution.features, motion, penalty.allowed, found, workers);
    coef.setZero(problem.size());
    slopes.setZero(problem.size());
    for (Index i = 0; i < solution.coef.size(); ++i) coef[solution.features[i]] = solution.coef[i];
    for (const Index j : penalty.allowed) {
      const double slope = found(j, 0) - penalty.ridge[j] * coef[j], bound = l * penalty.lasso[j];
      slopes[j] = slope - std::copysign(bound, coef[j] == 0 ? slope : coef[j]);
      const double excess = coef[j] == 0 ? penalty.push(slope) - bound : std::abs(slopes[j]);
      breach = std::max(breach, excess);
      if (coef[j] != 0 || excess > 0) moving.push_back(j);
      if (coef[j] != 0 || penalty.push(slope) >= kNear * bound) near.push_back(j);
    }
  }

  double breach = 0;
  Vector coef, slopes;  ///< By feature. The latter are minus the gradients, for those `moving`.
  Ids moving;           ///< Selected, or wanting to be.
  Ids near;
};

/// How many sweeps over a design cost as much as a factorization on so many of its features.
double sweeps_per_factorization(const Dataset& data, const Penalty& penalty, Index features,
                                double entries) {
  const Problem& problem = *data.problem;
  const bool sparse = data.source.x.is_sparse();
  const bool dual = columns_for_dual(problem, penalty, features) != nullptr;
  const auto size = static_cast<double>(features), rows = static_cast<double>(data.y.size());
  const double order = dual ? rows : size;
  const double gram = dual ? rows * rows * size : (problem.columns && !sparse ? size * entries : 0);
  return (sparse ? 5 : 1) + (gram + order * order * order) / ((sparse ? 150 : 40) * entries + 1);
}

/// The minimum over the moving features, none of which changes its sign.
Solution by_factorization(const Problem& problem, const Penalty& penalty, double l,
                          const Verdict& at, const Solution& rough, Workers& workers) {
  if (const Columns* columns = columns_for_dual(problem, penalty, length(at.moving))) {
    DualSolver dual(*columns, penalty, rough, workers);
    dual.solve(l, workers);
    return dual.solution();
  }
  const Vector start = gather(at.coef, at.moving), slopes = gather(at.slopes, at.moving);
  Vector lowest(start.size()), highest(start.size());
  for (Index i = 0; i < start.size(); ++i) {
    std::tie(lowest[i], highest[i]) = penalty.range(at.moving[i]);
    if (l * penalty.lasso[at.moving[i]] > 0)
      ((start[i] == 0 ? slopes[i] : start[i]) > 0 ? lowest : highest)[i] = 0;
  }
  const Vector found = minimized_in_box(system_of(problem, penalty.ridge, at.moving, workers),
                                        16 * kEpsilon, slopes, start, lowest, highest, workers);
  Ids kept;
  for (Index i = 0; i < found.size(); ++i) {
    if (found[i] != 0) kept.push_back(i);
  }
  return {picked(at.moving, kept), gather(found, kept)};
}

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
  bool crawls = false;
  for (int round = 0; round < kMostRounds; ++round, strictness /= 2) {
    const double allowed = std::max(kAccuracy * l, rounding_noise(rough.coef.lpNorm<1>()));
    Verdict verdict(problem, penalty, l, rough, workers);
    if (verdict.breach <= allowed) return rough;
    if (crawls) {
      rough = by_factorization(problem, penalty, l, verdict, rough, workers);
      continue;
    }
    const Design<double> design(data.source.x, problem.x_scaling, std::move(verdict.near),
                                data.weights, workers);
    Newton<double, 1> descent({design, penalty, *loss, problem.centred},
                              data.weights.transpose() / data.source.total_weight, LanePenalty{},
                              workers);
    descent.start_from({{rough}}, workers);
    // Sweeps go on until they have cost as much as a factorization would.
    const double sweeps =
        kLeastSweeps +
        sweeps_per_factorization(data, penalty, length(verdict.moving), design.entries());
    if (!design.fits()) break;
    crawls = !descent.solve(l, {kInfinity, strictness * allowed},
                            static_cast<Index>(std::min(sweeps, kMostSweeps)), workers);
    if (crawls && sweeps > kMostSweeps) break;
    rough = descent.mean_of(1)[0].solution;
  }
  return std::nullopt;
}

}  // namespace loofit
