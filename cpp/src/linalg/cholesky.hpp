#pragma once

#include <optional>

#include "linalg/matrix.hpp"
#include "support/workers.hpp"

namespace loofit {

/// Cholesky factor L of a positive definite matrix that changes, at O(k^2) a change.
class UpdatableCholesky {
 public:
  UpdatableCholesky() = default;

  /// Factorizes from the lower triangle, unless the matrix is numerically singular.
  static std::optional<UpdatableCholesky> of(In matrix, Workers& workers);
  /// The same after multiplying the diagonal by 1 + `ridge`, or by as much more as it takes, short
  /// of doubling it. For estimates and preconditioners, never for a solution.
  static std::optional<UpdatableCholesky> try_regularized(In matrix, double ridge,
                                                          Workers& workers);
  /// Gives up where that fails.
  static UpdatableCholesky regularized(In matrix, double ridge, Workers& workers);

  struct Appended {
    /// The new column t of L^-T: the inverse of the matrix has grown by t t'.
    Vector inverse_column;
    /// False if the column depends numerically on the others. Its pivot was then raised to the
    /// level of rounding, as if by a tiny ridge.
    bool independent;
  };

  /// Appends a column of about unit norm, given its products with the others and with itself.
  Appended append(Vector products, double squared_norm);
  void remove(Index position);

  /// Adds x x' to the matrix.
  void add_outer(Vector x);
  /// Subtracts x x'. Returns false, leaving no usable factor, if rounding made that indefinite.
  [[nodiscard]] bool try_subtract_outer(Vector x);

  void solve_lower(Out right_sides) const;
  void solve_upper(Vector& right_side) const;
  void solve(Vector& right_side) const;
  [[nodiscard]] Matrix lower_inverse(Workers& workers) const;

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] double pivot(Index position) const { return storage_(position, position); }

 private:
  [[nodiscard]] bool try_factorize(Workers& workers);

  Matrix storage_;  // Only the lower triangle of the leading size_ rows is in use.
  Index size_ = 0;
};

}  // namespace loofit
