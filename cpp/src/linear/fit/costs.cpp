#include "linear/fit/costs.hpp"

#include "linalg/cholesky.hpp"
#include "linear/lars/screen.hpp"
#include "tuning/linear_policy.hpp"

namespace loofit {
namespace {

/// Below this a fit is over before anyone waits for it, and the exact path tells more.
constexpr double kUnnoticed = 1.5e7;
/// By this factor descent must be cheaper to be worth giving up the knots.
constexpr double kPathPremium = 1.5;

struct Shape {
  explicit Shape(const Dataset& data)
      : rows(static_cast<double>(data.source.x.rows())),
        features(static_cast<double>(data.problem->size())),
        sparse(data.source.x.is_sparse()),
        entries(sparse ? static_cast<double>(data.source.x.by_rows().entries()) : rows * features) {
  }

  /// Selected columns tend to be the fuller ones.
  [[nodiscard]] double entries_of(double size) const {
    return entries * std::min(size / features * (sparse ? 3 : 1), 1.0);
  }

  double rows, features;
  bool sparse;
  double entries;
};

/// Of a knot's products with the unselected features that a Screen follows. The log of the share of
/// normal correlations beyond a bound goes with its square. An entry costs more as their columns
/// outgrow the cache.
double near_features_cost(const Shape& x, double size) {
  const double selected = size / x.features;
  const double entries = x.entries * (std::pow(selected, Screen::kNear * Screen::kNear) - selected);
  return entries * std::min(entries / 2e5, 2.0);
}

/// Of a curve that ends with so many features.
double closed_form_cost(const Source& source, double size) {
  const auto rows = static_cast<double>(source.x.rows());
  return source.is_tall_and_thin()
             ? 20 * rows * (10 + std::pow(source.x.row_size(), 2)) + 0.05 * size * size * size
             : rows * size * (0.015 * size + 10);
}

double path_cost(const Task& task, const Penalty& penalty, Guard guard, double size) {
  const Shape x(task.data);
  const Problem& problem = *task.data.problem;
  double samples = 0;
  if (const auto dual = dual_form_of(problem, penalty);
      dual && size > static_cast<double>(dual->size)) {
    size = static_cast<double>(dual->size);
    samples = x.rows * x.rows * (x.rows + 0.05 * x.features);
  }
  // At the mean size along the way: products with the features, and two triangular solves.
  double knot = 0.1 * size * size + 0.1 * size * x.features;
  if (problem.columns) {
    knot =
        0.1 * size * size +
        (x.sparse ? 8 * x.rows + 2 * x.entries_of(size) + 0.3 * x.entries + 3 * x.features
                  : 0.2 * x.rows * (size + 200) + 0.01 * x.entries + near_features_cost(x, size));
  }
  const double path = 1.3 * size * knot + samples;
  const Units& units = task.data.units;
  const Index refits = task.folds != nullptr ? task.folds->count() : units.weighted - units.small;
  double held_out = task.folds != nullptr ? 0 : closed_form_cost(task.data.source, size);
  // The exact residuals of many rows, at a dozen points.
  if (guard == Guard::guarded)
    held_out += 12 * (x.rows * (0.02 * size * size + 3000) + 0.01 * x.rows * x.entries);
  return path * (1 + static_cast<double>(refits) / 2) + held_out;
}

/// By how much descent needs more sweeps than on uncorrelated columns: the root of the typical
/// variance inflation among a few evenly spaced features.
double crawl(const Problem& problem, const Ids& allowed, Workers& workers) {
  const Index count = std::min({length(allowed), problem.rows / 3, Index{48}});
  if (count < 2) return 1;
  Ids features(count);
  for (Index i = 0; i < count; ++i) features[i] = allowed[i * length(allowed) / count];
  Matrix gram(count, count);
  problem.gram(features, features, gram, workers);
  Vector inflation = UpdatableCholesky::regularized(gram, 1e-10, workers)
                         .lower_inverse(workers)
                         .colwise()
                         .squaredNorm();
  std::sort(inflation.begin(), inflation.end());
  return std::sqrt(inflation[count / 2]);
}

double descent_cost(const Task& task, double size, double slowdown) {
  const Shape x(task.data);
  const double sweeps = slowdown * (50 + 200 * std::min(size / x.rows, 0.5));
  const double bundles =
      task.folds != nullptr ? std::max(static_cast<double>(task.folds->count()) / 32, 1.0) : 1;
  // Lanes are read out of order, and leave the cache as the rows grow. The moments do not.
  const double misses =
      task.data.source.is_tall_and_thin() ? std::clamp(x.rows / 2e5, 1.0, 6.0) : 1;
  return 3 * x.entries + misses * bundles *
                             (400 * (x.rows + x.features) +
                              lane_cost(task.data.source.x, (x.sparse ? 12 : 30) * x.entries +
                                                                sweeps * x.entries_of(size)));
}

}  // namespace

double lane_cost(const Table& x, double work) { return work * (x.is_sparse() ? 2.5 : 0.35); }

bool exact_is_affordable(const LooProblem& loo, double l1, double rest) {
  return LooRouter(loo).cost(l1) / 2 <
         kLinearPolicy.exact_allowance * std::max(rest, kLinearPolicy.unnoticed_cost);
}

bool closed_form_stands_in(const Task& task, const LooProblem& loo, double l1) {
  const Index size = loo.path.size_at(l1);
  if (!task.data.source.is_tall_and_thin() || task.options.relax ||
      task.options.loo == LooMethod::exact ||
      task.data.units.weighted < kLinearPolicy.run_off_rows * size)
    return false;
  const double rest = path_cost(task, loo.path.penalty(), Guard::plain, static_cast<double>(size));
  return !exact_is_affordable(loo, l1, rest / 2);
}

double dual_point_cost(const Dataset& data, Index size) {
  const Shape x(data);
  return x.rows * x.rows * (0.01 * static_cast<double>(size) + 0.08 * x.rows) +
         (x.sparse ? 6 : 1) * x.entries + 100 * x.features;
}

Index size_for_descent(const Task& task, const Penalty& penalty, Guard guard, Workers& workers) {
  const Problem& problem = *task.data.problem;
  std::optional<double> slowdown;
  // No curve ends before it has seen a short path, so that much always lies ahead.
  const Index shortest = std::min(problem.rows / 2, kLinearPolicy.short_path);
  for (Index size = 0; size < problem.size(); size = std::max(size + 1 + size / 4, shortest / 2)) {
    const auto ahead = static_cast<double>(std::min(std::max(2 * size, shortest), problem.size()));
    const double budget = (path_cost(task, penalty, guard, ahead) - kUnnoticed) / kPathPremium;
    if (budget < 0) continue;
    if (!slowdown) slowdown = crawl(problem, penalty.allowed, workers);
    if (descent_cost(task, ahead, *slowdown) < budget) return size;
  }
  return std::numeric_limits<Index>::max();
}

}  // namespace loofit
