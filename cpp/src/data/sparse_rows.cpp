#include "data/sparse_rows.hpp"

namespace loofit {

SparseRows::SparseRows(const Table& table, const Scaling& scaling, IdSpan columns)
    : rows_(table.by_rows()),
      scaling_(scaling),
      columns_(table.cols()),
      baseline_(Vector::Zero(columns.size)) {
  for (Index slot = 0; slot < columns.size; ++slot) {
    const Index j = columns[slot];
    columns_[j] = {scaling.inverse(j), static_cast<std::int32_t>(slot)};
    if (scaling.is_off_centre(j)) {
      columns_[j].place = static_cast<std::int32_t>(off_centre_zeros_.size());
      off_centre_zeros_.push_back({slot, scaling.standardize(j, 0)});
    } else {
      baseline_[slot] = scaling.standardize(j, 0);
    }
  }
}

}  // namespace loofit
