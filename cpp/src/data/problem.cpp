#include "data/problem.hpp"

#include <utility>

namespace loofit {

Problem::Problem(std::shared_ptr<const Moments> moments, Index target)
    : x_scaling(scaling_in(*moments, 0, moments->n_features)),
      y_scaling(scaling_in(*moments, moments->n_features + target, 1)),
      centred(moments->centred),
      rows(moments->n_rows),
      marginal(correlations_in(*moments).row(moments->n_features + target).transpose()),
      moments_(std::move(moments)) {}

Problem::Problem(const ColumnStore& store, Scaling x_standard, MatrixView y,
                 const WeightedRows& weighted, bool fit_intercept, Workers& workers)
    : x_scaling(std::move(x_standard)),
      y_scaling(scaling_of(Table("y", y), weighted, fit_intercept, workers)),
      centred(fit_intercept) {
  const Columns& made = columns.emplace(store, x_scaling, y, y_scaling, weighted, centred);
  rows = (made.root_shares.array() > 0).count();
  const Ids all = id_range(0, made.size());
  marginal = made.products(all, made.response, workers);
}

void Problem::gram(IdSpan left, IdSpan right, Out out, Workers& workers) const {
  if (columns) return columns->gram(left, right, out, workers);
  const auto correlations = correlations_in(*moments_);
  for (Index j = 0; j < right.size; ++j) {
    const double* column = correlations.col(right[j]).data();
    for (Index i = 0; i < left.size; ++i) out(i, j) = column[left[i]];
  }
}

void Problem::correlate(IdSpan active, In motion, IdSpan wanted, Out out, Workers& workers) const {
  if (columns) {
    Matrix vectors = columns->combine(active, motion);
    vectors.col(0) = columns->response - vectors.col(0);
    const Matrix found = columns->products(wanted, vectors, workers);
    for (Index j = 0; j < wanted.size; ++j) out.row(wanted[j]) = found.row(j);
    return;
  }
  constexpr Index kPanel = 256;
  const Index panels = block_count(size(), kPanel);
  workers.parallel_for(panels, flops(size(), active.size, 4), [&](Index panel) {
    const Index first = size() * panel / panels, extent = size() * (panel + 1) / panels - first;
    combine(out.middleRows(first, extent), correlations_in(*moments_).middleRows(first, extent),
            active, motion);
  });
  out.col(0) = marginal - out.col(0);
}

}  // namespace loofit
