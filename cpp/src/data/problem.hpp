// A least-squares problem in standard form. Z is X standardized, with each row multiplied by the
// square root of its share of the weight, and y likewise. So y and every column of Z have unit
// norm, or are zero, and no tolerance downstream depends on the units of the data.
#pragma once

#include <memory>
#include <optional>

#include "data/columns.hpp"

namespace loofit {

class Problem {
 public:
  /// For tall data: everything comes from the moments, which all targets and penalties share.
  Problem(std::shared_ptr<const Moments> moments, Index target);
  /// For wide or sparse data. `store` must outlive it, and `x_standard` be that of `weighted`.
  Problem(const ColumnStore& store, Scaling x_standard, MatrixView y, const WeightedRows& weighted,
          bool fit_intercept, Workers& workers);

  /// out = Z[:, left]' Z[:, right]
  void gram(IdSpan left, IdSpan right, Out out, Workers& workers) const;

  /// Sets row j of `out`, for at least every j in `wanted`, to z_j'(y - Z a) and z_j'Z d, where a
  /// and d are the columns of `motion` and belong to the `active` features.
  void correlate(IdSpan active, In motion, IdSpan wanted, Out out, Workers& workers) const;

  [[nodiscard]] Index size() const { return marginal.size(); }
  /// The unit of y, which is 1 for a constant.
  [[nodiscard]] double y_scale() const { return y_scaling.scale[0] > 0 ? y_scaling.scale[0] : 1; }

  Scaling x_scaling;
  Scaling y_scaling;
  bool centred;
  Index rows;                      ///< Of positive weight.
  Vector marginal;                 ///< Z'y, each column's correlation with y.
  std::optional<Columns> columns;  ///< Absent if only the moments are at hand.

 private:
  std::shared_ptr<const Moments> moments_;
};

}  // namespace loofit
