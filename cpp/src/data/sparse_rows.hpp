// Standardized rows of a sparse table, without their zeros.
#pragma once

#include "data/table.hpp"

namespace loofit {

/// Reads a fixed choice of a sparse table's columns. A row is `baseline()` plus its entries.
class SparseRows {
 public:
  struct Entry {
    Index slot;  ///< Among the chosen columns.
    double value;
  };
  using Entries = std::vector<Entry>;

  /// `table` and `scaling` must outlive it.
  SparseRows(const Table& table, const Scaling& scaling, IdSpan columns);

  /// Zeros, standardized. An off-centre column has 0 here, and an entry in every row instead.
  [[nodiscard]] const Vector& baseline() const { return baseline_; }

  void read(Index row, Entries& entries) const {
    entries = off_centre_zeros_;
    const auto [ids, values, size] = rows_.line(row);
    for (Index at = 0; at < size; ++at) {
      const Column& column = columns_[ids[at]];
      if (column.slot < 0) continue;
      if (column.place < 0) {
        entries.push_back({column.slot, values[at] * column.inverse});
      } else {
        entries[column.place].value = scaling_.standardize(ids[at], values[at]);
      }
    }
  }

 private:
  struct Column {
    double inverse = 0;
    std::int32_t slot = -1;
    std::int32_t place = -1;  ///< Among the off-centre columns.
  };

  const Compressed& rows_;
  const Scaling& scaling_;
  std::vector<Column> columns_;  // Of the whole table.
  Entries off_centre_zeros_;
  Vector baseline_;
};

}  // namespace loofit
