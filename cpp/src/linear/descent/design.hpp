#pragma once

#include <memory>

#include "data/table.hpp"
#include "simd/descent_loops.hpp"

namespace loofit {

/// Some standardized columns of X in the precision T, for coordinate descent. A sparse one keeps
/// its zeros, and so is only scaled; the solver's intercept makes up for that.
template <class T>
class Design {
 public:
  /// `x` must outlive it. Rows whose entry of `weights` is 0 are read as zeros.
  Design(const Table& x, const Scaling& scaling, Ids features, const Vector& weights,
         Workers& workers);

  /// The same in lower precision.
  template <class Wider>
  Design(const Design<Wider>& from, Workers& workers);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index size() const { return length(features_); }
  [[nodiscard]] double entries() const { return static_cast<double>(offsets_.back()); }
  /// The feature at each position. Dense columns come first.
  [[nodiscard]] const Ids& features() const { return features_; }
  /// The mean that the column at a position has kept, which is 0 unless it is sparse.
  [[nodiscard]] double mean(Index at) const { return at < dense_ ? 0 : means_[at - dense_]; }
  /// Whether T holds every value, and its square, with room to spare.
  [[nodiscard]] bool fits() const { return fits_; }

  /// Columns as the hot loops take them.
  struct List {
    [[nodiscard]] simd::ColumnList<T> view() const {
      return {columns.data(), dense, length(columns)};
    }

    std::vector<simd::Column<T>> columns;
    Ids positions;  ///< -1 for the columns of zeros that fill the last dense block.
    Index dense = 0;
  };
  /// `positions` ascend.
  [[nodiscard]] List list(IdSpan positions) const;

 private:
  template <class>
  friend class Design;

  const Table& x_;
  Index rows_;
  Ids features_;
  Index dense_;
  Ids offsets_ = {0};
  std::unique_ptr<T[]> values_;  // An array, since clearing it would cost a pass.
  std::vector<T> zeros_;
  std::vector<double> means_;
  bool fits_ = true;
};

}  // namespace loofit
