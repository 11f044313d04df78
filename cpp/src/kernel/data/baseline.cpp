#include "kernel/data/baseline.hpp"

#include <cmath>

#include "linear/fit/in_memory.hpp"

namespace loofit::kernel {
namespace {

/// A line can be arbitrarily wrong on a far test row, and losses must stay finite.
constexpr double kLargestResidual = 1e12;

}  // namespace

Baseline Baseline::mean_of(const Rows& rows, const Ids& train) {
  double sum = 0;
  double weight = 0;
  for (const Index i : train) {
    sum += rows.weights[i] * rows.y[i];
    weight += rows.weights[i];
  }
  return {sum / weight, {}, {}};
}

Baseline Baseline::line_through(const Rows& rows, const Ids& train, Workers& workers) {
  const bool has_numbers = std::count(rows.categorical.begin(), rows.categorical.end(), false) > 0;
  if (!has_numbers || train.size() < 3) return mean_of(rows, train);
  Matrix x = rows.table(train);
  for (Index j = 0; j < rows.features(); ++j) {
    if (rows.categorical[j]) x.col(j).setZero();
  }
  const std::vector<double> y = picked(rows.y, train), weights = picked(rows.weights, train);
  Ids groups = rows.grouped ? picked(rows.units.of_row, train) : Ids();
  if (std::adjacent_find(groups.begin(), groups.end(), std::not_equal_to<>()) == groups.end())
    groups.clear();
  const Source source({view_of(x), MatrixView::column(y), weights, groups},
                      ModelOptions().fit_intercept, workers);
  ElasticNetFit fit = fit_in_memory(source, 0, groups, {}, workers);
  return {fit.intercept,
          {std::move(fit.coef), std::move(fit.intervals.leverage), fit.intervals.widths.plain.size},
          {}};
}

double Baseline::term(Index feature, double value) const {
  double sum = line.coef.empty() ? 0 : line.coef[feature] * value;
  for (const LabelComponent& one : labels)
    sum += one.feature == feature ? effect_of(one, value) : 0;
  return sum;
}

double Baseline::beyond_reach(const Rows& rows, Index row) const {
  if (residuals.size() > 0 || (line.coef.empty() && labels.empty())) return 0;
  const double whole = residual(rows, row);
  return std::clamp(whole, -rows.y_span, rows.y_span) - whole;
}

double Baseline::predictor_in_reach(const Rows& rows, Index row) const {
  if (line.coef.empty() && labels.empty()) return intercept;
  return rows.y[row] - std::clamp(residual(rows, row), -rows.y_span, rows.y_span);
}

double Baseline::residual(const Rows& rows, Index row) const {
  if (residuals.size() > 0) return residuals[row];
  double value = rows.y[row] - intercept;
  for (Index j = 0; j < length(line.coef); ++j) value -= line.coef[j] * rows.x(row, j);
  for (const LabelComponent& one : labels) value -= effect_of(one, rows.x(row, one.feature));
  return std::abs(value) < kLargestResidual ? value : kLargestResidual;
}

}  // namespace loofit::kernel
