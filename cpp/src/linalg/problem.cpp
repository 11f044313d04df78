#include "linalg/problem.hpp"

#include <algorithm>
#include <utility>

namespace loofit {

GramProblem::GramProblem(std::shared_ptr<const Moments> moments, Index target)
    : moments_(std::move(moments)) {
  const Index p = moments_->n_features;
  x_scaling = scaling_in(*moments_, 0, p);
  y_scaling = scaling_in(*moments_, p + target, 1);
  centred = moments_->centred;
  rows = moments_->n_rows;
  pull = correlations_in(*moments_).row(p + target).transpose();
}

void GramProblem::gram(IdSpan left, IdSpan right, Out out, Workers& /*workers*/) const {
  const auto correlations = correlations_in(*moments_);
  for (Index j = 0; j < right.size; ++j) {
    const double* column = correlations.col(right[j]).data();
    for (Index i = 0; i < left.size; ++i) out(i, j) = column[left[i]];
  }
}

void GramProblem::correlate(IdSpan active, In motion, IdSpan /*wanted*/, Out out,
                            Workers& workers) const {
  constexpr Index kPanel = 256;
  const Index panels = block_count(size(), kPanel);
  workers.parallel_for(panels, flops(size(), active.size, 4), [&](Index panel) {
    const Index first = size() * panel / panels, length = size() * (panel + 1) / panels - first;
    loofit::combine(out.middleRows(first, length),
                    correlations_in(*moments_).middleRows(first, length), active, motion);
  });
  out.col(0) = pull - out.col(0);
}

ColumnProblem::ColumnProblem(const ColumnStore& store, Scaling x_standard, MatrixView y,
                             const WeightedRows& weighted, bool fit_intercept, Workers& workers)
    : root_shares(weighted.spread(y.rows).cwiseSqrt()), response(y.rows), store_(store) {
  x_scaling = std::move(x_standard);
  y_scaling = scaling_of(Table("y", y), weighted, fit_intercept, workers);
  centred = fit_intercept;
  rows = (root_shares.array() > 0).count();
  for (Index i = 0; i < y.rows; ++i) {
    response[i] = root_shares[i] > 0 ? root_shares[i] * y_scaling.standardize(0, y(i, 0)) : 0;
  }
  const Index p = x_scaling.scale.size();
  centre_.resize(p);
  gain_.resize(p);
  for (Index j = 0; j < p; ++j) {
    centre_[j] = ((x_scaling.origin[j] - store.scaling.origin[j]) +
                  (x_scaling.mean[j] - store.scaling.mean[j])) *
                 store.scaling.inverse(j);
    gain_[j] = store.scaling.scale[j] * x_scaling.inverse(j);
  }
  pull = products(id_range(0, p), response, workers);
}

Matrix ColumnProblem::columns(IdSpan features) const {
  Matrix out(response.size(), features.size);
  for (Index j = 0; j < features.size; ++j) {
    const Index feature = features[j];
    store_.combine({&feature, 1}, gain_.segment(feature, 1), out.col(j));
    out.col(j) = root_shares.array() * (out.col(j).array() - centre_[feature] * gain_[feature]);
  }
  return out;
}

Matrix ColumnProblem::combine(IdSpan features, In weights) const {
  const Matrix scaled = gather(gain_, features).asDiagonal() * weights;
  const Vector centres = gather(centre_, features);
  Matrix out(response.size(), weights.cols());
  store_.combine(features, scaled, out);
  for (Index v = 0; v < out.cols(); ++v) {
    out.col(v) = root_shares.array() * (out.col(v).array() - centres.dot(scaled.col(v)));
  }
  return out;
}

Matrix ColumnProblem::products(IdSpan features, In vectors, Workers& workers) const {
  const Matrix weighted = root_shares.asDiagonal() * vectors;
  Matrix out(features.size, vectors.cols());
  store_.products(features, weighted, out, workers);
  const Vector centres = gather(centre_, features), gains = gather(gain_, features);
  for (Index v = 0; v < out.cols(); ++v) {
    out.col(v) = gains.cwiseProduct(out.col(v) - weighted.col(v).sum() * centres);
  }
  return out;
}

void ColumnProblem::gram(IdSpan left, IdSpan right, Out out, Workers& workers) const {
  if (out.size() == 0) return;
  const Vector gains = gather(gain_, left), centres = gather(centre_, left).cwiseProduct(gains);
  // Centring afterwards cancels digits if a column's mean dwarfs its scale on these rows.
  const bool near_zero = centres.lpNorm<Eigen::Infinity>() <= 4 &&
                         std::all_of(right.begin(), right.end(),
                                     [&](Index j) { return std::abs(centre_[j] * gain_[j]) <= 4; });
  if (near_zero && store_.try_sparse_gram(left, right, root_shares, out)) {
    for (Index j = 0; j < right.size; ++j) {
      out.col(j) = gain_[right[j]] * (gains.cwiseProduct(out.col(j)) - centre_[right[j]] * centres);
    }
    return;
  }
  const Index panel = std::clamp<Index>(131'072 / response.size(), 8, 128);
  const bool symmetric = left.data == right.data && left.size == right.size;
  const double cost = flops(left.size, right.size, response.size());
  workers.parallel_for(block_count(right.size, panel), cost, [&](Index i) {
    const IdSpan some = slice(right, i * panel, panel);
    const Index first = symmetric ? i * panel : 0;
    out.block(first, i * panel, left.size - first, some.size) =
        products(slice(left, first, left.size), columns(some), workers);
  });
  if (symmetric) mirror_lower(out);
}

void ColumnProblem::correlate(IdSpan active, In motion, IdSpan wanted, Out out,
                              Workers& workers) const {
  Matrix vectors = combine(active, motion);
  vectors.col(0) = response - vectors.col(0);
  const Matrix found = products(wanted, vectors, workers);
  for (Index j = 0; j < wanted.size; ++j) out.row(wanted[j]) = found.row(j);
}

}  // namespace loofit
