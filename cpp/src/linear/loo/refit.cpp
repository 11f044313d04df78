#include "linear/loo/refit.hpp"

#include <utility>

#include "linear/model/relax.hpp"

namespace loofit {

std::unique_ptr<Refit> Refit::of_fold(const Dataset& data,
                                      const std::shared_ptr<const Problem>& fold,
                                      const ModelOptions& model, double l2, Workers& workers) {
  return std::make_unique<Refit>(data, fold, Penalty(*fold, model, fold->x_scaling.scale, l2), 1,
                                 workers);
}

std::unique_ptr<Refit> Refit::without_unit(const Dataset& data, Index unit,
                                           const ModelOptions& model, double l2, Workers& workers) {
  const IdSpan rows = data.units.rows_of(unit);
  const auto rest =
      data.source.problem_without(data.target, {rows.begin(), rows.end()}, data.weights, workers);
  const double factor = 1 / std::max(1 - data.share_of(unit), kEpsilon);
  return std::make_unique<Refit>(data, rest,
                                 Penalty(*rest, model, data.problem->x_scaling.scale, factor * l2),
                                 factor, workers);
}

Refit::Refit(const Dataset& data, const std::shared_ptr<const Problem>& problem, Penalty penalty,
             double l1_factor, Workers& workers)
    : data_(data),
      l1_factor_(l1_factor),

      path_(problem, std::move(penalty), {}, workers) {}

void Refit::predict(VectorView l1, bool relax, IdSpan rows,
                    const std::function<void(Index, const Matrix&)>& take, Workers& workers) {
  const Problem& problem = path_.problem();
  std::vector<Solution> solutions;
  Ids used, slots(problem.size(), -1);
  for (const double value : l1) {
    path_.require_reach(l1_factor_ * value, workers);
    Solution solution = path_.solution_at(l1_factor_ * value);
    if (relax) solution = relaxed(problem, std::move(solution), path_.penalty().positive, workers);
    for (const Index j : solution.features) {
      if (slots[j] >= 0) continue;
      slots[j] = length(used);
      used.push_back(j);
    }
    solutions.push_back(std::move(solution));
  }
  Matrix coef = Matrix::Zero(length(used), l1.size);
  for (Index point = 0; point < l1.size; ++point) {
    const Solution& solution = solutions[point];
    for (Index i = 0; i < solution.coef.size(); ++i)
      coef(slots[solution.features[i]], point) = solution.coef[i];
  }
  const double y_unit = data_.problem->y_scale();
  const double rescale = (relax ? 1 : path_.penalty().rescale) * (problem.y_scale() / y_unit);
  const Reader reader(data_.source.x, problem.x_scaling, used);
  constexpr Index kBlock = 128;
  Matrix values, residuals;
  for (Index first = 0; first < rows.size; first += kBlock) {
    workers.checkpoint();
    const IdSpan some = slice(rows, first, kBlock);
    values.resize(length(used), some.size);
    reader.read_transposed(some, values);
    const Vector y = Vector::NullaryExpr(some.size, [&](Index i) {
      const double raw = data_.source.y(some[i], data_.target);
      return ((raw - problem.y_scaling.origin[0]) - problem.y_scaling.mean[0]) / y_unit;
    });
    residuals = y.replicate(1, l1.size);
    add_product(residuals, values, coef, Transposed::left, -rescale);
    take(first, residuals);
  }
}

}  // namespace loofit
