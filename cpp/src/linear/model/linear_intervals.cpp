#include "linear/model/linear_intervals.hpp"

#include "linear/model/query_leverage.hpp"
#include "resampling/intervals.hpp"
#include "support/random.hpp"
#include "support/validation.hpp"
#include "tuning/interval_policy.hpp"

namespace loofit {
namespace {

/// The places in a record. The inputs follow.
enum Field : Index { kUnit, kError, kResponse, kWeight, kLeverage, kFields };

}  // namespace

Ids noise_inputs(const Solution& solution, const Ids& allowed, Index rows) {
  const Index limit = noise_input_limit(rows);
  Ids order = id_range(0, solution.coef.size());
  // In single precision, so that rounding does not decide between equal effects.
  const Eigen::VectorXf sizes = solution.coef.cwiseAbs().cast<float>();
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return sizes[a] > sizes[b]; });
  order.resize(std::min(length(order), limit));
  Ids features = picked(solution.features, order);
  for (auto j = allowed.begin(); j != allowed.end() && length(features) < limit; ++j) {
    if (std::count(features.begin(), features.end(), *j) == 0) features.push_back(*j);
  }
  std::sort(features.begin(), features.end());
  return features;
}

Ids block_sample(Index rows, Index all_rows, std::uint64_t key) {
  // Rounded at random, or many small blocks would give too many rows or none.
  return sample_indices(
      rows, (rows * kIntervalPolicy.most_rows + random_below(all_rows, key)) / all_rows);
}

std::vector<double> IntervalSampler::records(const Table& x, const Ids& rows,
                                             const Outcomes& outcomes, Workers& workers) const {
  std::vector<double> records((kFields + inputs_.size()) * rows.size());
  Eigen::Map<Matrix> table(records.data(), kFields + length(inputs_), length(rows));
  for (Index i = 0; i < length(rows); ++i)
    table(kUnit, i) = outcomes.units.empty() ? -1 : static_cast<double>(outcomes.units[i]);
  table.row(kResponse) = outcomes.responses;
  table.row(kError) = outcomes.errors;
  table.row(kWeight) = outcomes.weights;
  table.row(kLeverage) = leverage_at(leverage_, x, rows, workers);
  Reader(x, inputs_).read_transposed(rows, table.bottomRows(length(inputs_)));
  return records;
}

LinearIntervals IntervalSampler::calibrate(const std::vector<double>& records, Workers& workers,
                                           Responses responses) const {
  const Index width = kFields + length(inputs_), count = length(records) / width;
  require(count > 0 && count * width == length(records), "the sums belong to another search");
  const Eigen::Map<const Matrix> table(records.data(), width, count);
  HeldOutRows rows;
  for (Index i = 0; i < count; ++i) {
    rows.units.push_back(table(kUnit, i) < 0 ? i : static_cast<Index>(table(kUnit, i)));
  }
  rows.errors = table.row(kError);
  rows.predictions = table.row(kResponse) - table.row(kError);
  rows.weights = table.row(kWeight);
  // A count's curvature is its mean.
  Vector pulls = rows.weights / rows.weights.maxCoeff();
  if (responses == Responses::roots_of_counts)
    pulls.array() *= rows.predictions.array().square() + std::numeric_limits<double>::min();
  rows.leverage = as_held_out(leverage_, table.row(kLeverage), std::move(pulls));
  rows.unknown = Vector::Zero(count);
  for (Index k = 0; k < length(inputs_); ++k)
    rows.features.push_back({inputs_[k], as_std(table.row(kFields + k))});
  LinearIntervals intervals{loofit::calibrate(rows, workers), leverage_};
  // Rates, which are not whole numbers, vary by what their weights say.
  const Eigen::ArrayXd squares = table.row(kResponse).array().square();
  if (responses == Responses::roots_of_counts && squares.isApprox(squares.round(), 1e-9)) {
    const Vector counts = rows.predictions.cwiseAbs2();
    intervals.mean_count = counts.dot(rows.weights / rows.weights.sum());
    intervals.largest_count = counts.maxCoeff();
  }
  return intervals;
}

}  // namespace loofit
