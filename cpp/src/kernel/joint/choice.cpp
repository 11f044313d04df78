#include "kernel/joint/choice.hpp"
#include "tuning/term_policy.hpp"

#include <cmath>

namespace loofit::kernel {

double Reductions::total(Index feature) const {
  const auto first = values.begin() + feature * checks;
  return std::accumulate(first, first + checks, 0.0);
}

double Reductions::doubt(Index feature, Index other) const {
  double squares = 0;
  for (Index i = 0; i < checks; ++i) {
    const double difference = values[feature * checks + i] - values[other * checks + i];
    squares += difference * difference;
  }
  return std::sqrt(squares);
}

Index choose_feature(const Reductions& reductions, const std::vector<Index>& candidates,
                     const std::vector<double>& scales, double errors) {
  std::vector<double> totals(scales.size());
  Index best = candidates.front();
  for (const Index j : candidates) {
    totals[j] = reductions.total(j);
    if (totals[j] > totals[best]) best = j;
  }
  Index chosen = best;
  for (const Index j : candidates) {
    const bool preferred =
        scales[j] == scales[chosen] ? totals[j] > totals[chosen] : scales[j] < scales[chosen];
    if (preferred && totals[best] - totals[j] < errors * reductions.doubt(j, best)) chosen = j;
  }
  return chosen;
}

std::vector<double> shares_of_step(const Reductions& reductions, Index features) {
  std::vector<double> gains(features);
  const double unchanged = reductions.total(features);
  for (Index j = 0; j < features; ++j) gains[j] = reductions.total(j) - unchanged;
  const double best = *std::max_element(gains.begin(), gains.end());
  for (Index j = 0; j < features; ++j) {
    const double doubt = kTermPolicy.step_doubt * reductions.doubt(j, features);
    const double top = std::max(best, 0.0) + doubt;
    gains[j] = top > 0 ? std::clamp((gains[j] + doubt) / top, 0.0, 1.0) : 1;
  }
  const double most = *std::max_element(gains.begin(), gains.end());
  for (double& share : gains) share = most > 0 ? share / most : 0.5;
  return gains;
}

}  // namespace loofit::kernel
