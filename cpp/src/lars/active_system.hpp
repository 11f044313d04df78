#pragma once

#include <optional>

#include "lars/change_log.hpp"
#include "lars/penalty.hpp"
#include "linalg/dual_system.hpp"

namespace loofit {

/// The matrix H = Z_A'Z_A + diag(ridge) of the active features A, factorized.
class ActiveSystem {
 public:
  /// Without a `log`, which needs the primal factor, a large active set moves to the dual form.
  ActiveSystem(const Problem& problem, const Penalty& penalty, ChangeLog* log, Workers& workers);

  /// Appends a feature and returns its column of the new inverse of H. `sign` is 0 for a
  /// coefficient that may take either sign. With `if_independent`, a feature that depends on the
  /// others is refused, and the result is empty.
  Vector add(Index feature, double sign, bool if_independent = false);
  /// Removes a feature and returns its column of the old inverse.
  Vector remove(Index position);
  void solve(Vector& right_side) const;

  /// Factorizes afresh, unless too few changes have passed to pay for it.
  void refresh();

  [[nodiscard]] const Ids& features() const { return features_; }
  [[nodiscard]] double sign(Index position) const { return signs_[position]; }

 private:
  [[nodiscard]] Vector inverse_column(Index position) const;
  void record(const Vector& t, double sign);

  const Problem* problem_;
  const Penalty* penalty_;
  ChangeLog* log_;
  Workers* workers_;
  Ids features_;
  std::vector<double> signs_;
  UpdatableCholesky primal_;
  std::optional<DualSystem> dual_;
  Index changes_ = 0;
  bool restarted_ = false;
};

}  // namespace loofit
