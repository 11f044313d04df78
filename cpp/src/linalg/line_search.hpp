#pragma once

#include <cmath>

namespace loofit {

/// Roughly minimizes a convex function on [0, longest], given its derivative.
template <class Slope>
double line_search(const Slope& slope, double longest) {
  double low = 0, high = longest, at_low = slope(low), at_high = slope(high);
  const double enough = 0.02 * std::abs(at_low);
  if (at_high <= enough || at_low >= 0) return longest;
  double t = longest;
  for (int step = 0; step < 60; ++step) {
    // Every third step bisects, since the secant alone can stall at one end.
    t = step % 3 == 2 ? (low + high) / 2 : low - at_low * (high - low) / (at_high - at_low);
    const double at_t = slope(t);
    if (std::abs(at_t) <= enough) break;
    (at_t < 0 ? low : high) = t;
    (at_t < 0 ? at_low : at_high) = at_t;
  }
  return t;
}

}  // namespace loofit
