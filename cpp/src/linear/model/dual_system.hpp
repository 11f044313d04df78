#pragma once

#include "linalg/cholesky.hpp"
#include "linear/model/penalty.hpp"

namespace loofit {

/// Where a problem can be solved in the dual form.
struct DualForm {
  const Columns* columns;
  /// With more active features than this, that is both cheaper and safe.
  Index size;
};

std::optional<DualForm> dual_form_of(const Problem& problem, const Penalty& penalty);

/// The rows x rows form of a ridge system, for when the features outnumber the rows.
///
/// With D the ridge of the penalized features P, it holds K = I + Z_P D^-1 Z_P'. The intercept and
/// the unpenalized features are the columns of C, and act as constraints.
class DualSystem {
 public:
  /// Features whose ridge is 0 are unpenalized, and must be independent.
  DualSystem(const Columns& columns, const Vector& ridge, IdSpan features, Workers& workers);

  /// Changes the penalized features: by rank-one updates if few, else by factorizing again.
  void change(IdSpan added, IdSpan removed, Workers& workers);

  struct Solution {
    Vector x;
    Vector unpenalized;  ///< The part of u for the unpenalized features, in their order.
  };

  /// Solves K x + C u = right_side with C'x = 0, or = `targets` for the unpenalized features.
  [[nodiscard]] Solution solve(Vector right_side, const Vector& targets = {}) const;

  /// A square T such that T'T maps a right side to x: the identity minus the hat matrix.
  [[nodiscard]] Matrix residual_root(Workers& workers) const;

  [[nodiscard]] const Columns& columns() const { return *columns_; }
  [[nodiscard]] const Ids& unpenalized() const { return unpenalized_; }

 private:
  [[nodiscard]] Matrix scaled_columns(IdSpan features) const;
  void accumulate(IdSpan features, double sign, Workers& workers);
  void factorize(Workers& workers);
  void whiten_constraints();

  const Columns* columns_;
  const Vector* ridge_;
  Ids unpenalized_;
  Matrix kernel_;  // The lower triangle of K.
  UpdatableCholesky factor_;
  Matrix constraints_;
  Matrix basis_;  // L^-1 C = basis_ * triangle_, with orthonormal basis_.
  Matrix triangle_;
};

}  // namespace loofit
