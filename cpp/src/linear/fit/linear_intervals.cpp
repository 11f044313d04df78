#include "linear/fit/linear_intervals.hpp"

#include "linear/model/query_leverage.hpp"
#include "linear/model/relax.hpp"
#include "resampling/intervals.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

/// The places in a record. The inputs follow.
enum Field : Index { kUnit, kError, kResponse, kWeight, kLeverage, kFields };

/// The largest effects first, then the other features in their order.
Ids leading_features(const Solution& solution, const Penalty& penalty, Index limit) {
  Ids order = id_range(0, solution.coef.size());
  // In single precision, so that rounding does not decide between equal effects.
  const Eigen::VectorXf sizes = solution.coef.cwiseAbs().cast<float>();
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return sizes[a] > sizes[b]; });
  order.resize(std::min(length(order), limit));
  Ids features = picked(solution.features, order);
  for (auto j = penalty.allowed.begin(); j != penalty.allowed.end() && length(features) < limit;
       ++j) {
    if (std::count(features.begin(), features.end(), *j) == 0) features.push_back(*j);
  }
  std::sort(features.begin(), features.end());
  return features;
}

}  // namespace

IntervalSampler::IntervalSampler(const PathSolver& path, double l1, bool relax, Workers& workers) {
  const Problem& problem = path.problem();
  Solution solution = path.solution_at(l1);
  if (relax) solution = relaxed(problem, std::move(solution), path.penalty().positive, workers);
  leverage_ = leverage_model(problem, relax ? Vector::Zero(problem.size()) : path.penalty().ridge,
                             solution.features, workers);
  inputs_ = leading_features(solution, path.penalty(), noise_input_limit(problem.rows));
}

std::vector<double> IntervalSampler::records(const Source& source, Index target, const Ids& rows,
                                             const Vector& errors, const Ids& units,
                                             Workers& workers) const {
  std::vector<double> records((kFields + inputs_.size()) * rows.size());
  Eigen::Map<Matrix> table(records.data(), kFields + length(inputs_), length(rows));
  for (Index i = 0; i < length(rows); ++i) {
    table(kUnit, i) = units.empty() ? -1 : static_cast<double>(units[i]);
    table(kResponse, i) = source.y(rows[i], target);
  }
  table.row(kError) = errors;
  table.row(kWeight) = gather(source.weights, rows);
  table.row(kLeverage) = leverage_at(leverage_, source.x, rows, workers);
  Reader(source.x, inputs_).read_transposed(rows, table.bottomRows(length(inputs_)));
  return records;
}

LinearIntervals IntervalSampler::calibrate(const std::vector<double>& records,
                                           Workers& workers) const {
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
  rows.leverage = as_held_out(leverage_, table.row(kLeverage));
  rows.unknown = Vector::Zero(count);
  for (Index k = 0; k < length(inputs_); ++k)
    rows.features.push_back({inputs_[k], as_std(table.row(kFields + k))});
  return {loofit::calibrate(rows, workers), leverage_};
}

}  // namespace loofit
