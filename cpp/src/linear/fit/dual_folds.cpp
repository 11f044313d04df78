#include "linear/fit/dual_folds.hpp"

namespace loofit {

DualFolds::DualFolds(const Columns& columns, const Penalty& penalty, const FoldPlan& plan,
                     const FoldFits& last, double l, Workers& workers)
    : columns_(columns),
      plan_(plan),
      solver_(columns, penalty, last.coefficients[0].solution, workers),
      missed_per_l_(closed_form(l, workers).held_out) {
  for (Index fold = 0; fold < length(missed_per_l_); ++fold)
    missed_per_l_[fold] = (last.held_out[fold] - missed_per_l_[fold]) / l;
}

FoldFits DualFolds::step_to(double l, Workers& workers) {
  FoldFits fits = closed_form(l, workers);
  for (Index fold = 0; fold < length(missed_per_l_); ++fold)
    fits.held_out[fold] += l * missed_per_l_[fold];
  return fits;
}

FoldFits DualFolds::closed_form(double l, Workers& workers) {
  solver_.solve(l, workers);
  const Vector residual = solver_.residual_at_zero() + l * solver_.residual_slope();
  const Matrix root = solver_.system().residual_root(workers);
  const Vector& roots = columns_.root_shares;
  FoldFits fits;
  fits.coefficients = {{solver_.solution()}};
  fits.size = length(fits.coefficients[0].solution.features);
  fits.fitted = (roots.array() > 0).select((columns_.response - residual).cwiseQuotient(roots), 0);
  for (const Ids& rows : plan_.tests) {
    Matrix own(root.rows(), length(rows));
    for (Index i = 0; i < own.cols(); ++i) own.col(i) = root.col(rows[i]);
    Vector held_out = gather(residual, rows);
    UpdatableCholesky::regularized(product(own, own, Transposed::left), 0, workers).solve(held_out);
    fits.held_out.emplace_back(
        (gather(columns_.response, rows) - held_out).cwiseQuotient(gather(roots, rows)));
  }
  return fits;
}

}  // namespace loofit
