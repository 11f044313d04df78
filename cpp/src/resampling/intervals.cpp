#include "resampling/intervals.hpp"

#include "resampling/folds.hpp"
#include "support/validation.hpp"
#include "tuning/interval_policy.hpp"

namespace loofit {
namespace {

constexpr const IntervalPolicy& kPolicy = kIntervalPolicy;
/// A score is stored once the share of errors beyond it has fallen by this factor.
constexpr double kStoredTailStep = 0.985;
constexpr double kLargestScore = 1e100;

double quantile(Vector values, double share) {
  const auto at =
      values.begin() + static_cast<Index>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

double clip_of(const Vector& sizes) {
  return kPolicy.clip_factor * quantile(sizes, kPolicy.clipped_quantile);
}

/// The number of independent rows that would pin a quantile down as well. `order` sorts the scores.
double effective_rows(const Ids& order, const Grouping& units) {
  const auto rows = static_cast<double>(order.size());
  Vector by_unit = Vector::Zero(units.count);
  double squares = 0;
  for (Index rank = 0; rank < length(order); ++rank) {
    const double centred = static_cast<double>(rank) - (rows - 1) / 2;
    by_unit[units.of_row[order[rank]]] += centred;
    squares += centred * centred;
  }
  return squares > 0 ? rows / std::max(by_unit.squaredNorm() / squares, 1.0) : rows;
}

/// A score's level is the lesser of its share of the rows and of the weight. As in conformal
/// prediction, the query counts as one more row, which might have the largest score.
void set_levels(const Vector& scores, const Vector& weights, const Grouping& units,
                WidthModel& model) {
  std::vector<std::pair<double, Index>> sorted(scores.size());
  for (Index i = 0; i < scores.size(); ++i) sorted[i] = {scores[i], i};
  std::sort(sorted.begin(), sorted.end());
  Ids order(sorted.size());
  std::transform(sorted.begin(), sorted.end(), order.begin(),
                 [](const auto& s) { return s.second; });
  const double known = (1 + 1e-12) / (1 + 1 / effective_rows(order, units)), total = weights.sum();
  double weight = 0, stored_tail = 1;
  for (Index rank = 1; rank <= scores.size(); ++rank) {
    weight += weights[order[rank - 1]];
    const double level =
        known *
        std::min(static_cast<double>(rank) / static_cast<double>(scores.size()), weight / total);
    if (1 - level > kStoredTailStep * stored_tail && rank < scores.size()) continue;
    stored_tail = 1 - level;
    model.scores.push_back(sorted[rank - 1].first);
    model.levels.push_back(level);
  }
}

/// The held-out rows, prepared for any width model.
class Calibration {
 public:
  Calibration(const HeldOutRows& rows, Workers& workers)
      : rows_(rows),
        units_(grouped_by(rows.units, workers)),
        absolute_(rows.errors.cwiseAbs().cwiseMin(kLargestValue)),
        shares_(rows.weights / rows.weights.maxCoeff()) {}

  /// Given each row's log weight, which is 0 where the query's will not be known.
  WidthModel fit(const std::vector<const NoiseInput*>& inputs, const Vector& log_weights,
                 Workers& workers) const {
    WidthModel model;
    model.weight_power = best_power(log_weights);
    const Vector spread = spreads(model.weight_power, log_weights);
    const Vector sizes = absolute_.cwiseQuotient(spread);
    double unit = clip_of(sizes);
    if (unit == 0) unit = sizes.maxCoeff();
    // A normal variable's standard deviation over its mean absolute value.
    const double scale = model.size = 1.2533 * unit;
    const Vector noise =
        unit > 0 ? fit_noise((sizes / unit).cwiseMin(1), units_.of_row, inputs, model, workers)
                 : sizes;
    // Errors that were minimized are too small by about Akaike's factor.
    const double optimism = std::sqrt(
        1 +
        std::min(2.0 * static_cast<double>(rows_.tuned) / static_cast<double>(sizes.size()), 1.0));
    const Vector scores = Vector::NullaryExpr(sizes.size(), [&](Index i) {
      const double expected = std::hypot(scale * noise[i] * spread[i], rows_.unknown[i]);
      return absolute_[i] > 0 ? std::min(optimism * absolute_[i] / expected, kLargestScore) : 0;
    });
    set_levels(scores, shares_, units_, model);
    return model;
  }

 private:
  [[nodiscard]] Vector spreads(double power, const Vector& log_weights) const {
    return Vector::NullaryExpr(absolute_.size(), [&](Index i) {
      return std::max(Widths::spread(power, log_weights[i], rows_.leverage[i]), 1e-100);
    });
  }

  /// By the likelihood of exponential sizes.
  [[nodiscard]] double best_power(const Vector& log_weights) const {
    double best = 0, least = kInfinity;
    for (int step = 0;
         step * kPolicy.weight_power_step <= kPolicy.largest_weight_power && !log_weights.isZero(0);
         ++step) {
      const Vector spread = spreads(step * kPolicy.weight_power_step, log_weights);
      const Vector sizes = absolute_.cwiseQuotient(spread);
      const double loss =
          std::log(sizes.cwiseMin(clip_of(sizes)).mean()) + spread.array().log().mean();
      if (loss < least) {
        least = loss;
        best = step * kPolicy.weight_power_step;
      }
    }
    return best;
  }

  const HeldOutRows& rows_;
  Grouping units_;
  Vector absolute_;
  Vector shares_;
};

}  // namespace

Index noise_input_limit(Index rows) {
  return std::clamp(rows / kPolicy.rows_per_input, kPolicy.fewest_inputs, kPolicy.most_inputs);
}

IntervalModel calibrate(const HeldOutRows& rows, Workers& workers) {
  const Index count = rows.errors.size();
  const NoiseInput prediction{
      WidthModel::kPrediction,
      as_std(rows.predictions.cwiseMax(-kLargestValue).cwiseMin(kLargestValue)),
      {},
      kPolicy.prediction_resolution * quantile(rows.errors.cwiseAbs(), 0.5)};
  std::vector<const NoiseInput*> inputs = {&prediction};
  for (const NoiseInput& feature : rows.features) inputs.push_back(&feature);
  const Calibration calibration(rows, workers);
  IntervalModel model;
  model.plain = calibration.fit(inputs, Vector::Zero(count), workers);
  const double heaviest = rows.weights.maxCoeff();
  if (rows.weights.minCoeff() == heaviest) return model;
  model.weight_unit =
      std::max((rows.weights / heaviest).mean() * heaviest, rows.weights.minCoeff());
  const Vector log_weights =
      rows.weights.unaryExpr([&](double w) { return Widths::log_ratio(w, model.weight_unit); });
  const NoiseInput weight{WidthModel::kLogWeight, as_std(log_weights)};
  inputs.push_back(&weight);
  model.weighted = calibration.fit(inputs, log_weights, workers);
  return model;
}

WidthModel calibrate_constant(const Vector& errors, const Ids& units, Workers& workers) {
  const Vector zeros = Vector::Zero(errors.size());
  const HeldOutRows rows{units, errors, zeros, Vector::Ones(errors.size()), zeros, zeros, {}};
  return Calibration(rows, workers).fit({}, zeros, workers);
}

double score_at(const WidthModel& model, double level) {
  const auto found = std::lower_bound(model.levels.begin(), model.levels.end(), level);
  if (found != model.levels.end()) return model.scores[found - model.levels.begin()];
  // Too few errors were seen for this level, so their tail is continued as an exponential one.
  return model.scores.back() * std::log1p(-level) / std::log1p(-model.levels.back());
}

void check(const WidthModel& model, Index features) {
  require_intact(is_size(model.size), "size");
  require_intact(well_formed(model.curves) && are_sizes(model.curves.y), "curves");
  require_intact(model.inputs.size() + 1 == model.curves.offsets.size() &&
                     all_within(model.inputs, WidthModel::kLogWeight, features - 1),
                 "inputs");
  require_intact(is_size(model.weight_power), "weight_power");
  require_intact(!model.scores.empty() && are_sizes(model.scores) &&
                     std::is_sorted(model.scores.begin(), model.scores.end()),
                 "scores");
  require_intact(model.levels.size() == model.scores.size() && all_within(model.levels, 0.0, 1.0) &&
                     model.levels.back() > 0 &&
                     std::is_sorted(model.levels.begin(), model.levels.end()),
                 "levels");
}

void check(const IntervalModel& model, Index features) {
  check(model.plain, features);
  if (!model.weighted.scores.empty()) check(model.weighted, features);
  require_intact(is_size(model.weight_unit) && model.weight_unit > 0, "weight_unit");
}

Widths::Widths(const IntervalModel& model, double level, VectorView sample_weight, Index rows)
    : model_(model) {
  require(level > 0 && level < 1, "level must lie strictly between 0 and 1, got ", level);
  require_weights(sample_weight, rows);
  plain_score_ = score_at(model.plain, level);
  if (model.weighted.scores.empty()) {
    require(
        std::adjacent_find(sample_weight.begin(), sample_weight.end(), std::not_equal_to<>()) ==
            sample_weight.end(),
        "sample_weight cannot set the widths: the model did not learn them from unequal weights");
    return;
  }
  weights_ = sample_weight;
  weighted_score_ = score_at(model.weighted, level);
}

Ids Widths::features() const {
  Ids all = model_.plain.inputs;
  if (!weights_.empty())
    all.insert(all.end(), model_.weighted.inputs.begin(), model_.weighted.inputs.end());
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return {std::lower_bound(all.begin(), all.end(), 0), all.end()};
}

}  // namespace loofit
