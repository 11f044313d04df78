#include "linear/model/relax.hpp"

#include <algorithm>

#include "support/validation.hpp"

namespace loofit {

Index move_basis_first(const Problem& problem, Solution& solution, Workers& workers) {
  Ids order = id_range(0, solution.coef.size()), basis, redundant, basis_features;
  // In single precision, so that rounding does not decide between duplicated columns.
  const Eigen::VectorXf sizes = solution.coef.cwiseAbs().cast<float>();
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return sizes[a] > sizes[b]; });
  UpdatableCholesky factor;
  for (const Index i : order) {
    workers.checkpoint();
    const Index size = factor.size();
    basis_features.push_back(solution.features[i]);
    Vector products(size + 1);
    problem.gram(basis_features, slice(basis_features, size, 1), products, workers);
    const bool independent = factor.append(products.head(size), products[size]).independent &&
                             factor.pivot(size) * factor.pivot(size) >= kRedundant;
    (independent ? basis : redundant).push_back(i);
    if (independent) continue;
    factor.remove(size);
    basis_features.pop_back();
  }
  basis.insert(basis.end(), redundant.begin(), redundant.end());
  for (const Index i : redundant) basis_features.push_back(solution.features[i]);
  solution = {std::move(basis_features), gather(solution.coef, basis)};
  return factor.size();
}

// Murty's rule, always the first offender, cannot cycle on a positive definite system.
bool make_non_negative(Pivots& pivots, const Ids& candidates) {
  for (Index step = 0; step < 100 + 20 * length(candidates); ++step) {
    const bool pivoted = std::any_of(candidates.begin(), candidates.end(), [&](Index j) {
      const bool offends = pivots.is_active(j) ? pivots.followed[j] < 0
                                               : pivots.followed[j] > 1e3 * rounding_noise(0);
      return offends && pivots.exchange(j, kRedundant);
    });
    if (!pivoted) return true;
  }
  return false;
}

Solution relaxed(const Problem& problem, Solution solution, bool positive, Workers& workers) {
  const Index rank = move_basis_first(problem, solution, workers);
  if (!positive) solution.features.resize(rank);
  const auto swept =
      Tableau::of(problem, Vector::Zero(problem.size()), solution.features, rank, workers);
  if (!swept) give_up("the selected features are too nearly collinear for relax");
  const Tableau& tableau = *swept;
  Tableau::Auxiliaries response;
  tableau.sweep(gather(problem.marginal, solution.features), response);
  Pivots pivots(tableau);
  const Ids only_auxiliary = {0};
  pivots.reset(response, only_auxiliary, Matrix::Ones(1, 1));
  pivots.follow(tableau.size());
  if (positive && !make_non_negative(pivots, id_range(0, tableau.size()))) {
    give_up("relax with positive did not converge on these columns of X");
  }
  Ids kept, features;
  for (Index i = 0; i < tableau.size(); ++i) {
    if (!pivots.is_active(i)) continue;
    kept.push_back(i);
    features.push_back(solution.features[i]);
  }
  return {std::move(features), gather(pivots.followed, kept)};
}

}  // namespace loofit
