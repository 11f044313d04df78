#include "kernel/joint/choice.hpp"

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

}  // namespace loofit::kernel
