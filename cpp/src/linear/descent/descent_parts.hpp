// What the files that define Descent share.
#pragma once

#include "linear/descent/descent.hpp"

/// Calls a macro with each precision and number of lanes that descent is compiled for.
#define LOOFIT_FOR_LANES(CALL) CALL(float, 16) CALL(float, 4) CALL(double, 1)

namespace loofit {

/// No gradient comes near it, and products with it stay finite.
constexpr double kLargestPenalty = 1e18;

template <class T, int L>
const simd::DescentLoopsOf<T>& loops() {
  if constexpr (L == 1) {
    return simd::descent_loops().one_lane;
  } else {
    return L == 4 ? simd::descent_loops().four_lanes : simd::descent_loops().sixteen_lanes;
  }
}

template <class T>
T limited(double factor) {
  return static_cast<T>(std::clamp(factor, -kLargestPenalty, kLargestPenalty));
}

}  // namespace loofit
