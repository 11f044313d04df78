#include "resampling/copies.hpp"

#include <algorithm>

namespace loofit {
namespace {

// With fewer distinct rows, each is too large a part of the data to be left out.
constexpr Index kFewestDistinct = 8;

/// Sets first[row] to the first of `rows` that is equal to it, and counts the distinct ones.
template <class Hash, class Equal>
Index match(const Ids& rows, const Hash& hash, const Equal& equal, Ids& first, Workers& workers) {
  std::size_t size = 16;
  while (size < 2 * rows.size()) size *= 2;
  std::vector<std::int32_t> table(size, -1);
  Index distinct = 0;
  for (const Index row : rows) {
    if (row % 4096 == 0) workers.checkpoint();
    std::size_t slot = hash(row) & (size - 1);
    while (table[slot] >= 0 && !equal(table[slot], row)) slot = (slot + 1) & (size - 1);
    if (table[slot] < 0) {
      table[slot] = static_cast<std::int32_t>(row);
      ++distinct;
    }
    first[row] = table[slot];
  }
  return distinct;
}

/// Whether a row would seldom have a twin among the others, were the columns independent.
/// Labels repeat by design, however many they are, and so may whole numbers beside a discrete y.
bool twins_are_unlikely(const Table& x, const Ids& distinct_rows, IdSpan categorical,
                        bool y_is_discrete) {
  const Index size = std::min<Index>(length(distinct_rows), 64);
  Matrix sample(size, x.cols());
  for (Index i = 0; i < size; ++i) {
    sample.row(i) = x.row(distinct_rows[i * length(distinct_rows) / size]);
  }
  auto twins = static_cast<double>(distinct_rows.size());
  for (Index j = 0; j < x.cols() && twins >= 0.5; ++j) {
    const auto column = sample.col(j).array();
    Index equal = 0;
    for (Index i = 0; i < size; ++i) equal += (column == column[i]).count() - 1;
    const bool by_design =
        std::find(categorical.begin(), categorical.end(), j) != categorical.end() ||
        (y_is_discrete && (column == column.round()).all());
    twins *= std::max(static_cast<double>(equal) / static_cast<double>(size * (size - 1)),
                      by_design ? 1 / static_cast<double>(distinct_rows.size()) : 0);
  }
  return twins < 0.5;
}

}  // namespace

Ids find_originals(const Table& x, MatrixView y, const Vector& weights, IdSpan categorical,
                   Workers& workers) {
  Ids rows, first = id_range(0, x.rows());
  std::copy_if(first.begin(), first.end(), std::back_inserter(rows),
               [&](Index row) { return weights[row] > 0; });
  const auto hash_y = [&](Index row) { return hash_entry(0, y(row, 0)); };
  const auto same_y = [&](Index a, Index b) { return y(a, 0) == y(b, 0); };
  const Index distinct_y = match(rows, hash_y, same_y, first, workers);
  if (distinct_y == length(rows)) return {};

  constexpr Index kBlock = 256;
  std::vector<std::uint64_t> hashes(x.rows());
  workers.parallel_for(block_count(length(rows), kBlock), flops(x.rows(), x.cols(), 20),
                       [&](Index i) {
                         for (const Index row : slice(rows, i * kBlock, kBlock))
                           hashes[row] = x.hash_row(row);
                       });
  const auto hash_x = [&](Index row) { return hashes[row]; };
  const auto same_x = [&](Index a, Index b) {
    return hashes[a] == hashes[b] && x.rows_equal(a, b);
  };
  const Index distinct_x = match(rows, hash_x, same_x, first, workers);
  if (distinct_x == length(rows)) return {};

  const Index distinct = match(
      rows, [&](Index row) { return hash_x(row) + 3 * hash_y(row); },
      [&](Index a, Index b) { return same_y(a, b) && same_x(a, b); }, first, workers);
  if (distinct == length(rows) || distinct < kFewestDistinct) return {};
  rows.erase(std::remove_if(rows.begin(), rows.end(), [&](Index row) { return first[row] != row; }),
             rows.end());
  const bool x_repeats_alone = 10 * distinct > 11 * distinct_x;
  const bool y_is_discrete = 100 * distinct_y < 97 * distinct;
  const bool copies =
      x_repeats_alone ? !y_is_discrete : twins_are_unlikely(x, rows, categorical, y_is_discrete);
  return copies ? first : Ids();
}

}  // namespace loofit
