#include "linear/model/independent.hpp"

#include "linear/model/relax.hpp"

namespace loofit {

// Each dependent feature hands its effect to the basis. No sign changes on the way, so the penalty
// is linear there, and at an optimum constant. If a coefficient of the basis reaches 0 first, the
// two features change places, as in the simplex method.
Solution on_independent_features(const Problem& problem, Solution solution, Workers& workers) {
  const Index rank = move_basis_first(problem, solution, workers), size = solution.coef.size();
  Ids& features = solution.features;
  Vector& coef = solution.coef;
  Matrix gram(rank, size);
  problem.gram(slice(features, 0, rank), features, gram, workers);
  const Matrix root =
      UpdatableCholesky::regularized(gram.leftCols(rank), 0, workers).lower_inverse(workers);
  Matrix in_basis = product(root, product(root, gram.rightCols(size - rank)), Transposed::left);
  for (Index last = size - 1; last >= rank; --last) {
    workers.checkpoint();
    const Vector column = in_basis.col(last - rank);
    double share = 1;
    Index leaving = -1;
    for (Index i = 0; i < rank; ++i) {
      const double move = coef[last] * column[i];
      if (std::abs(column[i]) < 1e-7 || move * coef[i] > 0 ||
          std::abs(coef[i]) >= share * std::abs(move))
        continue;
      share = std::abs(coef[i] / move);
      leaving = i;
    }
    coef.head(rank) += share * coef[last] * column;
    if (leaving < 0) continue;
    coef[leaving] = (1 - share) * coef[last];
    features[leaving] = features[last];
    auto waiting = in_basis.leftCols(last - rank);
    const Eigen::RowVectorXd row = waiting.row(leaving) / column[leaving];
    waiting -= column * row;
    waiting.row(leaving) = row;
  }
  features.resize(rank);
  coef.conservativeResize(rank);
  return solution;
}

}  // namespace loofit
