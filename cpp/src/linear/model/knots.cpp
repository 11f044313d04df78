#include "linear/model/knots.hpp"

#include <algorithm>
#include <functional>

#include "support/validation.hpp"

namespace loofit {
namespace {

// A knot that was converted to other units and back moves by no more than this.
constexpr double kSnap = 4 * kEpsilon;

void add_knot(const ElasticNetPath& path, Index knot, double weight, std::vector<double>& coef) {
  for (Index at = path.offsets[knot]; at < path.offsets[knot + 1]; ++at) {
    coef[path.features[at]] += weight * path.coefficients[at];
  }
}

}  // namespace

bool covers(const ElasticNetPath& path, double l1) {
  return l1 >= path.l1.back() * (1 - kSnap) || path.stop_reason == StopReason::noise_floor;
}

ElasticNetPath::Position ElasticNetPath::locate(double penalty) const {
  require(penalty >= 0, "l1 must not be negative or NaN, got ", penalty);
  require(!l1.empty(), "the path is empty");
  require(covers(*this, penalty), "l1 = ", penalty, " is below the end of the path, ", l1.back());
  const Index below =
      std::lower_bound(l1.begin(), l1.end(), penalty * (1 + kSnap), std::greater<>()) - l1.begin();
  if (below == length(l1)) return {below - 1, 0};
  if (below == 0 || l1[below] >= penalty * (1 - kSnap)) return {below, 0};
  require(penalty >= sampled_below, "the path was only sampled below l1 = ", sampled_below,
          ". Ask for one of its own l1 values, or call enet_path for all of it");
  return {below - 1, (l1[below - 1] - penalty) / (l1[below - 1] - l1[below])};
}

std::vector<double> ElasticNetPath::coef_at(double penalty) const {
  const auto [knot, fraction] = locate(penalty);
  std::vector<double> coef(n_features);
  add_knot(*this, knot, 1 - fraction, coef);
  if (fraction > 0) add_knot(*this, knot + 1, fraction, coef);
  return coef;
}

double ElasticNetPath::intercept_at(double penalty) const {
  const auto [knot, fraction] = locate(penalty);
  return intercept[knot] + (fraction > 0 ? fraction * (intercept[knot + 1] - intercept[knot]) : 0);
}

std::vector<int> ElasticNetPath::partition(Index segment) const {
  require(segment >= 0 && segment + 1 < length(l1), "segment ", segment, " is out of range");
  require(l1[segment + 1] >= sampled_below, "segment ", segment, " was only sampled");
  std::vector<double> middle(n_features);
  add_knot(*this, segment, 0.5, middle);
  add_knot(*this, segment + 1, 0.5, middle);
  std::vector<int> signs(n_features);
  std::transform(middle.begin(), middle.end(), signs.begin(), [](double coef) {
    return static_cast<int>(coef > 0) - static_cast<int>(coef < 0);
  });
  return signs;
}

Solution solution_at(const ElasticNetPath& path, double l1) {
  const std::vector<double> coef = path.coef_at(l1);
  Solution solution;
  for (Index j = 0; j < path.n_features; ++j) {
    if (coef[j] != 0) solution.features.push_back(j);
  }
  solution.coef = gather(as_eigen(coef), solution.features);
  return solution;
}

void append_knot(ElasticNetPath& path, double l1, IdSpan features, In coef) {
  path.l1.push_back(l1);
  for (Index i = 0; i < features.size; ++i) {
    if (coef(i, 0) == 0) continue;
    path.features.push_back(static_cast<std::int32_t>(features[i]));
    path.coefficients.push_back(coef(i, 0));
  }
  path.offsets.push_back(length(path.features));
}

void keep_knots(ElasticNetPath& path, Index knots) {
  path.l1.resize(knots);
  path.offsets.resize(knots + 1);
  path.features.resize(path.offsets.back());
  path.coefficients.resize(path.offsets.back());
}

}  // namespace loofit
