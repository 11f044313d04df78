#pragma once

#include "linalg/cholesky.hpp"
#include "linear/glm/glm_solver.hpp"

namespace loofit {

/// A score test of whether the fit without a penalty would beat one on the path, as it does where
/// the signal lies in the difference of nearly equal columns. It needs many more rows than
/// features.
class FarLook {
 public:
  FarLook(const GlmSolver& solver, Workers& workers);

  /// `size` is the number of coefficients behind these predictors.
  [[nodiscard]] bool promises_more(const Matrix& predictors, Index size) const;

 private:
  const GlmSolver& solver_;
  Design<double>::List columns_;
  Ids places_;  // Of the features in `columns_`.
  std::optional<UpdatableCholesky> gram_;
};

}  // namespace loofit
