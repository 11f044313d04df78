// Weighted column statistics and correlations, of all rows or some.
#pragma once

#include "data/table.hpp"
#include "loofit/blockwise.hpp"
#include "support/workers.hpp"

namespace loofit {

/// A weight this far below the largest counts as zero, before its share can underflow.
constexpr double kLeastShare = 1e-100;

/// The rows of positive weight.
struct WeightedRows {
  /// `weights` has an entry for every row of the table, and `rows` may repeat.
  WeightedRows(const Vector& weights, const Ids& rows);
  explicit WeightedRows(const Vector& weights);

  /// The shares of all `table_rows` rows, zeros included.
  [[nodiscard]] Vector spread(Index table_rows) const;

  Ids ids;
  Vector shares;  ///< Sum to 1.
  double total = 0;
};

/// Rejects values that are not finite, among these rows.
Scaling scaling_of(const Table& table, const WeightedRows& rows, bool centred, Workers& workers);

Moments moments_of(const Table& x, const Table& y, const WeightedRows& rows, bool centred,
                   Workers& workers);

/// The moments of both sets of rows (sign 1), or of `first` without `second` (sign -1).
Moments pooled(const Moments& first, const Moments& second, double sign);

/// The scaling of `size` columns from `first`, where targets follow the features.
Scaling scaling_in(const Moments& moments, Index first, Index size);

inline Eigen::Map<const Matrix> correlations_in(const Moments& moments) {
  return {moments.correlations.data(), moments.n_features + moments.n_targets, moments.n_features};
}

}  // namespace loofit
