#pragma once

#include <vector>

#include "loofit/common.hpp"

namespace loofit {

/// A smaller mean square, in variances of y, is rounding.
constexpr double kNoError = 1e-28;

/// Smooths log(error) over log(l1) as much as a Gaussian of standard deviation `smoothing` would.
/// It fits local parabolas, since an average would drag the minimum away from the steep side.
std::vector<double> smoothed(VectorView l1, VectorView error, double smoothing);

/// The first of the least errors, so that rounding cannot break a tie.
Index first_least(VectorView errors);

}  // namespace loofit
