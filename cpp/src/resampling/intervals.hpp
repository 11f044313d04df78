// Calibrates and reads the prediction intervals of both methods; see loofit/interval.hpp.
#pragma once

#include <cmath>
#include <optional>

#include "resampling/noise.hpp"
#include "support/curve.hpp"

namespace loofit {

/// A sample of rows, each predicted by a model that had not seen it.
struct HeldOutRows {
  Ids units;  ///< Rows with the same label were held out together.
  Vector errors;
  Vector predictions;
  Vector weights;   ///< Positive, as the caller gave them.
  Vector leverage;  ///< The method's two terms of the width.
  Vector unknown;
  std::vector<NoiseInput> features;
  /// The number of settings that were chosen to make these very errors small.
  Index tuned = 0;
};

/// How many features the noise may depend on, given the number of held-out rows.
Index noise_input_limit(Index rows);

IntervalModel calibrate(const HeldOutRows& rows, Workers& workers);

/// One width for all `errors`.
WidthModel calibrate_constant(const Vector& errors, const Ids& units, Workers& workers);

/// How many expected sizes an error stays within, with probability `level`.
double score_at(const WidthModel& model, double level);

/// Throws std::invalid_argument unless the model is safe to use on so many features.
void check(const WidthModel& model, Index features);
void check(const IntervalModel& model, Index features);

/// The half-widths of a checked model at one level.
class Widths {
 public:
  /// `sample_weight` is empty, or has an entry for each of `rows` queries.
  Widths(const IntervalModel& model, double level, VectorView sample_weight, Index rows);

  struct Query {
    Index row;
    double prediction;
    double leverage;
    double unknown;
  };

  /// The features that `at` may ask for, ascending.
  [[nodiscard]] Ids features() const;

  /// feature(j) gives the query's value of a feature, or nothing for an unseen label.
  template <class Feature>
  [[nodiscard]] double at(const Query& query, const Feature& feature) const {
    // A weight of 0 says nothing of the noise.
    const bool weighted = !weights_.empty() && weights_[query.row] > 0;
    const WidthModel& model = weighted ? model_.weighted : model_.plain;
    const double log_weight = weighted ? log_ratio(weights_[query.row], model_.weight_unit) : 0;
    const double size = noise(model, query.prediction, log_weight, feature) *
                        spread(model.weight_power, log_weight, query.leverage);
    return (weighted ? weighted_score_ : plain_score_) * std::hypot(size, query.unknown);
  }

  template <class Feature>
  static double noise(const WidthModel& model, double prediction, double log_weight,
                      const Feature& feature) {
    double size = model.size;
    for (Index c = 0; c < length(model.inputs); ++c) {
      const Index input = model.inputs[c];
      std::optional<double> value = input == WidthModel::kPrediction ? prediction : log_weight;
      if (input >= 0) value = feature(input);
      if (value) size *= Curve(model.curves, c).held(*value);
    }
    return size;
  }

  static double log_ratio(double weight, double unit) { return std::log(weight) - std::log(unit); }
  /// The size of an error over that of the noise at the unit weight.
  static double spread(double weight_power, double log_weight, double leverage) {
    const double own =
        weight_power > 0 ? std::exp(std::min(-2 * weight_power * log_weight, 600.0)) : 1;
    return std::sqrt(own + leverage);
  }

 private:
  const IntervalModel& model_;
  VectorView weights_;
  double plain_score_;
  double weighted_score_ = 0;
};

}  // namespace loofit
