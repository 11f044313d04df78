// The stages of a fitted model at given coordinates, in double precision.
#pragma once

#include <vector>

#include "ensemble/points.hpp"
#include "loofit/kernel.hpp"

namespace loofit::ensemble {

/// Throws std::invalid_argument unless the model is safe to evaluate.
void check_model(const KernelModel& model);

inline Index stage_count(const KernelModel& model) { return length(model.stage_spans) / 2; }

/// For each feature of X, whether it is categorical.
std::vector<bool> categorical_flags(const KernelModel& model);

enum class Wanted { sum, sum_by_stage, gradient, mass };

/// In units of `y_scale`.
struct Evaluation {
  std::vector<double> sums;    ///< One per query; stages x queries for `sum_by_stage`.
  std::vector<double> masses;  ///< The last stage's sum of weights.
  std::vector<double> slopes;  ///< For `gradient`: queries x the model's features, by coordinate.
};

/// `queries` has a coordinate for each of the model's features. With `mass`, sums are not formed.
Evaluation evaluate(const KernelModel& model, Points queries, Wanted wanted, Workers& workers);

}  // namespace loofit::ensemble
