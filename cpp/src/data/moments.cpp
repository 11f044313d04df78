#include "data/moments.hpp"

#include <algorithm>
#include <cmath>

#include "data/sparse_rows.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

constexpr Index kBlockRows = 256;
constexpr Index kMaxLanes = 16;
// The reciprocal of a smaller scale could overflow, so such a column counts as constant.
constexpr double kSmallestScale = 1e-305;

struct Spread {
  double weight = 0;
  double mean = 0;
  double scale = 0;
};

/// `second` has a negative weight to take its rows away.
Spread pooled(const Spread& first, const Spread& second) {
  if (first.weight == 0) return second;
  const double weight = first.weight + second.weight;
  const double a = first.weight / weight, b = second.weight / weight;
  const double gap = second.mean - first.mean;
  const double unit = std::max({first.scale, second.scale, std::abs(gap), kSmallestScale});
  const auto square = [&](double x) { return (x / unit) * (x / unit); };
  const double variance = a * square(first.scale) + b * square(second.scale) + a * b * square(gap);
  return {weight, first.mean + b * gap, std::sqrt(std::max(variance, 0.0)) * unit};
}

double usable(double scale, double mean) {
  return scale < kSmallestScale || is_rounding(scale, mean) ? 0 : scale;
}

/// Calls visit(first, size) for the blocks of rows in one of `lanes` equal parts.
template <class Visit>
void for_blocks_in_lane(Index rows, Index lanes, Index lane, Workers& workers, const Visit& visit) {
  const Index last = rows * (lane + 1) / lanes;
  for (Index first = rows * lane / lanes; first < last; first += kBlockRows) {
    workers.checkpoint();
    visit(first, std::min(kBlockRows, last - first));
  }
}

Scaling dense_scaling(const Table& table, const WeightedRows& rows, bool centred,
                      Workers& workers) {
  constexpr Index kPanel = 128;
  const Index n = length(rows.ids), p = table.cols();
  Index heaviest = 0;
  rows.shares.maxCoeff(&heaviest);
  Scaling scaling{centred ? table.row(rows.ids[heaviest]) : Vector::Zero(p), Vector::Zero(p),
                  Vector::Ones(p)};
  const Index lanes = std::clamp<Index>(n / 1024, 1, kMaxLanes), panels = block_count(p, kPanel);
  std::vector<Spread> spreads(lanes * p);
  std::atomic<bool> suspect{!(scaling.origin.array().abs() <= kLargestValue / 2).all()};
  workers.parallel_for(lanes * panels, flops(n, p, 30), [&](Index task) {
    const Index lane = task / panels, left = task % panels * kPanel;
    const Ids columns = id_range(left, std::min(left + kPanel, p));
    const Reader reader(table, scaling, columns);
    Matrix block(std::min(n, kBlockRows) + 8, length(columns));  // Padded against cache conflicts.
    for_blocks_in_lane(n, lanes, lane, workers, [&](Index first, Index size) {
      reader.read(slice(rows.ids, first, size), block.topRows(size));
      const double weight = rows.shares.segment(first, size).sum();
      for (Index j = 0; j < length(columns); ++j) {
        const auto found = simd::linear_loops().statistics(size, &block(0, j), &rows.shares[first],
                                                           weight, centred);
        if (!(found.largest + found.scale <= kLargestValue / 2)) suspect = true;
        Spread& spread = spreads[lane * p + left + j];
        spread = pooled(spread, {weight, found.mean, found.scale});
      }
    });
  });
  if (suspect) table.require_finite();
  for (Index j = 0; j < p; ++j) {
    Spread spread;
    for (Index lane = 0; lane < lanes; ++lane) spread = pooled(spread, spreads[lane * p + j]);
    scaling.mean[j] = spread.mean;
    scaling.scale[j] = usable(spread.scale, scaling.origin[j] + spread.mean);
  }
  return scaling;
}

