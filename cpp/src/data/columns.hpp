#pragma once

#include "data/column_store.hpp"

namespace loofit {

/// The columns Z and the response of a problem in standard form (see problem.hpp), for wide or
/// sparse data. Products are formed when needed, and centring is implicit.
class Columns {
 public:
  /// `store` must outlive them. The scalings must be those of the `weighted` rows.
  Columns(const ColumnStore& store, const Scaling& x_scaling, MatrixView y,
          const Scaling& y_scaling, const WeightedRows& weighted, bool fit_intercept);

  [[nodiscard]] Index size() const { return centre_.size(); }
  [[nodiscard]] Matrix dense(IdSpan features) const;
  /// Z[:, features] * weights, for weights of one or two columns.
  [[nodiscard]] Matrix combine(IdSpan features, In weights) const;
  /// Z[:, features]' * vectors
  [[nodiscard]] Matrix products(IdSpan features, In vectors, Workers& workers) const;
  /// out = Z[:, left]' Z[:, right]
  void gram(IdSpan left, IdSpan right, Out out, Workers& workers) const;

  Vector root_shares;  ///< For every row of X.
  Vector response;
  bool centred;

 private:
  const ColumnStore& store_;
  Vector centre_;  // Z = diag(root_shares) (store - 1 centre') diag(multiplier)
  Vector multiplier_;
};

}  // namespace loofit
