#include "data/columns.hpp"

#include <algorithm>

namespace loofit {

Columns::Columns(const ColumnStore& store, const Scaling& x_scaling, MatrixView y,
                 const Scaling& y_scaling, const WeightedRows& weighted, bool fit_intercept)
    : root_shares(weighted.spread(y.rows).cwiseSqrt()),
      response(y.rows),
      centred(fit_intercept),
      store_(store),
      centre_(x_scaling.scale.size()),
      multiplier_(centre_.size()) {
  for (Index i = 0; i < y.rows; ++i) {
    response[i] = root_shares[i] > 0 ? root_shares[i] * y_scaling.standardize(0, y(i, 0)) : 0;
  }
  for (Index j = 0; j < size(); ++j) {
    centre_[j] = ((x_scaling.origin[j] - store.scaling.origin[j]) +
                  (x_scaling.mean[j] - store.scaling.mean[j])) *
                 store.scaling.inverse(j);
    multiplier_[j] = store.scaling.scale[j] * x_scaling.inverse(j);
  }
}

Matrix Columns::dense(IdSpan features) const {
  Matrix out(response.size(), features.size);
  for (Index j = 0; j < features.size; ++j) {
    const Index feature = features[j];
    store_.combine({&feature, 1}, multiplier_.segment(feature, 1), out.col(j));
    out.col(j) =
        root_shares.array() * (out.col(j).array() - centre_[feature] * multiplier_[feature]);
  }
  return out;
}

Matrix Columns::combine(IdSpan features, In weights) const {
  const Matrix scaled = gather(multiplier_, features).asDiagonal() * weights;
  const Vector centres = gather(centre_, features);
  Matrix out(response.size(), weights.cols());
  store_.combine(features, scaled, out);
  for (Index v = 0; v < out.cols(); ++v) {
    out.col(v) = root_shares.array() * (out.col(v).array() - centres.dot(scaled.col(v)));
  }
  return out;
}

Matrix Columns::products(IdSpan features, In vectors, Workers& workers) const {
  const Matrix weighted = root_shares.asDiagonal() * vectors;
  Matrix out(features.size, vectors.cols());
  store_.products(features, weighted, out, workers);
  const Vector centres = gather(centre_, features), multipliers = gather(multiplier_, features);
  for (Index v = 0; v < out.cols(); ++v) {
    out.col(v) = multipliers.cwiseProduct(out.col(v) - weighted.col(v).sum() * centres);
  }
  return out;
}

void Columns::gram(IdSpan left, IdSpan right, Out out, Workers& workers) const {
  if (out.size() == 0) return;
  const Vector multipliers = gather(multiplier_, left),
               centres = gather(centre_, left).cwiseProduct(multipliers);
  // Centring afterwards cancels digits if a column's mean dwarfs its scale on these rows.
  const bool near_zero = centres.lpNorm<Eigen::Infinity>() <= 4 &&
                         std::all_of(right.begin(), right.end(), [&](Index j) {
                           return std::abs(centre_[j] * multiplier_[j]) <= 4;
                         });
  std::atomic<bool> sparse{near_zero};
  for_blocks(
      workers, near_zero ? right.size : 0, 64, flops(left.size + response.size() / 8, 10),
      [&](Index begin, Index end) {
        Out part = out.middleCols(begin, end - begin);
        if (!store_.try_sparse_gram(left, slice(right, begin, end - begin), root_shares, part))
          sparse = false;
      });
  if (sparse) {
    for (Index j = 0; j < right.size; ++j) {
      out.col(j) = multiplier_[right[j]] *
                   (multipliers.cwiseProduct(out.col(j)) - centre_[right[j]] * centres);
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
        products(slice(left, first, left.size), dense(some), workers);
  });
  if (symmetric) mirror_lower(out);
}

}  // namespace loofit
