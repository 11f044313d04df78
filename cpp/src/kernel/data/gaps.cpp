#include "kernel/data/gaps.hpp"

#include <cmath>

#include "support/validation.hpp"

namespace loofit::kernel {
namespace {

/// Calls visit(row, column, value) in blocks that suit either layout. Each column goes in order.
template <class Visit>
void for_values(MatrixView X, Workers& workers, const Visit& visit) {
  const Index block = std::max<Index>(block_count(16'384, X.cols), 8);
  for (Index first = 0; first < X.rows; first += block) {
    workers.checkpoint();
    for (Index j = 0; j < X.cols; ++j) {
      for (Index i = first; i < std::min(X.rows, first + block); ++i) visit(i, j, X(i, j));
    }
  }
}

}  // namespace

Gaps gaps_of(const KernelData& data, Workers& workers) {
  const Index columns = data.X.cols;
  Vector shares = Vector::Ones(data.X.rows);
  if (!data.sample_weight.empty())
    shares = as_eigen(data.sample_weight) / as_eigen(data.sample_weight).maxCoeff();
  shares /= shares.sum();
  Vector weights = Vector::Zero(columns), sums = weights, squares = weights;
  Vector lowest = Vector::Constant(columns, kInfinity), highest = -lowest;
  std::vector<char> gapped(columns);
  for_values(data.X, workers, [&](Index i, Index j, double value) {
    if (shares[i] == 0) return;
    if (std::isnan(value)) {
      gapped[j] = 1;
      return;
    }
    weights[j] += shares[i];
    sums[j] += shares[i] * value;
    lowest[j] = std::min(lowest[j], value);
    highest[j] = std::max(highest[j], value);
  });
  const auto is_known = weights.array() > 0;
  const Vector means =
      is_known.select(sums.cwiseQuotient(weights).cwiseMax(lowest).cwiseMin(highest), 0);
  const Vector ranges = (highest.array() > lowest.array()).select(highest - lowest, 1);
  for_values(data.X, workers, [&](Index i, Index j, double value) {
    const double away = (value - means[j]) / ranges[j];
    if (shares[i] > 0 && !std::isnan(away)) squares[j] += shares[i] * away * away;
  });
  Gaps gaps{
      as_std(means),
      as_std(is_known.select(squares.cwiseQuotient(weights).cwiseSqrt().cwiseProduct(ranges), 0)),
      {}};
  for (const Index j : data.categorical) {
    gaps.fills[j] = std::nextafter(is_known[j] ? highest[j] : 0, kInfinity);
    gaps.deviations[j] = gapped[j] = 0;
  }
  for (Index j = 0; j < columns; ++j) {
    if (gapped[j] != 0) gaps.marked.push_back(j);
  }
  return gaps;
}

Filled::Filled(const char* name, MatrixView X, const Gaps& gaps, Workers& workers) : given_(X) {
  bool complete = true;
  for_values(X, workers, [&](Index i, Index j, double value) {
    if (std::abs(value) <= kLargestValue) return;
    if (!std::isnan(value)) require_finite(name, value, i, j);
    complete = false;
  });
  if (complete && gaps.marked.empty()) return;
  Ids marks(X.cols, -1);
  for (Index k = 0; k < length(gaps.marked); ++k) marks[gaps.marked[k]] = X.cols + k;
  copy_.setZero(X.rows, X.cols + length(gaps.marked));
  for_values(X, workers, [&](Index i, Index j, double value) {
    copy_(i, j) = std::isnan(value) ? gaps.fills[j] : value;
    if (!std::isnan(value)) return;
    if (marks[j] >= 0) copy_(i, marks[j]) = 1;
    if (marks[j] < 0 && gaps.deviations[j] > 0) unknown.push_back({i, j});
  });
  std::stable_sort(unknown.begin(), unknown.end(),
                   [](const Unknown& a, const Unknown& b) { return a.row < b.row; });
}

}  // namespace loofit::kernel
