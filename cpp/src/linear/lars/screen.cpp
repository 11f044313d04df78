#include "linear/lars/screen.hpp"

#include <algorithm>
#include <utility>

namespace loofit {
namespace {

constexpr Index kAlwaysNear = 32;

/// The features with the `size` smallest keys.
Ids smallest(std::vector<std::pair<double, Index>> keyed, Index size) {
  if (size < length(keyed)) {
    std::nth_element(keyed.begin(), keyed.begin() + size, keyed.end());
    keyed.resize(size);
  }
  Ids features;
  features.reserve(keyed.size());
  for (const auto& entry : keyed) features.push_back(entry.second);
  return features;
}

void unite(Ids& features, const Ids& more) {
  features.insert(features.end(), more.begin(), more.end());
  std::sort(features.begin(), features.end());
  features.erase(std::unique(features.begin(), features.end()), features.end());
}

}  // namespace

Screen::Screen(const Columns& columns, const Penalty& penalty, Vector correlations)
    : columns_(columns),
      penalty_(penalty),
      all_features_(id_range(0, columns.size())),
      correlations_(std::move(correlations)) {}

Vector Screen::residual(const Homotopy& at) const {
  return columns_.response - columns_.combine(at.active(), at.coef());
}

Ids Screen::near_features(const Homotopy& at) const {
  std::vector<std::pair<double, Index>> keyed;
  keyed.reserve(penalty_.allowed.size());
  Index near = 0;
  for (const Index j : penalty_.allowed) {
    if (penalty_.lasso[j] == 0) continue;
    const double share = penalty_.push(correlations_[j]) / (at.l() * penalty_.lasso[j]);
    keyed.emplace_back(-share, j);
    near += static_cast<Index>(share >= kNear);
  }
  Ids features = smallest(std::move(keyed), near + kAlwaysNear);
  features.insert(features.end(), penalty_.unpenalized.begin(), penalty_.unpenalized.end());
  unite(features, at.active());
  return features;
}

// The residual stays close to the chord between the ends of the stretch, where all correlations
// are known. Only features that come within that distance of their bounds are checked knot by knot.
bool Screen::verify(Ids& working, const double* l, const std::vector<Vector>& residuals,
                    double noise, Workers& workers) {
  Vector last_correlations = columns_.products(all_features_, residuals.back(), workers);
  const Index knots = length(residuals);
  Matrix reached(residuals[0].size(), knots - 1);
  double distance = 0;
  for (Index k = 1; k < knots; ++k) {
    const double t = (l[0] - l[k]) / (l[0] - l[knots - 1]);
    distance =
        std::max(distance, (residuals[k] - (1 - t) * residuals[0] - t * residuals.back()).norm());
    reached.col(k - 1) = residuals[k];
  }

  const auto margin = [&](Index j, double correlation, double at) {
    return at * penalty_.lasso[j] + noise - penalty_.push(correlation);
  };
  Ids suspects;
  for (const Index j : penalty_.allowed) {
    const double least =
        std::min(margin(j, correlations_[j], l[0]), margin(j, last_correlations[j], l[knots - 1]));
    if (least < distance && !std::binary_search(working.begin(), working.end(), j)) {
      suspects.push_back(j);
    }
  }
  const Matrix found = columns_.products(suspects, reached, workers);
  std::vector<std::pair<double, Index>> missed;
  for (Index i = 0; i < length(suspects); ++i) {
    double worst = 0;
    for (Index k = 1; k < knots; ++k)
      worst = std::min(worst, margin(suspects[i], found(i, k - 1), l[k]));
    if (worst < 0) missed.emplace_back(worst, suspects[i]);
  }
  if (missed.empty()) {
    correlations_ = std::move(last_correlations);
    return true;
  }
  unite(working, smallest(std::move(missed), length(working) + kFewestFeatures));
  return false;
}

}  // namespace loofit
