#include "ensemble/marginal.hpp"

#include <cmath>
#include <utility>

namespace loofit::ensemble {
namespace {

constexpr Index kFewestPerBin = 8;
constexpr Index kMostBins = 256;

/// Sums over the rows of a bin.
struct Totals {
  double weight = 0;
  double squared_weight = 0;
  double response = 0;
};

}  // namespace

double normal_score(double chi_squared, double freedom) {
  const double variance = 2 / (9 * freedom);
  return (std::cbrt(chi_squared / freedom) - 1 + variance) / std::sqrt(variance);
}

Marginal best_marginal(const std::vector<double>& input, bool categorical,
                       const std::vector<double>& response, const std::vector<double>& weights) {
  const Index count = length(input);
  std::vector<std::pair<double, Index>> sorted(count);
  for (Index i = 0; i < count; ++i) sorted[i] = {input[i], i};
  std::sort(sorted.begin(), sorted.end());
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const double mean =
      std::inner_product(weights.begin(), weights.end(), response.begin(), 0.0) / total;
  double variance = 0;
  for (Index i = 0; i < count; ++i) {
    variance += weights[i] * (response[i] - mean) * (response[i] - mean) / total;
  }

  Marginal best;
  const Index finest = categorical ? 2 : std::clamp(count / kFewestPerBin, Index{2}, kMostBins);
  for (Index bins = 2; bins <= finest && variance > 0; bins *= 2) {
    const Index least = categorical ? 1 : block_count(count, bins);
    Marginal marginal;
    double chi_squared = 0;
    for (Index first = 0, last = 0; first < count; first = last) {
      // A bin holds whole runs of equal inputs, and ends before a run that could fill the next.
      const auto goes_on = [&] {
        if (last == first || sorted[last].first == sorted[last - 1].first) return true;
        const Index ahead = std::min(last + least, count) - 1;
        return last - first < least && (ahead == last || sorted[ahead].first != sorted[last].first);
      };
      Totals bin;
      for (; last < count && goes_on(); ++last) {
        const Index i = sorted[last].second;
        bin.weight += weights[i];
        bin.squared_weight += weights[i] * weights[i];
        bin.response += weights[i] * (response[i] - mean);
      }
      chi_squared += bin.response * bin.response / (bin.squared_weight * variance);
      marginal.x.push_back(sorted[(first + last) / 2].first);
      marginal.y.push_back(mean + bin.response / bin.weight);
      marginal.counts.push_back(bin.weight * bin.weight / bin.squared_weight);
    }
    if (marginal.x.size() < 2) continue;
    marginal.evidence = normal_score(chi_squared, static_cast<double>(marginal.x.size() - 1));
    if (best.x.empty() || marginal.evidence > best.evidence) best = std::move(marginal);
  }
  return best;
}

}  // namespace loofit::ensemble
