// A least-squares problem in standard form. Z is X standardized, with each row multiplied by the
// square root of its share of the weight, and y likewise. So y and every column of Z have unit
// norm, or are zero, and no tolerance downstream depends on the units of the data.
#pragma once

#include <memory>

#include "linalg/column_store.hpp"

namespace loofit {

class ColumnProblem;

class Problem {
 public:
  virtual ~Problem() = default;

  /// out = Z[:, left]' Z[:, right]
  virtual void gram(IdSpan left, IdSpan right, Out out, Workers& workers) const = 0;

  /// Sets row j of `out`, for at least every j in `wanted`, to z_j'(y - Z a) and z_j'Z d, where a
  /// and d are the columns of `motion` and belong to the `active` features.
  virtual void correlate(IdSpan active, In motion, IdSpan wanted, Out out,
                         Workers& workers) const = 0;

  /// Null if only the Gram matrix is at hand.
  [[nodiscard]] virtual const ColumnProblem* by_columns() const { return nullptr; }

  [[nodiscard]] Index size() const { return pull.size(); }
  /// The unit of y, which is 1 for a constant.
  [[nodiscard]] double y_scale() const { return y_scaling.scale[0] > 0 ? y_scaling.scale[0] : 1; }

  Scaling x_scaling;
  Scaling y_scaling;
  bool centred = true;
  Index rows = 0;  ///< Of positive weight.
  Vector pull;     ///< Z'y
};

/// For tall data: everything comes from the moments, which all targets and penalties share.
class GramProblem : public Problem {
 public:
  GramProblem(std::shared_ptr<const Moments> moments, Index target);

  void gram(IdSpan left, IdSpan right, Out out, Workers& workers) const override;
  void correlate(IdSpan active, In motion, IdSpan wanted, Out out, Workers& workers) const override;

 private:
  std::shared_ptr<const Moments> moments_;
};

/// For wide or sparse data: products are formed when needed, and centring is implicit.
class ColumnProblem : public Problem {
 public:
  /// `store` must outlive the problem. `x_standard` must be that of `weighted`.
  ColumnProblem(const ColumnStore& store, Scaling x_standard, MatrixView y,
                const WeightedRows& weighted, bool fit_intercept, Workers& workers);

  void gram(IdSpan left, IdSpan right, Out out, Workers& workers) const override;
  void correlate(IdSpan active, In motion, IdSpan wanted, Out out, Workers& workers) const override;
  [[nodiscard]] const ColumnProblem* by_columns() const override { return this; }

  [[nodiscard]] Matrix columns(IdSpan features) const;
  /// Z[:, features] * weights, for weights of one or two columns.
  [[nodiscard]] Matrix combine(IdSpan features, In weights) const;
  /// Z[:, features]' * vectors
  [[nodiscard]] Matrix products(IdSpan features, In vectors, Workers& workers) const;

  Vector root_shares;  ///< For every row of X.
  Vector response;

 private:
  const ColumnStore& store_;
  Vector centre_;  // Z = diag(root_shares) (store - 1 centre') diag(gain)
  Vector gain_;
};

}  // namespace loofit
