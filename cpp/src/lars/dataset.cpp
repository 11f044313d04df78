#include "lars/dataset.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace loofit {
namespace {

Vector without_negligible(Vector weights) {
  if (weights.size() == 0) return weights;
  return (weights.array() > weights.maxCoeff() * kLeastShare).select(weights, 0);
}

}  // namespace

Units::Units(const Vector& shares, IdSpan groups) {
  Ids sorted = id_range(0, shares.size());
  if (!groups.empty()) {
    std::stable_sort(sorted.begin(), sorted.end(),
                     [&](Index a, Index b) { return groups[a] < groups[b]; });
  }
  rows.reserve(sorted.size());
  std::array<std::vector<IdSpan>, 3> others;  // Small, large, without weight.
  for (Index first = 0, last = 0; first < count(sorted); first = last) {
    double share = shares[sorted[last++]];
    while (!groups.empty() && last < count(sorted) &&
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
  singles = count(rows);
  small = singles + count(others[0]);
  weighted = small + count(others[1]);
  for (Index kind = 0; kind < 3; ++kind) {
    for (const IdSpan unit : others[kind]) {
      for (Index i = 0; i < unit.size; ++i) {
        // Rows without weight change no fit, so they need not leave together.
        if (i == 0 || kind == 2) starts.push_back(count(rows));
        rows.push_back(unit[i]);
      }
    }
  }
  starts.push_back(count(rows));
}

Dataset::Dataset(const Source& from, Index column, Vector reweighted, IdSpan groups,
                 Workers& workers)
    : source(from),
      target(column),
      weights(without_negligible(std::move(reweighted))),
      problem(source.problem(target, weights, workers)),
      units(weights, groups),
      shares(gather(weights, units.rows) / source.total_weight),
      y(weights.size()) {
  const Scaling& scaling = problem->y_scaling;
  const double inverse = 1 / problem->y_scale();
  for (Index i = 0; i < y.size(); ++i) {
    y[i] = ((source.y(units.rows[i], target) - scaling.origin[0]) - scaling.mean[0]) * inverse;
  }
}

Dataset::Correction Dataset::correction(const Penalty& penalty, Index unit) const {
  if (!penalty.corrected) return {};
  const Index first = units.start(unit), size = units.rows_of(unit).size;
  const double rest = 1 - share_of(unit);
  const double mean = -shares.segment(first, size).dot(y.segment(first, size)) / rest;
  return {1 + penalty.l2 / rest, problem->centred ? mean : 0};
}

}  // namespace loofit
