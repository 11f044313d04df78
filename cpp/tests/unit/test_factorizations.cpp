// Each factorization, checked by multiplying back.

#include "data/source.hpp"
#include "fixtures.hpp"
#include "linear/model/dual_system.hpp"

namespace {

using namespace loofit;
using namespace loofit::testing;

bool solves(const UpdatableCholesky& factor, const Matrix& matrix) {
  const Vector right = gaussian(matrix.rows(), 1, 9);
  Vector x = right;
  factor.solve(x);
  return near(product(matrix, x), right);
}

Matrix gram_of(const Matrix& columns) { return product(columns, columns, Transposed::left); }

void a_factor_follows_its_matrix() {
  Workers workers({2, {}});
  Matrix columns = gaussian(60, 30, 1) / 8;
  UpdatableCholesky factor;
  for (Index j = 0; j < 30; ++j) {
    const Vector products = gram_of(columns).col(j);
    CHECK(factor.append(products.head(j), products[j]).independent);
  }
  CHECK(solves(factor, gram_of(columns)));

  factor.remove(0);
  const Matrix rest = gram_of(columns.rightCols(29));
  CHECK(solves(factor, rest));
  const Vector x = gaussian(29, 1, 2);
  factor.add_outer(x);
  CHECK(solves(factor, rest + product(x, x, Transposed::right)));
  CHECK(factor.try_subtract_outer(x) && solves(factor, rest));
  CHECK(near(gram_of(factor.lower_inverse(workers)).lazyProduct(rest), Matrix::Identity(29, 29)));
  CHECK(!factor.append(rest.col(3), rest(3, 3)).independent);
}

void both_sides_of_the_panel_size() {
  Workers workers({2, {}});
  for (const Index size : {511, 530}) {
    const Matrix thin = gaussian(8, size, 3);
    const Matrix matrix = gram_of(thin) + Matrix::Identity(size, size);
    const auto factor = UpdatableCholesky::of(matrix, workers);
    CHECK(factor && solves(*factor, matrix));
  }
}

void a_singular_matrix_gets_no_ridge_unasked() {
  Workers workers({});
  CHECK(!UpdatableCholesky::of(Matrix::Ones(3, 3), workers));
  CHECK(UpdatableCholesky::regularized(Matrix::Ones(3, 3), 0, workers).pivot(2) < 1e-6);
  CHECK(throws<SolverError>(
      "gave up", [&] { UpdatableCholesky::regularized(-Matrix::Ones(3, 3), 0, workers); }));
}

void the_dual_system_gives_the_ridge_residual() {
  Workers workers({});
  const Matrix x = gaussian(12, 40, 4), y = gaussian(12, 1, 5);
  const Source source({view_of(x), view_of(y)}, ModelOptions().fit_intercept, workers);
  const auto problem = source.problem(0, source.weights, workers);
  if (!problem->columns) return CHECK(problem->columns.has_value());
  const Columns& columns = *problem->columns;
  Vector ridge = Vector::Constant(40, 0.3);
  ridge[0] = 0;
  const Ids first = id_range(0, 30), added = id_range(30, 40), all = id_range(0, 40);
  DualSystem system(columns, ridge, first, workers);
  system.change(added, {}, workers);

  const Matrix z = columns.dense(all);
  Vector coef = problem->marginal;
  UpdatableCholesky::regularized(gram_of(z) + Matrix(ridge.asDiagonal()), 0, workers).solve(coef);
  const auto [residual, unpenalized] = system.solve(columns.response);
  CHECK(near(residual, columns.response - product(z, coef)));
  CHECK(near(unpenalized, coef.head(1)));
  CHECK(near(product(gram_of(system.residual_root(workers)), columns.response), residual));
}

}  // namespace

int main() {
  return run(a_factor_follows_its_matrix, both_sides_of_the_panel_size,
             a_singular_matrix_gets_no_ridge_unasked, the_dual_system_gives_the_ridge_residual);
}
