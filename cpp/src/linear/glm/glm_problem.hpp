// The rows and columns of a fit by descent, whatever its loss.
#pragma once

#include "data/moments.hpp"
#include "linear/descent/design.hpp"
#include "loofit/glm.hpp"
#include "resampling/units.hpp"

namespace loofit {

/// The same rows, as the squared-error code takes them.
inline LinearData as_linear(const GlmData& data) {
  return {data.x, MatrixView::column(data.y), data.sample_weight, data.groups};
}

struct GlmProblem {
  /// What `data` views must outlive it.
  GlmProblem(const GlmData& data, const ModelOptions& model, Workers& workers);
  GlmProblem(const GlmProblem&) = delete;
  GlmProblem& operator=(const GlmProblem&) = delete;

  bool centred;
  Table x;
  Vector weights;  ///< As given.
  WeightedRows rows;
  Vector shares;  ///< By row.
  Scaling scaling;
  Ids originals;  ///< Empty unless rows have copies, which then leave with them.
  Units units;
  Design<double> exact_design;
  Design<float> design;
};

/// The lower triangle of the weighted products of some standardized features and, last, a column of
/// ones.
Matrix weighted_products(const GlmProblem& problem, const Vector& weights, const Ids& features,
                         Workers& workers);

}  // namespace loofit
