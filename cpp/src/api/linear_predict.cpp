#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/table.hpp"
#include "loofit/elastic_net.hpp"
#include "support/validation.hpp"
#include "support/workers.hpp"

namespace loofit {
namespace {

/// `coef` is features x targets, and `out` targets x rows.
void add_predictions(const SparseView& x, const Matrix& coef, Out out, Workers& workers) {
  require_valid("X", x);
  const Matrix by_feature = coef.transpose();
  for (Index line = 0; line + 1 < x.offsets.size; ++line) {
    if (line % 1024 == 0) workers.checkpoint();
    for (Index at = x.offsets[line]; at < x.offsets[line + 1]; ++at) {
      const Index row = x.by_rows ? line : x.indices[at], column = x.by_rows ? x.indices[at] : line;
      for (Index t = 0; t < out.rows(); ++t) out(t, row) += x.values[at] * by_feature(t, column);
    }
  }
}

// Every layout takes the same dot product, so a row's result depends on nothing but the row.
template <class T>
void add_predictions(const BasicMatrixView<T>& x, const Matrix& coef, Out out, Workers& workers) {
  const Index block = std::clamp<Index>(16'384 / x.cols, 8, 512);
  const Ids rows = id_range(0, block);
  workers.parallel_for(block_count(x.rows, block), flops(x.rows, x.cols, 6 + 2 * coef.cols()),
                       [&](Index b) {
                         const Index first = b * block, size = std::min(block, x.rows - first);
                         Matrix copy, sums(size, coef.cols());
                         simd::Input values{nullptr, x.cols, size, x.row_stride};
                         if constexpr (std::is_same_v<T, double>) {
                           if (x.col_stride == 1) values.data = &x(first, 0);
                         }
                         if (values.data == nullptr) {
                           copy.resize(x.cols, size);
                           for (Index j = 0; j < x.cols; ++j) {
                             for (Index i = 0; i < size; ++i) copy(j, i) = x(first + i, j);
                           }
                           values = input(copy);
                         }
                         Out view = sums;
                         simd::linear_loops().dots(values, rows.data(), input(coef), output(view));
                         out.middleCols(first, size) += sums.transpose();
                       });
  // Even a zero coefficient passes a NaN or an infinity on.
  if (!out.allFinite()) require_finite("X", x);
}

}  // namespace

std::vector<double> predict_linear(const FeatureView& x, MatrixView coef, VectorView intercept,
                                   const Execution& execution) {
  const auto [rows, columns] =
      std::visit([](const auto& view) { return std::pair(view.rows, view.cols); }, x);
  require_not_empty("X", rows, columns);
  require(columns == coef.cols, "X has ", columns, " features, but the model has ", coef.cols);
  require(coef.rows > 0 && coef.rows == intercept.size,
          "coef and intercept differ in their number of targets");
  const Matrix by_target =
      Matrix::NullaryExpr(coef.cols, coef.rows, [&](Index j, Index t) { return coef(t, j); });
  require(by_target.allFinite() && as_eigen(intercept).allFinite(),
          "coef and intercept must be finite");
  Workers workers(execution);
  std::vector<double> predictions(rows * coef.rows);
  Eigen::Map<Matrix> out(predictions.data(), coef.rows, rows);
  std::visit([&](const auto& view) { add_predictions(view, by_target, out, workers); }, x);
  out.colwise() += as_eigen(intercept);
  require(out.allFinite(), "X has values so large that a prediction overflows");
  return predictions;
}

double interval_half_width(const ErrorSample& held_out, double level) {
  require(level > 0 && level < 1, "level must lie strictly between 0 and 1, got ", level);
  const auto errors = as_eigen(held_out.errors), weights = as_eigen(held_out.weights);
  require(errors.size() > 0 && errors.size() == weights.size() && !errors.hasNaN() &&
              weights.allFinite() && weights.minCoeff() >= 0 && held_out.effective_size > 0,
          "the held-out errors are malformed");
  std::vector<std::pair<double, double>> sorted;
  for (Index i = 0; i < errors.size(); ++i) {
    if (weights[i] > 0) sorted.emplace_back(std::abs(errors[i]), weights[i]);
  }
  require(!sorted.empty(), "the held-out errors have no weight");
  std::sort(sorted.begin(), sorted.end());
  // As in conformal prediction, the new row counts as one more, and it might be the largest.
  double wanted = level * (1 + 1 / held_out.effective_size) * weights.sum() * (1 - 1e-12);
  for (const auto& [error, weight] : sorted) {
    wanted -= weight;
    if (wanted <= 0) return error;
  }
  return sorted.back().first;
}

}  // namespace loofit
