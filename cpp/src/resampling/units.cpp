#include "resampling/units.hpp"

#include <algorithm>
#include <array>

#include "support/validation.hpp"

namespace loofit {

Units::Units(const Vector& shares, IdSpan groups) {
  Ids sorted = id_range(0, shares.size());
  if (!groups.empty()) {
    std::stable_sort(sorted.begin(), sorted.end(),
                     [&](Index a, Index b) { return groups[a] < groups[b]; });
  }
  rows.reserve(sorted.size());
  std::array<std::vector<IdSpan>, 3> others;  // Small, large, without weight.
  for (Index first = 0, last = 0; first < length(sorted); first = last) {
    double share = shares[sorted[last++]];
    while (!groups.empty() && last < length(sorted) &&
           groups[sorted[last]] == groups[sorted[first]]) {
      share += shares[sorted[last++]];
    }
    if (share > 0 && last - first == 1) {
      rows.push_back(sorted[first]);
    } else {
      const Index kind = share == 0 ? 2 : static_cast<Index>(last - first > kLargestSmall);
      others[kind].emplace_back(&sorted[first], last - first);
    }
  }
  singles = length(rows);
  small = singles + length(others[0]);
  weighted = small + length(others[1]);
  for (Index kind = 0; kind < 3; ++kind) {
    for (const IdSpan unit : others[kind]) {
      for (Index i = 0; i < unit.size; ++i) {
        // Rows without weight change no fit, so they need not leave together.
        if (i == 0 || kind == 2) starts.push_back(length(rows));
        rows.push_back(unit[i]);
      }
    }
  }
  starts.push_back(length(rows));
}

void require_two_units(Index units, IdSpan groups) {
  require(units >= 2,
          groups.empty()
              ? "X has 1 sample of positive weight, but leaving one out needs at least 2 rows"
              : "groups has 1 group of positive weight, but leaving one out needs at least 2");
}

}  // namespace loofit
