#include "support/curve.hpp"

#include <functional>

#include "support/validation.hpp"

namespace loofit {

Curve::Curve(const Curves& curves, Index i)
    : x(curves.x.data() + curves.offsets[i]),
      y(curves.y.data() + curves.offsets[i]),
      size(curves.offsets[i + 1] - curves.offsets[i]) {}

Index Curve::segment(double at) const { return std::upper_bound(x + 1, x + size - 1, at) - x - 1; }

double Curve::extended(double at) const {
  if (size == 1) return y[0];
  const Index s = segment(at);
  const double along = std::clamp((at - x[s]) / (x[s + 1] - x[s]), -1e100, 1e100);
  return y[s] + along * (y[s + 1] - y[s]);
}

double Curve::held(double at) const { return extended(std::clamp(at, x[0], x[size - 1])); }

double Curve::slope(double at) const {
  if (size == 1) return 0;
  const Index s = segment(at);
  return (y[s + 1] - y[s]) / (x[s + 1] - x[s]);
}

Index Curve::find(double at) const {
  const double* found = std::lower_bound(x, x + size, at);
  return found != x + size && *found == at ? found - x : -1;
}

void append_curve(Curves& curves, const std::vector<double>& x, const std::vector<double>& y) {
  curves.x.insert(curves.x.end(), x.begin(), x.end());
  curves.y.insert(curves.y.end(), y.begin(), y.end());
  curves.offsets.push_back(length(curves.x));
}

bool well_formed(const Curves& curves) {
  const std::vector<Index>& offsets = curves.offsets;
  if (offsets.empty() || offsets[0] != 0 || offsets.back() != length(curves.x) ||
      curves.x.size() != curves.y.size() || !are_finite(curves.x) || !are_finite(curves.y) ||
      std::adjacent_find(offsets.begin(), offsets.end(), std::greater_equal<>()) != offsets.end()) {
    return false;
  }
  for (Index c = 0; c + 1 < length(offsets); ++c) {
    const auto last = curves.x.begin() + offsets[c + 1];
    if (std::adjacent_find(curves.x.begin() + offsets[c], last, std::greater_equal<>()) != last)
      return false;
  }
  return true;
}

}  // namespace loofit
