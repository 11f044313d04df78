#include "kernel/smoother/partition.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "simd/kernel_loops.hpp"

namespace loofit::kernel {
namespace {

/// Stands for the variance of mixed levels: enough that they are the first to be separated.
constexpr double kMixedLevels = 4;
constexpr Index kSampleForExtent = 32;

/// Halves order[begin, end) along its widest coordinate, at a power of two from its start.
Index halve(Points points, const std::vector<double>& scales, Index* order, Partition::Cell run) {
  const Index count = run.end - run.begin;
  const Index step = block_count(count, kSampleForExtent);
  Index widest = 0;
  double widest_extent = -1;
  for (Index j = 0; j < points.dims; ++j) {
    const double pivot = points[order[run.begin + count / 2]][j];
    double extent = 0;
    for (Index i = run.begin; i < run.end; i += step)
      extent += std::abs(points[order[i]][j] - pivot);
    if (extent * scales[j] > widest_extent) {
      widest_extent = extent * scales[j];
      widest = j;
    }
  }
  Index half = 1;
  while (2 * half < count) half *= 2;
  std::vector<std::pair<double, Index>> keyed(count);
  for (Index i = 0; i < count; ++i) {
    keyed[i] = {points[order[run.begin + i]][widest], order[run.begin + i]};
  }
  std::nth_element(keyed.begin(), keyed.begin() + half, keyed.end());
  for (Index i = 0; i < count; ++i) order[run.begin + i] = keyed[i].second;
  return run.begin + half;
}

}  // namespace

std::vector<Index> spatial_order(Points points, const std::vector<double>& scales,
                                 Workers& workers) {
  std::vector<Index> order = id_range(0, points.count);
  std::vector<Partition::Cell> runs = {{0, points.count}};
  while (points.dims > 0) {
    const auto small = [](Partition::Cell run) { return run.end - run.begin <= simd::kLanes; };
    runs.erase(std::remove_if(runs.begin(), runs.end(), small), runs.end());
    if (runs.empty()) break;
    std::vector<Partition::Cell> halves(2 * runs.size());
    const Index count = length(runs);
    for_blocks(workers, count, block_count(count, 64),
               100.0 * static_cast<double>(block_count(points.count, count)),
               [&](Index begin, Index end) {
                 for (Index r = begin; r < end; ++r) {
                   const Index middle = halve(points, scales, order.data(), runs[r]);
                   halves[2 * r] = {runs[r].begin, middle};
                   halves[2 * r + 1] = {middle, runs[r].end};
                 }
               });
    runs = std::move(halves);
  }
  return order;
}

Partition::Partition(Points points, VectorView weights, std::vector<bool> categorical,
                     Workers& workers, Span<Index> labels)
    : points_(points),
      weights_(weights),
      categorical_(std::move(categorical)),

