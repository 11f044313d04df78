#include "tuning/l2_schedule.hpp"

#include <cmath>

#include "support/indices.hpp"
#include "tuning/linear_policy.hpp"
#include "tuning/smoothing.hpp"

namespace loofit {
namespace {

/// A ridge has nothing to add to a fit with a smaller error.
constexpr double kExactFit = 1e-12;

void add_powers(std::vector<double>& l2, const SearchSpace& space, int first, int last) {
  for (int power = std::max(first, kLinearPolicy.lowest_power);
       power <= std::min(last, kLinearPolicy.highest_power); ++power) {
    l2.push_back(space.l2_unit * std::pow(10.0, power));
  }
}

std::vector<double> first_round(const SearchSpace& space) {
  std::vector<double> l2 = space.l2;
  std::sort(l2.begin(), l2.end());
  l2.erase(std::unique(l2.begin(), l2.end()), l2.end());
  if (!l2.empty()) return l2;
  const bool has_ridge = space.l2_unit > 1e-290 && space.l2_unit < 1e290;
  // With neither penalty, wide data has no unique fit.
  const bool only_ridge =
      !space.l1.empty() && *std::max_element(space.l1.begin(), space.l1.end()) == 0;
  if (!has_ridge || !only_ridge || space.features < space.rows) l2.push_back(0);
  // Descent pays in full for each curve, so it starts from the middle and follows the trend.
  const int first = kLinearPolicy.first_power + (space.sampled ? 1 : 0),
            last = space.sampled && space.features < space.rows ? first : kLinearPolicy.last_power;
  if (has_ridge) add_powers(l2, space, first, last);
  return l2;
}

bool weaker_may_help(const std::vector<Tried>& tried, Index weakest) {
  const bool beats_lasso =
      weakest == 0 || tried[1].score < kLinearPolicy.ridge_helps * tried[0].score;
  return best_of(tried) == weakest && beats_lasso && tried[0].score > kExactFit;
}

// Where a ridge changes little, a tenth of it changes nothing.
bool first_power_may_help(const std::vector<Tried>& tried, int lowest) {
  return lowest > kLinearPolicy.first_power &&
         (tried[0].l2 > 0 || std::abs(tried[1].score - tried[0].score) >
                                 (1 - kLinearPolicy.ridge_helps) * tried[0].score);
}

bool stronger_may_help(const SearchSpace& space, const std::vector<Tried>& tried, int power) {
  const Index best = best_of(tried);
  const double score = tried.back().score;
  const bool strongest_is_best = best + 1 == length(tried);
  const bool below_dense =
      std::pow(10.0, power) * static_cast<double>(space.rows) < static_cast<double>(space.features);
  // Descent pays for each selected feature, and its errors are smooth enough to show a trend.
  const bool improves = !space.sampled || score < tried.end()[-2].score;
  return strongest_is_best ||
         (below_dense && improves && score < kLinearPolicy.close_to_best * tried[best].score);
}

}  // namespace

Index best_of(const std::vector<Tried>& tried) {
  std::vector<double> scores;
  scores.reserve(tried.size());
  for (const Tried& one : tried) scores.push_back(one.score);
  return first_least(scores);
}

std::vector<double> next_l2(const SearchSpace& space, const std::vector<Tried>& tried,
                            Horizon horizon) {
  if (tried.empty()) return first_round(space);
  std::vector<double> next;
  if (!space.l2.empty() || tried.size() < (space.sampled ? 2 : 3)) return next;
  const auto power_of = [&](const Tried& one) {
    return static_cast<int>(std::lround(std::log10(one.l2 / space.l2_unit)));
  };
  const Index weakest = tried[0].l2 == 0 ? 1 : 0;
  const int lowest = power_of(tried[weakest]), highest = power_of(tried.back());
  const int rounds =
      horizon == Horizon::next_round ? 1 : kLinearPolicy.highest_power - kLinearPolicy.lowest_power;
  if (weaker_may_help(tried, weakest) || first_power_may_help(tried, lowest))
    add_powers(next, space, lowest - rounds, lowest - 1);
  if (stronger_may_help(space, tried, highest))
    add_powers(next, space, highest + 1, highest + rounds);
  return next;
}

}  // namespace loofit
