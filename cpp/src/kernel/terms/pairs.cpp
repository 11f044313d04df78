#include "kernel/terms/pairs.hpp"

#include <cmath>

namespace loofit::kernel {
namespace {

constexpr Index kBins = 8;
constexpr Index kMostSampled = 32'768;

/// For each cell: the weighted residuals, and the weights.
using Sums = Eigen::Array<double, kBins, kBins>;

/// The chi-squared of what a sum of row and column effects leaves, in standard deviations of
/// chance.
double interaction(const Sums& sums, const Sums& weights, Index bins, double variance) {
  Sums left = sums;
  for (int round = 0; round < 2; ++round) {
    for (Index i = 0; i < bins; ++i)
      left.row(i) -= weights.row(i) * (left.row(i).sum() / (weights.row(i).sum() + 1e-9));
    for (Index j = 0; j < bins; ++j)
      left.col(j) -= weights.col(j) * (left.col(j).sum() / (weights.col(j).sum() + 1e-9));
  }
  const auto filled = weights > 0;
  const auto freedom = static_cast<double>(filled.count() - filled.rowwise().any().count() -
                                           filled.colwise().any().count() + 1);
  if (freedom < 1) return 0;
  return ((left.square() / (weights + 1e-9)).sum() / variance - freedom) / std::sqrt(2 * freedom);
}

Sums halved(const Sums& fine) {
  Sums coarse = Sums::Zero();
  for (Index j = 0; j < kBins; ++j) {
    for (Index i = 0; i < kBins; ++i) coarse(i / 2, j / 2) += fine(i, j);
  }
  return coarse;
}

}  // namespace

PairScreen::PairScreen(const Rows& rows)
    : sample_(sample_indices(rows.training(), kMostSampled)), bins_(rows.columns()) {}

// Bins hold equal shares of the rows, as far as the cells allow.
const std::vector<std::uint8_t>& PairScreen::bins_of(const GridAxis& axis) {
  std::vector<std::uint8_t>& bins = bins_[axis.axis.feature];
  if (!bins.empty()) return bins;
  Ids cells(sample_.size()), before(axis.cells() + 1);
  for (Index i = 0; i < length(sample_); ++i) {
    cells[i] = std::lround(axis.positions[sample_[i]]);
    ++before[cells[i] + 1];
  }
  std::partial_sum(before.begin(), before.end(), before.begin());
  for (const Index cell : cells) {
    const Index by_share = (before[cell] + before[cell + 1]) * kBins / (2 * length(cells));
    bins.push_back(static_cast<std::uint8_t>(
        length(axis.axis.knots) == 2 && cell < 2 ? cell * (kBins - 2) : by_share));
  }
  return bins;
}

std::vector<double> PairScreen::evidence(const std::vector<Pair>& pairs, const Residuals& residuals,
                                         Workers& workers) {
  const Index count = length(sample_);
  Eigen::Array2Xd rows(2, count);
  for (Index i = 0; i < count; ++i) {
    const double weight = residuals.weight(sample_[i]);
    rows.col(i) << weight * residuals.residual(sample_[i]), weight;
  }
  const double variance = rows.row(0).square().sum() / rows.row(1).sum() + 1e-30;
  for (const auto& [a, b] : pairs) {
    bins_of(*a);
    bins_of(*b);
  }
  std::vector<double> found(pairs.size());
  workers.parallel_for(length(pairs), flops(length(pairs), count, 20), [&](Index p) {
    const std::uint8_t* a = bins_of(*pairs[p].first).data();
    const std::uint8_t* b = bins_of(*pairs[p].second).data();
    Eigen::Array<double, 2, kBins * kBins> cells = decltype(cells)::Zero();
    for (Index i = 0; i < count; ++i) cells.col(a[i] * kBins + b[i]) += rows.col(i);
    Sums sums, weights;
    for (Index c = 0; c < kBins * kBins; ++c)
      std::tie(sums(c), weights(c)) = std::pair(cells(0, c), cells(1, c));
    found[p] = -kInfinity;
    for (Index bins = kBins; bins > 1; bins /= 2) {
      found[p] = std::max(found[p], interaction(sums, weights, bins, variance));
      sums = halved(sums);
      weights = halved(weights);
    }
  });
  return found;
}

}  // namespace loofit::kernel
