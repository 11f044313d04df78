#include "kernel/data/rows.hpp"

#include <cmath>

#include "resampling/copies.hpp"
#include "support/validation.hpp"
#include "tuning/kernel_policy.hpp"

void loofit::check_kernel_size(Index rows, Index columns) {
  using kernel::kMostFeatures;
  using kernel::kMostRows;
  require(rows <= kMostRows, "X has ", rows, " rows, beyond the limit of ", kMostRows);
  require(columns <= kMostFeatures, "X has ", columns, " columns, beyond the limit of ",
          kMostFeatures);
}

namespace loofit::kernel {
namespace {

/// Its square, which the reported errors are made of, must be finite.
constexpr double kLargestSpread = 1e150;
/// Relative to the largest. It keeps products with kernel weights within single precision.
constexpr double kLeastWeight = 1e-18;
/// In standard deviations of y.
constexpr double kFarthestValidation = 1e12;

}  // namespace

Rows::Rows(const KernelData& data, Workers& workers, MatrixView X_val, VectorView y_val)
    : grouped(!data.groups.empty()), X_(data.X), X_val_(X_val), sample_weight_(data.sample_weight) {
  require_not_empty("X", X_.rows, X_.cols);
  check_kernel_size(X_.rows, X_.cols);
  require(X_val.rows <= kMostRows, "X_val has ", X_val.rows, " rows, beyond the limit of ",
          kMostRows);
  require_length("y", data.y.size, X_.rows);
  require_weights(data.sample_weight, X_.rows);
  if (!data.groups.empty()) require_length("groups", data.groups.size, X_.rows);
  require(X_val.rows == y_val.size, "y_val has ", y_val.size, " rows, but X_val has ", X_val.rows);
  categorical.assign(X_.cols, false);
  for (const Index j : data.categorical) {
    require(j >= 0 && j < X_.cols, "categorical_features refers to column ", j, ", but X has ",
            X_.cols, " columns");
    categorical[j] = true;
  }
  gaps = gaps_of(data, workers);
  filled_ = Filled("X", data.X, gaps, workers);
  X_ = filled_.view();
  categorical.resize(X_.cols, true);
  require_finite("y", MatrixView::column(data.y));
  if (X_val.rows > 0) {
    require(X_val.cols == columns(), "X_val has ", X_val.cols, " columns, but X has ", columns());
    filled_val_ = Filled("X_val", X_val, gaps, workers);
    X_val_ = filled_val_.view();
    require_finite("y_val", MatrixView::column(y_val));
  }

  keep_weighted(data.sample_weight);
  require(training() > 1, "X has 1 sample with weight, but validation needs at least 2 rows");
  workers.checkpoint();
  standardize(data.y, y_val);
  weights.resize(count(), 1.0);
  capped_weights.resize(count(), 1.0);
  find_units(data, workers);
}

void Rows::find_units(const KernelData& data, Workers& workers) {
  if (grouped) {
    Ids labels = source_;
    for (Index& label : labels) label = data.groups[label];
    units = grouped_by(labels, workers);
    require(units.count > 1, "groups has one group with weight, but validation needs at least 2");
    return;
  }
  Vector kept = Vector::Zero(X_.rows);
  for (const Index row : source_) kept[row] = 1;
  const Ids originals =
      find_originals(Table("X", X_), MatrixView::column(data.y), kept, data.categorical, workers);
  const Ids labels = originals.empty() ? source_ : picked(originals, source_);
  units = grouped_by(labels, workers);
}

void Rows::cap_weights(double power) {
  const double most = std::pow(static_cast<double>(training()), power);
  for (double& weight : weights) weight = std::min(weight, most);
}

Matrix Rows::table(IdSpan rows) const {
  return Matrix::NullaryExpr(rows.size, features(),
                             [&](Index i, Index j) { return x(rows[i], j); });
}

double Rows::given_weight(Index row) const {
  return row < training() && !sample_weight_.empty() ? sample_weight_[source_[row]] : 1;
}

std::vector<double> Rows::means_by_given_row(const Ids& rows, const Matrix& values) const {
  Matrix sums = Matrix::Zero(values.cols(), X_.rows);
  Vector counts = Vector::Zero(X_.rows);
  for (Index i = 0; i < length(rows); ++i) {
    if (rows[i] >= training()) continue;
    sums.col(source_[rows[i]]) += values.row(i);
    ++counts[source_[rows[i]]];
  }
  sums.array().rowwise() /= (counts.array() > 0).select(counts, std::nan("")).transpose().array();
  return {sums.data(), sums.data() + sums.size()};
}

Vector Rows::given_responses(const KernelData& data, VectorView y_val) const {
  return Vector::NullaryExpr(count(), [&](Index row) {
    return row < training() ? data.y[source_[row]] : y_val[row - training()];
  });
}

void Rows::keep_weighted(VectorView sample_weight) {
  if (sample_weight.empty()) {
    source_ = id_range(0, X_.rows);
    capped_weights = weights = std::vector<double>(X_.rows, 1.0);
    return;
  }
  const double largest = *std::max_element(sample_weight.begin(), sample_weight.end());
  for (Index i = 0; i < X_.rows; ++i) {
    if (sample_weight[i] == 0) continue;
    source_.push_back(i);
    weights.push_back(std::max(sample_weight[i] / largest, kLeastWeight));
  }
  const double most = std::pow(static_cast<double>(training()), kKernelPolicy.weight_cap_power);
  double mean = as_eigen(weights).mean();
  double cap = 1;
  while (most * mean < 0.99 * cap) {
    cap = most * mean;
    mean = as_eigen(weights).cwiseMin(cap).mean();
  }
  // Products of weights with a kernel's must stay within single precision.
  mean = std::max(mean, std::sqrt(kLeastWeight));
  for (double& weight : weights) {
    weight /= mean;
    capped_weights.push_back(std::min(weight, most));
  }
}

void Rows::standardize(VectorView response, VectorView y_val) {
  y.resize(training());
  for (Index i = 0; i < training(); ++i) y[i] = response[source_[i]];
  const auto [lowest, highest] = std::minmax_element(y.begin(), y.end());
  const double y_lowest = *lowest;
  const double y_highest = *highest;
  const double range = y_highest - y_lowest;
  require(range <= kLargestSpread, "y has a range of ", range,
          ", beyond the limit of 1e150 at which squared errors overflow");
  y_mean = y_lowest;
  if (range > 0) {
    const double total = as_eigen(capped_weights).sum();
    double mean = 0;
    double variance = 0;
    for (Index i = 0; i < training(); ++i) mean += weights[i] * ((y[i] - y_lowest) / range);
    y_mean = std::min(y_lowest + range * (mean / as_eigen(weights).sum()), y_highest);
    for (Index i = 0; i < training(); ++i) {
      const double deviation = (y[i] - y_mean) / range;
      variance += capped_weights[i] * deviation * deviation;
    }
    y_scale = range * std::sqrt(variance / total);
  }
  for (const double value : y_val) {
    if (y_scale == 0) y_scale = std::abs(value - y_mean);
    require(std::abs(value - y_mean) <= std::min(kLargestSpread, kFarthestValidation * y_scale),
            "y_val contains ", value, ", which is too far from the values of y");
    y.push_back(value);
  }
  for (double& value : y) value = y_scale > 0 ? (value - y_mean) / y_scale : 0;
  y_span = as_eigen(y).maxCoeff() - as_eigen(y).minCoeff();
}

std::vector<bool> Rows::categorical_among(const std::vector<Index>& features) const {
  std::vector<bool> flags(features.size());
  for (Index j = 0; j < length(features); ++j) flags[j] = categorical[features[j]];
  return flags;
}

std::vector<Fold> Rows::renumbered(const std::vector<Fold>& folds, Workers& workers) const {
  require_folds(folds, X_.rows);
  std::vector<Index> position(X_.rows, -1);
  for (Index i = 0; i < training(); ++i) position[source_[i]] = i;
  const auto translate = [&](const std::vector<Index>& rows) {
    std::vector<Index> kept;
    for (const Index row : rows) {
      if (position[row] >= 0) kept.push_back(position[row]);
    }
    return kept;
  };
  std::vector<Fold> result;
  for (const Fold& fold : folds) {
    workers.checkpoint();
    Fold kept{translate(fold.train), translate(fold.test)};
    if (!kept.train.empty() && !kept.test.empty()) result.push_back(std::move(kept));
  }
  require(!result.empty(), "cv has no split with sample_weight on both sides");
  return result;
}

}  // namespace loofit::kernel
