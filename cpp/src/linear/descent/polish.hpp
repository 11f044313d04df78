#pragma once

#include <optional>

#include "linear/model/dataset.hpp"

namespace loofit {

/// The standardized response of each row of X, or 0 where `weights` is.
Vector response_by_row(const Dataset& data, const Vector& weights);

/// The solution at l, from a rough one. It meets the optimality conditions of all features to well
/// within a millionth of l. Absent if descent cannot get there, as on nearly collinear columns.
std::optional<Solution> polished(const Dataset& data, const Penalty& penalty, double l,
                                 Solution rough, Workers& workers);

}  // namespace loofit
