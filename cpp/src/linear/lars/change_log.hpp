#pragma once

#include "linalg/matrix.hpp"

namespace loofit {

/// How the inverse M of the active system changed along a path. Each entry or drop adds or
/// subtracts t t', where t comes from the path's Cholesky factor, so a row's leverage z'M z and
/// its fitted value follow from its projections z't. Any block of rows can replay the log.
struct ChangeLog {
  struct Change {
    Vector weights;  ///< t, over the first entries of `features`.
    double sign;
    double fit;        ///< t'Z'y
    double shrinkage;  ///< t' times the signed lasso weights.
    bool restarts;     ///< M was set to zero just before.
  };

  explicit ChangeLog(Index n_features) : slots(n_features, -1) {}

  /// t laid out over `features`, which grows as needed.
  Vector spread(const Ids& active, const Vector& t) {
    for (const Index j : active) {
      if (slots[j] >= 0) continue;
      slots[j] = length(features);
      features.push_back(j);
    }
    Vector weights = Vector::Zero(length(features));
    for (Index i = 0; i < t.size(); ++i) weights[slots[active[i]]] = t[i];
    return weights;
  }

  std::vector<Change> changes;
  Ids features;  ///< In order of first entry.
  Ids slots;
};

}  // namespace loofit
