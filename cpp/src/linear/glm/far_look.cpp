#include "linear/glm/far_look.hpp"

#include "tuning/glm_policy.hpp"

namespace loofit {
namespace {

/// With more features the Gram matrix would cost more than the search.
constexpr Index kMostDense = 1500, kMostSparse = 100;

}  // namespace

FarLook::FarLook(const GlmSolver& solver, Workers& workers) : solver_(solver) {
  const GlmProblem& problem = solver.problem;
  const Index size = problem.design.size();
  const ModelOptions& model = solver.options.model;
  if (size < 2 || 2 * size > problem.units.weighted ||
      size > (problem.x.is_sparse() ? kMostSparse : kMostDense) || model.positive ||
      has_bounds(model))
    return;
  const Ids positions = id_range(0, size);
  columns_ = problem.exact_design.list(positions);
  for (Index i = 0; i < length(columns_.positions); ++i) {
    if (columns_.positions[i] >= 0) places_.push_back(i);
  }
  const Matrix products =
      weighted_products(problem, problem.shares, problem.design.features(), workers);
  gram_ = UpdatableCholesky::regularized(products.topLeftCorner(size, size), 1e-10, workers);
}

bool FarLook::promises_more(const Matrix& predictors, Index size) const {
  const Index outputs = predictors.cols(), all = outputs * length(places_);
  if (!gram_) return false;
  double score = 0;
  for (Index k = 0; k < outputs; ++k) {
    const LossAt at(solver_.loss, predictors, solver_.problem.shares, k);
    Vector slopes(length(columns_.columns));
    simd::descent_loops().one_lane.products(columns_.view(), at.descent.data(), slopes.data());
    slopes = gather(slopes, places_);
    gram_->solve_lower(slopes);
    score += slopes.squaredNorm() / (at.descent.squaredNorm() + 1e-300);
  }
  // A coefficient costs 2 on this scale, and noise alone gives each of them 1.
  return score > 2 * static_cast<double>(all - size) +
                     kGlmPolicy.far_deviations * std::sqrt(2 * static_cast<double>(all));
}

}  // namespace loofit
