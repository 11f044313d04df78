#pragma once

#include <functional>
#include <vector>

namespace loofit {

/// Returns the value at a point, and writes the gradient there.
using Objective = std::function<double(const std::vector<double>&, std::vector<double>&)>;

/// Moves `point` to a local minimum by BFGS, at most 1 at a time along any axis, and returns the
/// value there. It stops once steps gain less than `tolerance`.
double minimize(const Objective& objective, std::vector<double>& point, double tolerance);

}  // namespace loofit
