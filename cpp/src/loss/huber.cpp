// Squared error up to a threshold, and absolute error beyond it.

#include "loss/families.hpp"
#include "loss/row_loss.hpp"
#include "tuning/glm_policy.hpp"

namespace loofit {
namespace {

/// A response that is more robust standard deviations out counts as this far. The fit is the same,
/// and the other rows' losses keep their digits beside its own.
constexpr double kFarthest = 1e8;

struct Huber {
  template <class T>
  void operator()(RowBlock<T>& rows) const {
    const auto limit = static_cast<T>(threshold);
    const typename RowBlock<T>::Values residual = rows.y - rows.eta[0];
    rows.descent = residual.max(-limit).min(limit);
    rows.loss = rows.descent * (residual - rows.descent / 2);
    // The parabola that lies above the loss. The true curvature is 0 past the threshold.
    rows.curvature = limit / residual.abs().max(limit);
  }

  double threshold;
};

/// Zero if there is no weight.
double median(const Vector& values, const Vector& weights) {
  std::vector<std::pair<double, double>> cells;
  for (Index i = 0; i < values.size(); ++i) {
    if (weights[i] > 0) cells.emplace_back(values[i], weights[i]);
  }
  if (cells.empty()) return 0;
  double left = weights.sum() / 2 * (1 - 1e-9);
  auto first = cells.begin(), last = cells.end();
  while (last - first > 1) {
    const auto middle = first + (last - first) / 2;
    std::nth_element(first, middle, last);
    double below = 0;
    for (auto cell = first; cell != middle; ++cell) below += cell->second;
    if (below >= left) {
      last = middle;
    } else {
      left -= below;
      first = middle;
    }
  }
  return first->first;
}

struct Location {
  explicit Location(const Outcome& outcome)
      : level(outcome.centred ? median(as_eigen(outcome.data.y), outcome.shares) : 0),
        centred(as_eigen(outcome.data.y).array() - level),
        // A mass of equal values, such as zeros, says nothing of how far the others stray.
        weights((centred.array() != 0).select(outcome.shares, 0)),
        spread(weights.isZero(0) ? 1 : spread_of(centred)) {}

  /// The standard deviation, if they were normal.
  [[nodiscard]] double spread_of(const Vector& residuals) const {
    return median(residuals.cwiseAbs(), weights) / 0.6745;
  }

  double level;
  Vector centred, weights;
  double spread;
};

}  // namespace

double huber_threshold(const Outcome& outcome, const Vector* residuals) {
  const Location y(outcome);
  const double spread = residuals != nullptr ? y.spread_of(*residuals) : y.spread;
  return kGlmPolicy.huber_deviations * std::max(spread, kGlmPolicy.least_huber_spread * y.spread);
}

std::unique_ptr<Loss> huber_loss(const Outcome& outcome, double threshold) {
  const Location y(outcome);
  const double limit = std::min(threshold / y.spread, kFarthest);
  auto loss = std::make_unique<RowLoss<Huber>>(
      (y.centred / y.spread).cwiseMax(-kFarthest).cwiseMin(kFarthest), Huber{limit});
  Loss::Traits& traits = loss->traits;
  traits.level = y.level;
  traits.eta_unit = y.spread;
  traits.loss_unit = y.spread * y.spread;
  traits.errors_per_loss = 1;
  traits.noise = std::pow(std::min(limit / kGlmPolicy.huber_deviations, 1.0), 2);
  traits.usual_deviance = 4 * limit * limit;
  traits.typical_curvature = 1;
  return loss;
}

}  // namespace loofit
