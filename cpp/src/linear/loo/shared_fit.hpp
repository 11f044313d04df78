#pragma once

#include <memory>

#include "linear/loo/engine.hpp"
#include "linear/model/tableau.hpp"

namespace loofit {

/// The full fit, as the exact refits of all units start from it.
///
/// On wide data the tableau holds only the features near their bounds. The others are "far", and
/// each refit must be checked against them.
struct SharedFit {
  SharedFit(const FitPoint& point, Index unit_count, Workers& workers);

  /// False if the active features are too nearly dependent to be swept.
  [[nodiscard]] bool is_usable() const { return tableau && (unpenalized || !fit.relax); }

  [[nodiscard]] double bound(Index j) const { return fit.l * fit.penalty.lasso[j]; }
  [[nodiscard]] double margin(Index j) const {
    return bound(j) - fit.penalty.push(correlations[j]);
  }

  /// The far features that could reach their bounds if the residual moved by `reach`.
  [[nodiscard]] IdSpan far_within(double reach) const;
  /// The same for sparse data, if the residual also fell by `drops` on `rows`, where each drop is
  /// multiplied by the root of the row's share. `scratch` has a zero for every feature.
  [[nodiscard]] Ids far_within(double reach, IdSpan rows, VectorView drops, Vector& scratch) const;

  const FitPoint& fit;
  const Problem& problem;
  Solution solution;
  Vector correlations;
  Ids features;                          ///< Of the tableaux.
  Ids far;                               ///< Nearest first.
  const Columns* far_columns = nullptr;  ///< To check them by. Null if there are none.
  Vector values;
  std::unique_ptr<Tableau> tableau;
  std::unique_ptr<Tableau> unpenalized;  ///< For relax.
  Vector residual;                       ///< With far features.
  Vector zero_row;                       ///< For sparse data: zeros, standardized as `features`,
  Tableau::Auxiliaries swept_zero_row;

 private:
  void make_tableau(Index unit_count, Workers& workers);
  void choose_features(Index unit_count);

  Matrix far_room_;  // By feature: its inverse scale, and its margin if far (else infinity).
  Ids off_centre_;   // Far features whose mean exceeds their scale.
};

}  // namespace loofit