      order_(id_range(0, points.count)) {
  Index begin = 0;
  if (!labels.empty()) {
    const auto before = [&](Index a, Index b) { return labels[a] < labels[b]; };
    std::stable_sort(order_.begin(), order_.end(), before);
    for (Index i = 1; i < points.count; ++i) {
      if (before(order_[i - 1], order_[i])) cells_.push_back({std::exchange(begin, i), i});
    }
  }
  cells_.push_back({begin, points.count});
  centres_.resize(size() * points.dims);
  variances_.resize(centres_.size());
  for (Index c = 0; c < size(); ++c) {
    summarize(cells_[c], centres_.data() + c * points.dims, variances_.data() + c * points.dims,
              workers);
  }
}

void Partition::summarize(Cell cell, double* centre, double* variance, Workers& workers) const {
  const Index dims = points_.dims;
  // Offsets from one member make the variance of equal values exactly zero.
  const double* origin = points_[order_[cell.begin]];
  std::fill_n(centre, dims, 0.0);
  std::fill_n(variance, dims, 0.0);
  double total = 0;
  for (Index i = cell.begin; i < cell.end; ++i) {
    if ((i - cell.begin + 1) % 65536 == 0) workers.checkpoint();
    const double* point = points_[order_[i]];
    const double weight = weights_[order_[i]];
    total += weight;
    for (Index j = 0; j < dims; ++j) {
      const double offset = point[j] - origin[j];
      centre[j] += weight * offset;
      variance[j] += weight * offset * offset;
    }
  }
  for (Index j = 0; j < dims; ++j) {
    const double shift = centre[j] / total;
    const double square = variance[j] / total;
    centre[j] = origin[j] + shift;
    variance[j] = std::max(square - shift * shift, 1e-15 * square);
    if (!categorical_[j] || variance[j] == 0) continue;
    variance[j] = kMixedLevels;
    Index lead = 0;  // Boyer and Moore's majority vote.
    for (Index i = cell.begin; i < cell.end; ++i) {
      if (lead == 0) centre[j] = points_[order_[i]][j];
      lead += points_[order_[i]][j] == centre[j] ? 1 : -1;
    }
  }
}

double Partition::spread(Index c, const std::vector<double>& scales) const {
  const double* variance = variances_.data() + c * points_.dims;
  double total = 0;
  for (Index j = 0; j < points_.dims; ++j) total += variance[j] * scales[j] * scales[j];
  return total;
}

Index Partition::split(Index c, const std::vector<double>& scales) {
  const double* variance = variances_.data() + c * points_.dims;
  Index axis = 0;
  for (Index j = 1; j < points_.dims; ++j) {
    if (variance[j] * scales[j] * scales[j] > variance[axis] * scales[axis] * scales[axis])
      axis = j;
  }
  const auto first = order_.begin() + cells_[c].begin;
  const auto last = order_.begin() + cells_[c].end;
  double cut = centres_[c * points_.dims + axis];
  if (categorical_[axis]) {
    cut = 0;
    for (auto at = first; at != last; ++at) cut += points_[*at][axis];
    cut /= static_cast<double>(last - first);
  }
  auto middle = first;
  for (auto at = first; at != last; ++at) {
    std::iter_swap(at, middle);
    middle += points_[*middle][axis] < cut;
  }
  // Rounding can put the mean at one end, and any split makes progress.
  return std::clamp(middle, first + 1, last - 1) - order_.begin();
}

void Partition::split_all(const std::vector<Index>& chosen, const std::vector<double>& scales,
                          Workers& workers) {
  const Index dims = points_.dims;
  const Index count = length(chosen);
  std::vector<Cell> cells(size() + count);
  std::vector<double> centres(cells.size() * dims);
  std::vector<double> variances(centres.size());
  Index members = 0;
  for (Index s = 0, from = 0; s <= count; ++s) {
    const Index to = s < count ? chosen[s] : size();
    std::copy_n(cells_.data() + from, to - from, cells.data() + from + s);
    std::copy_n(centres_.data() + from * dims, (to - from) * dims,
                centres.data() + (from + s) * dims);
    std::copy_n(variances_.data() + from * dims, (to - from) * dims,
                variances.data() + (from + s) * dims);
    if (s < count) members += cells_[to].end - cells_[to].begin;
    from = to + 1;
  }
  const double flops = static_cast<double>(members * (dims + 4) * 20) / static_cast<double>(count);
  for_blocks(workers, count, block_count(count, 32), flops, [&](Index begin, Index end) {
    for (Index s = begin; s < end; ++s) {
      const Index c = chosen[s];
      const Index middle = split(c, scales);
      cells[c + s] = {cells_[c].begin, middle};
      cells[c + s + 1] = {middle, cells_[c].end};
      for (const Index half : {c + s, c + s + 1}) {
        summarize(cells[half], centres.data() + half * dims, variances.data() + half * dims,
                  workers);
      }
    }
  });
  cells_ = std::move(cells);
  centres_ = std::move(centres);
  variances_ = std::move(variances);
}

void Partition::refine(const std::vector<double>& scales, double tolerance, Index max_cells,
                       Workers& workers) {
  while (size() < max_cells) {
    std::vector<Index> chosen;
    std::vector<double> harm(size());
    for (Index c = 0; c < size(); ++c) {
      const double width = spread(c, scales);
      if (width > tolerance) chosen.push_back(c);
      harm[c] = width * static_cast<double>(cells_[c].end - cells_[c].begin);
    }
    if (chosen.empty()) break;
    if (const Index room = max_cells - size(); length(chosen) > room) {
      std::stable_sort(chosen.begin(), chosen.end(),
                       [&](Index a, Index b) { return harm[a] > harm[b]; });
      chosen.resize(room);
      std::sort(chosen.begin(), chosen.end());
    }
    split_all(chosen, scales, workers);
  }
}

}  // namespace loofit::kernel
