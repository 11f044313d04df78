#pragma once

#include <memory>

#include "data/problem.hpp"

namespace loofit {

/// A block of the rows may be empty, or have no weight.
enum class Extent { all_rows, block };

/// Checks the shapes, y and the weights, and returns a weight for every row.
Vector checked_weights(const LinearData& data, const Table& x, Extent extent);

/// The checked input of a call, and what its targets, penalties and refits share: the moments of
/// tall data, or the columns of wide or very sparse data.
class Source {
 public:
  Source(const LinearData& data, bool fit_intercept, Workers& workers);
  /// One block of the rows behind `all`. `apart` must outlive it.
  Source(const LinearData& block, std::shared_ptr<const Moments> all, const RowsApart& apart,
         Workers& workers);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  /// `reweighted` may move weight among identical rows.
  [[nodiscard]] std::shared_ptr<const Problem> problem(Index target, const Vector& reweighted,
                                                       Workers& workers) const;
  /// The problem on the listed rows alone, standardized afresh.
  [[nodiscard]] std::shared_ptr<const Problem> problem_on(Index target, const WeightedRows& rows,
                                                          Workers& workers) const;
  /// The same without the listed rows, which is cheaper where moments can be subtracted.
  [[nodiscard]] std::shared_ptr<const Problem> problem_without(Index target, const Ids& rows,
                                                               const Vector& reweighted,
                                                               Workers& workers) const;

  /// Those of `rows` that hold a dominant cell; see dominance.hpp.
  [[nodiscard]] Ids dominant_among(const Ids& rows, Workers& workers) const;
  /// As in RowsApart::records.
  [[nodiscard]] std::vector<double> record_of(Index row) const;

  [[nodiscard]] bool has_moments() const { return moments_ != nullptr; }
  /// Whether all rows are at hand, short, and so many that their moments stand for them.
  [[nodiscard]] bool is_tall_and_thin() const {
    return has_moments() && apart_ == nullptr && x.has_short_rows() && x.rows() >= 100 * x.cols();
  }
  [[nodiscard]] MatrixView y_column(Index target) const {
    return {y.data + target * y.col_stride, y.rows, 1, y.row_stride, y.col_stride};
  }

  Table x;
  MatrixView y;
  Vector weights;
  double total_weight = 0;  ///< Of all blocks.

 private:
  /// The moments of all blocks without one dominant row of this one.
  [[nodiscard]] Moments moments_without_dominant(Index row, Workers& workers) const;

  bool centred_;
  const RowsApart* apart_ = nullptr;  // Null unless it is a block.
  std::shared_ptr<const Moments> moments_;
  std::unique_ptr<ColumnStore> store_;
  Scaling scaling_;  // With the store.
};

}  // namespace loofit
