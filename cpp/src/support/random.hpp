// The only source of randomness, so that every platform draws the same folds and samples.
#pragma once

#include <cstdint>

#include "support/indices.hpp"

namespace loofit {

/// The SplitMix64 step.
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
inline Ids sample_indices(Index count, Index limit) {
  if (count <= limit) return id_range(0, count);
  Ids sample(limit);
  for (Index i = 0; i < limit; ++i) {
    const Index first = i * count / limit;
    sample[i] = first + random_below((i + 1) * count / limit - first, i);
  }
  return sample;
}

/// For each of `count` items, one of so many `hands`, which end up as equal as can be.
inline Ids dealt_at_random(Index count, Index hands, std::uint64_t seed) {
  Ids dealt(count);
  const std::uint64_t stream = scramble(seed);
  for (Index i = 0; i < count; ++i) {
    dealt[i] = i % hands;
    std::swap(dealt[i], dealt[random_below(i + 1, stream + i)]);
  }
  return dealt;
}

}  // namespace loofit
