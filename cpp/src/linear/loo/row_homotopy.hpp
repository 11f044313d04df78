#pragma once

#include "linear/model/tableau.hpp"

namespace loofit {

/// Follows an elastic net at fixed penalties while its response changes.
///
/// Leaving out a row is the same as giving it an unpenalized indicator column, and moving that
/// column's coefficient until the row's residual is zero. The Gram matrix does not change, so one
/// tableau serves every row, and a row of leverage 1 needs no special care.
class RowHomotopy {
 public:
  /// `values` holds the coefficient of each active feature of the tableau and the correlation of
  /// each other one, and `bounds` the largest correlation that leaves a feature at zero.
  RowHomotopy(const Tableau& tableau, Vector values, const Vector& bounds, bool positive);

  /// Goes back to the full fit. An auxiliary with an infinite bound never enters by itself.
  void reset(const Tableau::Auxiliaries& auxiliaries, IdSpan chosen, In products,
             const Vector& auxiliary_values, const Vector& auxiliary_bounds);

  /// Adds `amount` times an auxiliary to the fit.
  [[nodiscard]] bool add(Index variable, double amount);
  /// Lets an auxiliary take the coefficient that zeroes its correlation. Unless it is `last`, it
  /// keeps doing so. Both return false if the result is not unique or cannot be trusted.
  [[nodiscard]] bool release(Index variable, bool last);

  [[nodiscard]] bool is_active(Index variable) const { return pivots_.is_active(variable); }
  /// The coefficient of an active or released variable, or the correlation of another.
  [[nodiscard]] double value(Index variable) const { return values_[variable]; }

 private:
  [[nodiscard]] std::optional<double> drive(Index variable, std::optional<double> amount);
  void set_limits(Index variable, double sign);

  Pivots pivots_;
  Vector start_values_, start_lower_, start_upper_;
  bool positive_;
  double tolerance_;
  Vector values_, bounds_, lower_, upper_;
};

}  // namespace loofit
