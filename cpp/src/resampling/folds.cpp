#include "resampling/folds.hpp"

#include <unordered_map>

#include "support/random.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

constexpr Index kBlock = 16384;
/// Every fold lists every row.
constexpr Index kMostListedRows = 200'000'000;

}  // namespace

Grouping grouped_by(IdSpan labels, Workers& workers) {
  if (std::adjacent_find(labels.begin(), labels.end(), std::greater_equal<>()) == labels.end()) {
    return {id_range(0, labels.size), labels.size};
  }
  std::unordered_map<Index, Index> numbers;
  Grouping groups{Ids(labels.size)};
  for (Index row = 0; row < labels.size; ++row) {
    if (row % kBlock == 0) workers.checkpoint();
    groups.of_row[row] = numbers.try_emplace(labels[row], length(numbers)).first->second;
  }
  groups.count = length(numbers);
  return groups;
}

std::vector<Fold> random_folds(const Grouping& groups, Index count, std::uint64_t seed,
                               Workers& workers) {
  require(count >= 2, "cv cannot split rows into fewer than 2 folds, got ", count);
  count = std::min(count, groups.count);
  const Index rows = length(groups.of_row);
  require(count <= std::max<Index>(kMostListedRows / rows, 10), "cv asks for ", count,
          " folds, too many for this many rows: the limit is ",
          std::max<Index>(kMostListedRows / rows, 10));
  const Ids fold_of_group = dealt_at_random(groups.count, count, seed);
  std::vector<Fold> folds(count);
  workers.parallel_for(count, 20.0 * static_cast<double>(rows * count), [&](Index f) {
    Fold fold;
    fold.train.reserve(rows);
    for (Index i = 0; i < rows; ++i) {
      const Index group = groups.of_row[i];
      (group >= 0 && fold_of_group[group] == f ? fold.test : fold.train).push_back(i);
    }
    folds[f] = std::move(fold);
  });
  return folds;
}

}  // namespace loofit
