#include "ensemble/folds.hpp"

#include <cstring>

namespace loofit::ensemble {
namespace {

constexpr Index kBlock = 16384;
/// Values are dealt into this many tables, small enough for the cache and filled in parallel.
constexpr Index kValuesPerTable = 32768;
/// Rows repeated more often than this on average are a design with replicates, not copies.
constexpr Index kMostCopies = 10;
constexpr Index kFewestOriginals = 10;

std::uint64_t hash_with(std::uint64_t state, double value) {
  value += 0.0;  // Turns -0 into 0.
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return scramble(state ^ bits);
}

/// Numbers the distinct hashes in order of first appearance.
Units number_distinct(const std::vector<std::uint64_t>& hashes, Workers& workers) {
  const Index count = length(hashes);
  Index tables = 1;
  while (tables * kValuesPerTable < count) tables *= 2;
  std::vector<std::vector<std::pair<std::uint64_t, Index>>> dealt(tables);
  for (auto& table : dealt) table.reserve(count / tables + count / tables / 8);
  for (Index i = 0; i < count; ++i) {
    if (i % kBlock == 0) workers.checkpoint();
    dealt[(hashes[i] >> 40U) & static_cast<std::uint64_t>(tables - 1)].emplace_back(hashes[i], i);
  }
  Units units{first_indices(count), 0};
  workers.parallel_for(tables, 100.0 * static_cast<double>(count), [&](Index t) {
    const auto& entries = dealt[t];
    std::size_t slots = 2;
    while (slots < 3 * entries.size()) slots *= 2;
    std::vector<std::int32_t> table(slots, -1);
    for (std::int32_t e = 0; e < length(entries); ++e) {
      std::size_t at = entries[e].first & (slots - 1);
      while (table[at] >= 0 && entries[table[at]].first != entries[e].first) {
        at = (at + 1) & (slots - 1);
      }
      if (table[at] < 0) {
        table[at] = e;
      } else {
        units.of_row[entries[e].second] = entries[table[at]].second;
      }
    }
  });
  for (Index i = 0; i < count; ++i) {
    units.of_row[i] = units.of_row[i] == i ? units.count++ : units.of_row[units.of_row[i]];
  }
  return units;
}

Units distinct_rows(const Rows& rows, bool by_x, bool by_y, Workers& workers) {
  std::vector<std::uint64_t> hashes(rows.training());
  const Index features = by_x ? rows.features() : 0;
  for_blocks(workers, rows.training(), block_count(kBlock, features + 1),
             20.0 * static_cast<double>(features + 1), [&](Index begin, Index end) {
               for (Index i = begin; i < end; ++i) {
                 std::uint64_t state = hash_with(0, by_y ? rows.y[i] : 0);
                 for (Index j = 0; j < features; ++j) state = hash_with(state, rows.x(i, j));
                 hashes[i] = state;
               }
             });
  return number_distinct(hashes, workers);
}

}  // namespace

Units held_out_units(const Rows& rows, Workers& workers) {
  if (!rows.groups.empty()) {
    return {rows.groups, *std::max_element(rows.groups.begin(), rows.groups.end()) + 1};
  }
  Units copies = distinct_rows(rows, true, true, workers);
  if (copies.count == rows.training()) return copies;
  // Where X and y both take few values, independent rows coincide by chance, and holding them out
  // together would hide a value of y from the very place where it occurs. So equal rows count as
  // copies only if X alone, or y alone, nearly tells the distinct rows apart.
  const auto identifies = [&](bool by_x) {
    return 10 * distinct_rows(rows, by_x, !by_x, workers).count >= 9 * copies.count;
  };
  if (copies.count >= kFewestOriginals && copies.count * kMostCopies >= rows.training() &&
      (identifies(true) || identifies(false))) {
    return copies;
  }
  return {first_indices(rows.training()), rows.training()};
}

std::vector<Fold> random_folds(const Units& units, Index count, std::uint64_t seed,
                               Workers& workers) {
  count = std::min(count, units.count);
  std::vector<std::int32_t> fold_of_unit(units.count);
  const std::uint64_t stream = scramble(seed);
  for (Index u = 0; u < units.count; ++u) {
    if (u % kBlock == 0) workers.checkpoint();
    fold_of_unit[u] = static_cast<std::int32_t>(u % count);
    std::swap(fold_of_unit[u], fold_of_unit[random_below(u + 1, stream + u)]);
  }
  const Index rows = length(units.of_row);
  std::vector<Fold> folds(count);
  workers.parallel_for(count, 20.0 * static_cast<double>(rows * count), [&](Index f) {
    Fold fold;
    fold.train.reserve(rows);
    for (Index i = 0; i < rows; ++i) {
      (fold_of_unit[units.of_row[i]] == f ? fold.test : fold.train).push_back(i);
    }
    folds[f] = std::move(fold);
  });
  return folds;
}

}  // namespace loofit::ensemble