Scaling sparse_scaling(const Table& table, const WeightedRows& rows, bool centred,
                       Workers& workers) {
  const Index p = table.cols();
  const Vector shares = rows.spread(table.rows());
  const Index weighted_rows = (shares.array() > 0).count();
  const double smallest_share = rows.shares.minCoeff();

  Scaling scaling{Vector::Zero(p), Vector(p), Vector(p)};
  std::vector<double> values, weights;
  for (Index j = 0; j < p; ++j) {
    if (j % 256 == 0 || values.size() > 4096) workers.checkpoint();
    values.clear();
    weights.clear();
    const Compressed::Line entries = table.by_columns().line(j);
    for (Index at = 0; at < entries.size; ++at) {
      if (shares[entries.indices[at]] == 0) continue;
      values.push_back(entries.values[at]);
      weights.push_back(shares[entries.indices[at]]);
    }
    if (length(values) < weighted_rows) {  // One entry stands for all the zeros.
      values.push_back(0);
      weights.push_back(std::max(1 - as_eigen(weights).sum(), smallest_share));
    }
    if (centred) {
      scaling.origin[j] =
          values[std::max_element(weights.begin(), weights.end()) - weights.begin()];
      for (double& value : values) value -= scaling.origin[j];
    }
    const auto found =
        simd::linear_loops().statistics(length(values), values.data(), weights.data(), 1, centred);
    scaling.mean[j] = found.mean;
    scaling.scale[j] = usable(found.scale, scaling.origin[j] + found.mean);
  }
  return scaling;
}

/// Both fill the lower part of Moments::correlations, which starts as zeros.
void sum_by_blocks(const Table& x, const Scaling& x_scaling, const Reader& y_reader,
                   const WeightedRows& rows, Out total, Workers& workers) {
  constexpr Index kPanel = 256;
  const Index n = length(rows.ids), p = x.cols(), targets = total.rows() - p;
  // The lanes' partial sums take at most a quarter of the memory of X, or else one small matrix.
  const Index fewest = p + targets <= 2 * kPanel && n >= 2 * kBlockRows ? 2 : 1;
  const Index lanes =
      std::clamp<Index>(n / std::max(4 * (p + targets), kBlockRows) / 2 * 2, fewest, kMaxLanes);
  const Index panels = block_count(p, kPanel);
  std::vector<Matrix> partial(lanes - 1, Matrix::Zero(lanes > 1 ? p + targets : 0, p));
  const Vector roots = rows.shares.cwiseSqrt();
  const Ids all = id_range(0, p);
  workers.parallel_for(lanes * panels, flops(n, p, p + 2 * targets + 20), [&](Index task) {
    const Index lane = task % lanes, left = task / lanes * kPanel;
    const Index width = std::min(kPanel, p - left), below = p + targets - left - width;
    Out sums = lane == 0 ? total : Out(partial[lane - 1]);
    const Reader x_reader(x, x_scaling, slice(all, left, p - left));
    Matrix block(width + below, std::min(n, kBlockRows));
    for_blocks_in_lane(n, lanes, lane, workers, [&](Index first, Index size) {
      const IdSpan ids = slice(rows.ids, first, size);
      x_reader.read_transposed(ids, block.topLeftCorner(p - left, size), &roots[first]);
      y_reader.read_transposed(ids, block.bottomLeftCorner(targets, size), &roots[first]);
      const auto panel = block.topLeftCorner(width, size);
      add_square(sums.block(left, left, width, width), panel, Transposed::right);
      add_product(sums.block(left + width, left, below, width), block.bottomLeftCorner(below, size),
                  panel, Transposed::right);
    });
  });
  for (const Matrix& sums : partial) total += sums;
}

void sum_by_entries(const Table& x, const Scaling& x_scaling, const Reader& y_reader,
                    const WeightedRows& rows, Out total, Workers& workers) {
  const Index p = x.cols(), targets = total.rows() - p;
  const Ids all = id_range(0, p);
  const SparseRows x_reader(x, x_scaling, all);
  // A row is the baseline plus its entries, and the baseline's part follows from these sums.
  Vector sums = Vector::Zero(p + targets);
  Matrix y(targets, kBlockRows);
  SparseRows::Entries entries;
  for_blocks_in_lane(length(rows.ids), 1, 0, workers, [&](Index first, Index size) {
    y_reader.read_transposed(slice(rows.ids, first, size), y.leftCols(size));
    sums.tail(targets) += product(y.leftCols(size), rows.shares.segment(first, size));
    for (Index i = 0; i < size; ++i) {
      x_reader.read(rows.ids[first + i], entries);
      for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
        const auto [j, value] = *entry;
        const double weighted = rows.shares[first + i] * value;
        sums[j] += weighted;
        for (auto other = entry; other != entries.end(); ++other)
          total(std::max(j, other->slot), std::min(j, other->slot)) += weighted * other->value;
        for (Index k = 0; k < targets; ++k) total(p + k, j) += weighted * y(k, i);
      }
    }
  });
  const Vector& baseline = x_reader.baseline();
  add_product(total.topRows(p), baseline, sums.head(p), Transposed::right);
  sums.head(p) += baseline;
  add_product(total, sums, baseline, Transposed::right);
}

