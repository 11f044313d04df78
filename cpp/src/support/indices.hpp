// Lists of row and column numbers.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "loofit/common.hpp"

namespace loofit {

using Ids = std::vector<Index>;
using IdSpan = Span<Index>;

template <class Container>
Index length(const Container& items) {
  return static_cast<Index>(items.size());
}

inline Ids id_range(Index first, Index last) {
  Ids ids(last - first);
  std::iota(ids.begin(), ids.end(), first);
  return ids;
}

/// Up to `size` ids from position `first`.
inline IdSpan slice(IdSpan ids, Index first, Index size) {
  return {ids.data + first, std::min(size, ids.size - first)};
}

/// The given items, or rows of `width` items.
template <class T>
std::vector<T> picked(const std::vector<T>& values, const Ids& ids, Index width = 1) {
  std::vector<T> result(ids.size() * width);
  for (Index i = 0; i < length(ids); ++i) {
    std::copy_n(values.data() + ids[i] * width, width, result.data() + i * width);
  }
  return result;
}

template <class T>
std::vector<T> joined(const std::vector<std::vector<T>>& parts) {
  std::vector<T> all;
  for (const auto& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

}  // namespace loofit
