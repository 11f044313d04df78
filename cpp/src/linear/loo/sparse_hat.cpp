#include "linear/loo/sparse_hat.hpp"

#include <utility>

#include "linear/model/tableau.hpp"

namespace loofit {

SparseHat::SparseHat(const FitPoint& fit, Workers& workers)
    : rows_(fit.data.source.x, fit.data.problem->x_scaling, fit.solution.features) {
  const auto& [features, coef] = fit.solution;
  Matrix system = system_of(*fit.data.problem, fit.penalty.ridge, features, workers);
  const auto factor = UpdatableCholesky::regularized(system, 0, workers);
  inverse_ = -Tableau(std::move(system), factor, workers).table();
  Matrix solved(coef.size(), 3);
  solved.col(1) =
      product(inverse_, gather(fit.penalty.lasso, features).cwiseProduct(coef.cwiseSign()));
  // From the solution, so that the rounding in M cancels in the residual.
  solved.col(0) = coef + fit.l * solved.col(1);
  solved.col(2) = product(inverse_, rows_.baseline());
  solved_ = solved.transpose();
  of_baseline_ = product(solved, rows_.baseline(), Transposed::left);
}

}  // namespace loofit