void append(Moments& moments, const Scaling& scaling) {
  const auto extend = [](std::vector<double>& to, const Vector& from) {
    to.insert(to.end(), from.data(), from.data() + from.size());
  };
  extend(moments.origin, scaling.origin);
  extend(moments.mean, scaling.mean);
  extend(moments.scale, scaling.scale);
}

}  // namespace

WeightedRows::WeightedRows(const Vector& weights, const Ids& rows) {
  double largest = 0;
  for (const Index row : rows) largest = std::max(largest, weights[row]);
  ids.reserve(rows.size());
  const double least = largest * kLeastShare;
  std::copy_if(rows.begin(), rows.end(), std::back_inserter(ids),
               [&](Index row) { return weights[row] > least; });
  if (ids.empty()) return;
  shares = gather(weights, ids) / largest;
  const double sum = shares.sum();
  shares /= sum;
  total = sum * largest;
}

WeightedRows::WeightedRows(const Vector& weights)
    : WeightedRows(weights, id_range(0, weights.size())) {}

Vector WeightedRows::spread(Index table_rows) const {
  Vector all = Vector::Zero(table_rows);
  for (Index i = 0; i < length(ids); ++i) all[ids[i]] += shares[i];
  return all;
}

Scaling scaling_of(const Table& table, const WeightedRows& rows, bool centred, Workers& workers) {
  return table.is_sparse() ? sparse_scaling(table, rows, centred, workers)
                           : dense_scaling(table, rows, centred, workers);
}

Moments moments_of(const Table& x, const Table& y, const WeightedRows& rows, bool centred,
                   Workers& workers) {
  const Index n = length(rows.ids), p = x.cols(), targets = y.cols();
  Moments moments{p, targets, n, rows.total, centred, {}, {}, {}, {}, {}};
  if (n == 0) return moments;
  const Scaling x_scaling = scaling_of(x, rows, centred, workers);
  const Scaling y_scaling = scaling_of(y, rows, centred, workers);
  append(moments, x_scaling);
  append(moments, y_scaling);
  moments.correlations.resize((p + targets) * p);
  Eigen::Map<Matrix> total(moments.correlations.data(), p + targets, p);
  const Ids all_targets = id_range(0, targets);
  const Reader y_reader(y, y_scaling, all_targets);
  (x.has_short_rows() ? sum_by_entries : sum_by_blocks)(x, x_scaling, y_reader, rows, total,
                                                        workers);
  mirror_lower(total.topRows(p));
  return moments;
}

Moments pooled(const Moments& first, const Moments& second, double sign) {
  if (second.n_rows == 0) return first;
  if (first.n_rows == 0) return second;
  const Index columns = first.n_features + first.n_targets;
  Moments both = first;
  both.n_rows += sign > 0 ? second.n_rows : -second.n_rows;
  both.weight += sign * second.weight;
  const double a = first.weight / both.weight, b = sign * second.weight / both.weight;
  Vector from_first(columns), from_second(columns), gap(columns);
  for (Index j = 0; j < columns; ++j) {
    const double second_mean = (second.origin[j] - first.origin[j]) + second.mean[j];
    const Spread spread =
        pooled({a, first.mean[j], first.scale[j]}, {b, second_mean, second.scale[j]});
    both.mean[j] = spread.mean;
    both.scale[j] = usable(spread.scale, first.origin[j] + spread.mean);
    const double inverse = both.scale[j] > 0 ? 1 / both.scale[j] : 0;
    from_first[j] = first.scale[j] * inverse;
    from_second[j] = second.scale[j] * inverse;
    gap[j] = (second_mean - first.mean[j]) * inverse;
  }
  Eigen::Map<Matrix> correlations(both.correlations.data(), columns, both.n_features);
  for (Index j = 0; j < both.n_features; ++j) {
    correlations.col(j) =
        a * from_first[j] * from_first.cwiseProduct(correlations.col(j)) +
        b * from_second[j] * from_second.cwiseProduct(correlations_in(second).col(j)) +
        a * b * gap[j] * gap;
  }
  return both;
}

Scaling scaling_in(const Moments& moments, Index first, Index size) {
  return {as_eigen(moments.origin).segment(first, size),
          as_eigen(moments.mean).segment(first, size),
          as_eigen(moments.scale).segment(first, size)};
}

}  // namespace loofit
