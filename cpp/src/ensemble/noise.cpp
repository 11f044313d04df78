#include "ensemble/noise.hpp"

#include <cmath>

#include "ensemble/marginal.hpp"

namespace loofit::ensemble {
namespace {

constexpr int kMostCurves = 3;
constexpr Index kMostInputs = 64;
constexpr double kLeastEvidence = 2.5;
/// Each bin is pulled towards the common level as if by this many rows.
constexpr double kPriorRows = 4;
constexpr Index kPrediction = -1;

/// The noise, the estimate's own variance and, as the neighbours run out, the variance of y.
double with_thinness(const KernelModel& model, double noise, double mass) {
  const double unknown = model.thin_mass / (model.thin_mass + mass);
  return std::sqrt(noise * noise * (1 + 1 / (1 + mass)) + unknown * unknown);
}

/// A mass well below that of most held-out rows, and below one row's.
double thin_mass(std::vector<double> masses) {
  const auto tenth = masses.begin() + length(masses) / 10;
  std::nth_element(masses.begin(), tenth, masses.end());
  return std::clamp(*tenth / 20, 1e-12, 0.25);
}

void calibrate(KernelModel& model, const std::vector<double>& scores,
               const std::vector<double>& weights) {
  std::vector<std::pair<double, double>> sorted(scores.size());
  for (Index i = 0; i < length(scores); ++i) sorted[i] = {scores[i], weights[i]};
  std::sort(sorted.begin(), sorted.end());
  // The new observation counts as one more row, as in conformal prediction.
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0) *
                       (1 + 1 / static_cast<double>(weights.size()));
  double covered = 0;
  for (const auto& [score, weight] : sorted) {
    model.scores.push_back(score);
    model.levels.push_back((covered += weight) / total);
  }
}

}  // namespace

void fit_noise(KernelModel& model, const Rows& rows, const HeldOut& held_out, Index tuned,
               Workers& workers) {
  const Index count = length(held_out.rows);
  std::vector<Index> inputs =
      rows.features() <= kMostInputs ? first_indices(rows.features()) : model.features;
  inputs.resize(std::min(length(inputs), kMostInputs));
  inputs.push_back(kPrediction);
  const auto input_at = [&](Index input, Index i) {
    const Index row = held_out.rows[i];
    if (input == kPrediction)
      return rows.y_mean + rows.y_scale * (rows.y[row] - held_out.errors[i]);
    return Curve(model.maps, input).coordinate(rows.x(row, input), rows.categorical[input]);
  };

  const std::vector<double> weights = picked(rows.weights, held_out.rows);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<double> sizes(count);  // Over the product of the curves so far.
  std::vector<double> factors(count, 1.0);
  for (Index i = 0; i < count; ++i) sizes[i] = std::abs(held_out.errors[i]);
  const auto mean_size = [&] {
    return std::inner_product(sizes.begin(), sizes.end(), weights.begin(), 0.0) / total;
  };
  for (int round = 0; round < kMostCurves && !inputs.empty(); ++round) {
    std::vector<Marginal> marginals(inputs.size());
    workers.parallel_for(
        length(inputs), 1000.0 * static_cast<double>(count * length(inputs)), [&](Index k) {
          std::vector<double> at(count);
          for (Index i = 0; i < count; ++i) at[i] = input_at(inputs[k], i);
          marginals[k] =
              best_marginal(at, inputs[k] >= 0 && rows.categorical[inputs[k]], sizes, weights);
        });
    const auto best =
        std::max_element(marginals.begin(), marginals.end(),
                         [](const auto& a, const auto& b) { return a.evidence < b.evidence; });
    if (!(best->evidence > kLeastEvidence + std::log(static_cast<double>(inputs.size())) / 3))
      break;
    const double mean = mean_size();
    for (Index b = 0; b < length(best->y); ++b) {
      best->y[b] = (best->counts[b] * std::max(best->y[b], 0.0) / mean + kPriorRows) /
                   (best->counts[b] + kPriorRows);
    }
    const auto input = inputs.begin() + (best - marginals.begin());
    append_curve(model.noise, best->x, best->y);
    model.noise_inputs.push_back(*input);
    const Curve curve(model.noise, round);
    for (Index i = 0; i < count; ++i) {
      const double factor = curve.held(input_at(*input, i));
      factors[i] *= factor;
      sizes[i] /= factor;
    }
    inputs.erase(input);
  }
  // A normal variable's standard deviation over its mean absolute value.
  model.noise_level = 1.2533 * mean_size();
  model.thin_mass = thin_mass(held_out.masses);
  for (Index i = 0; i < count; ++i) {
    sizes[i] = std::abs(held_out.errors[i]) /
               with_thinness(model, model.noise_level * factors[i], held_out.masses[i]);
  }
  // Errors that were minimized are too small by about Akaike's factor.
  const double optimism =
      std::sqrt(1 + std::min(2.0 * static_cast<double>(tuned) / static_cast<double>(count), 1.0));
  for (double& size : sizes) size *= optimism;
  calibrate(model, sizes, weights);
}

double score_at(const KernelModel& model, double level) {
  const auto found = std::lower_bound(model.levels.begin(), model.levels.end(), level);
  if (found != model.levels.end()) return model.scores[found - model.levels.begin()];
  // Too few errors were seen for this level, so their tail is continued as an exponential one.
  return model.scores.back() * std::log1p(-level) / std::log1p(-model.levels.back());
}

double error_size(const KernelModel& model, const std::vector<bool>& categorical, MatrixView X,
                  Index row, double prediction, double mass) {
  double noise = model.noise_level;
  for (Index c = 0; c < length(model.noise_inputs); ++c) {
    const Index input = model.noise_inputs[c];
    double at = prediction;
    if (input != kPrediction) {
      at = Curve(model.maps, input).coordinate(X(row, input), categorical[input]);
      if (categorical[input] && at == kUnseenLevel) continue;
    }
    noise *= Curve(model.noise, c).held(at);
  }
  return model.y_scale * with_thinness(model, noise, mass);
}

}  // namespace loofit::ensemble
