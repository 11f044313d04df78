#pragma once

#include <optional>

#include "linear/lars/change_log.hpp"
#include "linear/model/dual_system.hpp"
#include "linear/model/penalty.hpp"

namespace loofit {

/// The matrix H = Z_A'Z_A + diag(ridge) of the active features A, factorized.
class ActiveSystem {
 public:
  /// Without a `log`, which needs the primal factor, a large active set moves to the dual form.
  ActiveSystem(const Problem& problem, const Penalty& penalty, ChangeLog* log);

  /// Appends a feature and returns its column of the new inverse of H. `sign` is that of its
  /// coefficient.
  Vector add(Index feature, double sign, Workers& workers);
  /// Appends a feature whose coefficient may take either sign, unless it depends on the others.
  [[nodiscard]] bool try_add_free(Index feature, Workers& workers);
  /// Removes a feature and returns its column of the old inverse.
  Vector remove(Index position, Workers& workers);
  void solve(Vector& right_side, Workers& workers) const;

  /// Factorizes afresh, unless too few changes have passed to pay for it.
  void refresh(Workers& workers);

  [[nodiscard]] const Ids& features() const { return features_; }
  [[nodiscard]] double sign(Index position) const { return signs_[position]; }

 private:
  UpdatableCholesky::Appended append_primal(Index feature, double sign, Workers& workers);
  [[nodiscard]] Vector inverse_column(Index position, Workers& workers) const;
  void record(const Vector& t, double sign);

  const Problem* problem_;
  const Penalty* penalty_;
  ChangeLog* log_;
  std::optional<DualForm> dual_form_;
  Ids features_;
  std::vector<double> signs_;
  UpdatableCholesky primal_;
  std::optional<DualSystem> dual_;
  Index changes_ = 0;
  bool restarted_ = false;
};

}  // namespace loofit
