#include "linear/loo/leverage.hpp"

#include "linear/model/dual_system.hpp"
#include "linear/model/relax.hpp"

namespace loofit {

Vector leverage_of(const FitPoint& fit, Workers& workers) {
  const Dataset& data = fit.data;
  const Problem& problem = *data.problem;
  Vector leverage = Vector::Zero(data.y.size());
  const IdSpan rows = data.units.rows_of(0, data.units.weighted);
  const auto dual = dual_form_of(problem, fit.penalty);
  if (!fit.relax && dual && length(fit.solution.features) > dual->size) {
    const Matrix root =
        DualSystem(*dual->columns, fit.penalty.ridge, fit.solution.features, workers)
            .residual_root(workers);
    for (Index i = 0; i < rows.size; ++i) leverage[i] = 1 - root.col(rows[i]).squaredNorm();
    return leverage.cwiseMax(0);
  }
  const Ids features = fit.relax
                           ? relaxed(problem, fit.solution, fit.penalty.positive, workers).features
                           : fit.solution.features;
  const Index size = length(features);
  const Matrix system = system_of(
      problem, fit.relax ? Vector::Zero(problem.size()) : fit.penalty.ridge, features, workers);
  const Matrix whitener = UpdatableCholesky::regularized(system, 0, workers).lower_inverse(workers);
  const Reader reader(data.source.x, problem.x_scaling, features);
  const Vector roots = data.shares.cwiseSqrt();
  constexpr Index kBlock = 128;
  workers.parallel_for(block_count(rows.size, kBlock), flops(rows.size, size, 2 * size + 10),
                       [&](Index b) {
                         const Index first = b * kBlock;
                         const IdSpan some = slice(rows, first, kBlock);
                         Matrix values(size, some.size);
                         reader.read_transposed(some, values, &roots[first]);
                         Matrix whitened = Matrix::Zero(size, some.size);
                         add_lower_product(whitened, whitener, values);
                         leverage.segment(first, some.size) = whitened.colwise().squaredNorm();
                       });
  if (problem.centred) leverage += data.shares;
  return leverage.cwiseMin(1);
}

}  // namespace loofit
