#include "api/glm_options.hpp"
#include "linear/glm/glm_fit.hpp"
#include "linear/model/query_leverage.hpp"
#include "loss/families.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

/// Sums of the weights at ranks below any given one, as a Fenwick tree.
class WeightsByRank {
 public:
  explicit WeightsByRank(Index ranks) : sums_(ranks + 1) {}

  void add(Index rank, double weight) {
    for (Index at = rank + 1; at < length(sums_); at += lowest_bit(at)) sums_[at] += weight;
  }
  [[nodiscard]] double below(Index rank) const {
    double sum = 0;
    for (Index at = rank; at > 0; at -= lowest_bit(at)) sum += sums_[at];
    return sum;
  }

 private:
  static Index lowest_bit(Index at) {
    const auto bits = static_cast<std::size_t>(at);
    return static_cast<Index>(bits & (~bits + 1));
  }

  std::vector<double> sums_;
};

/// Checks the arguments, and returns each row's share of the weight.
Vector shares_at_risk(const GlmData& outcome, VectorView risk) {
  require_valid(outcome, Family::cox, risk.size);
  require_finite("risk", MatrixView::column(risk));
  require_weights(outcome.sample_weight, risk.size);
  Vector weights = Vector::Ones(risk.size);
  if (!outcome.sample_weight.empty())
    weights = as_eigen(outcome.sample_weight) / as_eigen(outcome.sample_weight).maxCoeff();
  return weights / weights.sum();
}

/// Widens the `bounds` of the roots of counts whose means are beyond all that they were calibrated
/// on. The root of a large count varies by 1/2, and the doubt about its rate grows with the
/// exposure.
void allow_for_large_counts(const LinearIntervals& intervals, VectorView means,
                            const FeatureView& x, double level, const Execution& execution,
                            Interval& bounds) {
  Ids rows;
  for (Index row = 0; intervals.mean_count > 0 && row < means.size; ++row) {
    if (means[row] > intervals.largest_count) rows.push_back(row);
  }
  if (rows.empty()) return;
  Workers workers(execution);
  const Vector leverage = leverage_at(intervals.leverage, Table("X", x, workers), rows, workers);
  double reach = 0;  // The normal quantile, by bisection.
  for (int bit = 3; bit > -40; --bit) {
    if (std::erf((reach + std::ldexp(1, bit)) / std::sqrt(2.0)) < level)
      reach += std::ldexp(1, bit);
  }
  for (Index i = 0; i < length(rows); ++i) {
    const Index row = rows[i];
    const double root = std::sqrt(means[row]), beyond = means[row] - intervals.largest_count;
    const double noise =
        std::max(bounds.upper[row] - root, reach / 2 * std::sqrt(beyond / means[row]));
    const double half =
        std::hypot(noise, reach / 2 * std::sqrt(beyond * leverage[i] / intervals.mean_count));
    bounds.lower[row] = root - half;
    bounds.upper[row] = root + half;
  }
}

/// A whole count stands for the half unit on either side. Without that, a lower bound of 0.001
/// would shut out 0, the likeliest count of all.
void reach_nearest_counts(Interval& bounds) {
  for (double& lower : bounds.lower) lower = std::min(lower, std::round(lower));
  for (double& upper : bounds.upper) upper = std::max(upper, std::round(upper));
}

}  // namespace

std::vector<double> means_of(Family family, Index outputs, VectorView predictors,
                             VectorView offset) {
  require(outputs > 0 && predictors.size % outputs == 0,
          "predictors must have an entry for every row and output");
  const Index rows = predictors.size / outputs;
  require(family == Family::poisson || offset.empty(), "offset is for counts alone");
  if (!offset.empty()) require_length("offset", offset.size, rows);
  require_finite("offset", MatrixView::column(offset));
  std::vector<double> means(predictors.begin(), predictors.end());
  for (Index row = 0; family == Family::poisson && row < rows; ++row) {
    const double own = offset.empty() ? 0 : offset[row];
    require(std::isfinite(std::exp(means[row] + own)) || own < means[row], "offset is ", own,
            " in row ", row, ", so the count overflows; it must be the logarithm of the exposure");
    means[row] = finite_result(std::exp(means[row] + own), row);
  }
  if (family != Family::logistic) return means;
  const Index classes = std::max<Index>(outputs, 2);
  means.resize(rows * classes);
  for (Index row = 0; row < rows; ++row) {
    Eigen::Map<Vector> chances(&means[row * classes], classes);
    chances[0] = 0;
    chances.tail(outputs) = as_eigen({&predictors[row * outputs], outputs});
    chances =
        (chances.array() - chances.maxCoeff()).unaryExpr([](double eta) { return std::exp(eta); });
    chances /= std::accumulate(chances.begin(), chances.end(), 0.0);
  }
  return means;
}

Interval interval_around(Family family, const LinearIntervals& intervals, VectorView means,
                         const FeatureView& x, double level, const Execution& execution,
                         VectorView sample_weight) {
  require(has_intervals(family), "classes and survival times have no prediction intervals");
  if (family != Family::poisson)
    return interval_around(intervals, means, x, level, execution, sample_weight);
  const std::vector<double> roots = as_std(as_eigen(means).cwiseSqrt());
  Interval bounds = interval_around(intervals, roots, x, level, execution, sample_weight);
  allow_for_large_counts(intervals, means, x, level, execution, bounds);
  for (Index row = 0; row < means.size; ++row) {
    bounds.lower[row] = std::pow(std::max(bounds.lower[row], 0.0), 2);
    bounds.upper[row] = finite_result(std::pow(bounds.upper[row], 2), row);
  }
  if (intervals.mean_count > 0) reach_nearest_counts(bounds);
  return bounds;
}

std::vector<double> partial_deviances(const GlmData& outcome, VectorView risk, Ties ties) {
  const Vector shares = shares_at_risk(outcome, risk);
  return as_std(LossAt(*cox_loss({outcome, shares, true}, ties), as_eigen(risk), shares).deviances);
}

double concordance(const GlmData& outcome, VectorView risk) {
  const Vector weights = shares_at_risk(outcome, risk);
  const Ids order = by_descending_time(outcome);
  double agreeing = 0, comparable = 0;
  for (auto first = order.begin(), last = first; first != order.end(); first = last) {
    last = std::find_if(first, order.end(), [&](Index row) {
      return !outcome.strata.empty() && outcome.strata[row] != outcome.strata[*first];
    });
    Vector sorted = gather(as_eigen(risk), {&*first, last - first});
    std::sort(sorted.begin(), sorted.end());
    const auto rank = [&](Index row) {
      return std::lower_bound(sorted.begin(), sorted.end(), risk[row]) - sorted.begin();
    };
    // It holds the rows that outlast the present one: all before it, but for events at the same
    // time.
    WeightsByRank later(sorted.size());
    for (auto at = first, added = first; at != last; ++at) {
      if (outcome.event[*at] == 0) continue;
      for (; outcome.y[*added] > outcome.y[*at] || outcome.event[*added] == 0; ++added)
        later.add(rank(*added), weights[*added]);
      agreeing += weights[*at] * (later.below(rank(*at)) + later.below(rank(*at) + 1)) / 2;
      comparable += weights[*at] * later.below(sorted.size());
    }
  }
  return comparable > 0 ? agreeing / comparable : 0.5;
}

}  // namespace loofit
