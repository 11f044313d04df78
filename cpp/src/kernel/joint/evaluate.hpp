// The stages of a joint component at given coordinates, in double precision.
#pragma once

#include <vector>

#include "kernel/data/points.hpp"
#include "loofit/kernel.hpp"

namespace loofit::kernel {

inline Index stage_count(const JointComponent& joint) { return length(joint.stage_spans) / 2; }

enum class Wanted { sum, sum_by_stage, gradient, mass, sum_and_mass };

/// In units of `y_scale`.
struct Evaluation {
  std::vector<double> sums;    ///< One per query; stages x queries for `sum_by_stage`.
  std::vector<double> masses;  ///< The last stage's sum of weights.
  std::vector<double>
      slopes;  ///< For `gradient`: queries x the component's features, by coordinate.
};

/// `queries` and `categorical` have an entry for each of the component's features, and `scales`
/// stand in for its own. With `mass`, sums are not formed.
Evaluation evaluate(const JointComponent& joint, const std::vector<double>& scales,
                    const std::vector<bool>& categorical, Points queries, Wanted wanted,
                    Workers& workers);

}  // namespace loofit::kernel
