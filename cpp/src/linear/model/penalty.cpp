#include "linear/model/penalty.hpp"

#include <algorithm>
#include <cmath>

#include "support/validation.hpp"
#include "tuning/linear_policy.hpp"

namespace loofit {
namespace {

constexpr double kWidestRange = 1e100;

/// On wide data the ridge alone decides among the fits that interpolate. A weaker one is lost in
/// the rounding of the correlations, and has all but the same solution as this.
constexpr double kLeastRidgeIfWide = 1e-9;

}  // namespace

Penalty::Penalty(const Scaling& x_scaling, Index rows, double gradient_unit,
                 const ModelOptions& model, const Vector& scales, double l2_given)
    : lasso(Vector::Zero(scales.size())),
      ridge(Vector::Zero(scales.size())),
      l2(l2_given),
      rescale(model.variant == Variant::corrected ? 1 + l2_given : 1),
      corrected(model.variant == Variant::corrected && l2_given > 0),
      positive(model.positive) {
  double least = kInfinity;
  std::vector<double> l2_units, ridge_per_l2(scales.size());
  for (Index j = 0; j < scales.size(); ++j) {
    const double factor = entry_for(model.penalty_factor, j, 1);
    if (x_scaling.scale[j] == 0 || factor == kInfinity) continue;
    allowed.push_back(j);
    if (factor == 0) {
      unpenalized.push_back(j);
      continue;
    }
    const double ratio = (model.standardize ? scales[j] : 1) / x_scaling.scale[j];
    lasso[j] = factor * ratio;
    ridge_per_l2[j] = lasso[j] * ratio;
    ridge[j] = l2 > 0 ? l2 * ridge_per_l2[j] : 0;
    least = std::min(least, lasso[j]);

    l2_units.push_back(1 / lasso[j] / ratio);
  }
  if (l2_units.empty()) return;
  lasso /= least;
  unit = gradient_unit * rescale / least;
  require(std::isnormal(unit) && unit < kLargestValue && (lasso.array() < kWidestRange).all() &&
              (ridge.array() < kWidestRange).all(),
          "the scales of X and y, l2 and penalty_factor span too many orders of magnitude");
  const auto middle = l2_units.begin() + length(l2_units) / 2;
  std::nth_element(l2_units.begin(), middle, l2_units.end());
  l2_unit = *middle;
  if (l2 > 0 && length(allowed) >= rows && l2 < kLeastRidgeIfWide * l2_unit) {
    for (const Index j : allowed) ridge[j] = kLeastRidgeIfWide * l2_unit * ridge_per_l2[j];
  }
}

bool Penalty::is_nearly_ridge(double l1, const Solution& solution) const {
  const auto& [features, coef] = solution;
  return l1 / unit * gather(lasso, features).dot(coef.cwiseAbs()) <
         kLinearPolicy.ridge_dominates * gather(ridge, features).dot(coef.cwiseAbs2());
}

double Penalty::squared_norm(const Solution& solution) const {
  return (gather(lasso, solution.features).array() > 0)
      .select(rescale * solution.coef, 0)
      .squaredNorm();
}

}  // namespace loofit
