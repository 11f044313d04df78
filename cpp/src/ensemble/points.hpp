// Points in kernel coordinates, and small helpers that the kernel methods share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "loofit/common.hpp"
#include "support/workers.hpp"

namespace loofit::ensemble {

template <class Container>
Index length(const Container& container) {
  return static_cast<Index>(container.size());
}

/// A view of row-major coordinates.
struct Points {
  const double* data = nullptr;
  Index count = 0;
  Index dims = 0;

  const double* operator[](Index i) const { return data + i * dims; }
};

/// The coordinate of a categorical value that was not seen in training. It matches every level.
constexpr double kUnseenLevel = -1;

inline std::vector<Index> first_indices(Index count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), Index{0});
  return indices;
}

/// The given items, or rows of `width` items.
template <class T>
std::vector<T> picked(const std::vector<T>& values, const std::vector<Index>& indices,
                      Index width = 1) {
  std::vector<T> result(indices.size() * width);
  for (Index i = 0; i < length(indices); ++i) {
    std::copy_n(values.data() + indices[i] * width, width, result.data() + i * width);
  }
  return result;
}

/// Scrambles an integer (the SplitMix64 step). It is the only source of randomness, so that every
/// platform draws the same folds and samples.
constexpr std::uint64_t scramble(std::uint64_t value) {
  value += 0x9e3779b97f4a7c15U;
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9U;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111ebU;
  return value ^ (value >> 31U);
}

inline Index random_below(Index bound, std::uint64_t key) {
  return static_cast<Index>(scramble(key) % static_cast<std::uint64_t>(bound));
}

/// At most `limit` ascending indices below `count`: one at random from each of equal stretches.
inline std::vector<Index> sample_indices(Index count, Index limit) {
  if (count <= limit) return first_indices(count);
  std::vector<Index> sample(limit);
  for (Index i = 0; i < limit; ++i) {
    const Index first = i * count / limit;
    sample[i] = first + random_below((i + 1) * count / limit - first, i);
  }
  return sample;
}

/// Calls task(begin, end) on consecutive blocks of `size` items, in parallel.
template <class Task>
void for_blocks(Workers& workers, Index count, Index size, double flops_per_item,
                const Task& task) {
  workers.parallel_for(block_count(count, size), flops_per_item * static_cast<double>(count),
                       [&](Index b) { task(b * size, std::min(count, (b + 1) * size)); });
}

}  // namespace loofit::ensemble
