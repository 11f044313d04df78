#include <algorithm>
#include <cmath>
#include <utility>

#include "data/table.hpp"
#include "linear/model/query_leverage.hpp"
#include "loofit/elastic_net.hpp"
#include "resampling/intervals.hpp"
#include "support/validation.hpp"
#include "support/workers.hpp"

namespace loofit {
namespace {

/// `coef` is features x targets, and `out` targets x rows.
template <class Id>
void add_predictions(const BasicSparseView<Id>& x, const Matrix& coef, Out out, Workers& workers) {
  require_valid("X", x, workers);
  const Matrix by_feature = coef.transpose();
  for (Index line = 0; line + 1 < x.offsets.size; ++line) {
    if (line % 1024 == 0 || x.offsets[line + 1] - x.offsets[line] > 4096) workers.checkpoint();
    for (Index at = x.offsets[line]; at < x.offsets[line + 1]; ++at) {
      const Index row = x.by_rows ? line : x.indices[at], column = x.by_rows ? x.indices[at] : line;
      for (Index t = 0; t < out.rows(); ++t) out(t, row) += x.values[at] * by_feature(t, column);
    }
  }
}

// Every layout takes the same dot product, so a row's result depends on nothing but the row.
template <class Dense>
void add_predictions(const Dense& x, const Matrix& coef, Out out, Workers& workers) {
  const Index block = std::clamp<Index>(16'384 / x.cols, 8, 512);
  const Ids rows = id_range(0, block);
  workers.parallel_for(block_count(x.rows, block), flops(x.rows, x.cols, 6 + 2 * coef.cols()),
                       [&](Index b) {
                         const Index first = b * block, size = std::min(block, x.rows - first);
                         Matrix copy, sums(size, coef.cols());
                         simd::Input values{nullptr, x.cols, size, x.row_stride};
                         if constexpr (std::is_same_v<Dense, MatrixView>) {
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
  const auto [rows, columns] = shape_of(x);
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

Interval interval_around(const LinearIntervals& intervals, VectorView predictions,
                         const FeatureView& x, double level, const Execution& execution,
                         VectorView sample_weight) {
  Workers workers(execution);
  const Table table("X", x, workers);
  require_length("predictions", predictions.size, table.rows());
  check(intervals.widths, table.cols());
  check(intervals.leverage, table.cols());
  require_intact(is_size(intervals.mean_count) && is_size(intervals.largest_count), "counts");
  const Widths widths(intervals.widths, level, sample_weight, table.rows());
  const Ids rows = id_range(0, table.rows()), features = widths.features();
  const Vector leverage = leverage_at(intervals.leverage, table, rows, workers);
  const Reader reader(table, features);
  Interval bounds{std::vector<double>(rows.size()), std::vector<double>(rows.size())};
  for_blocks(workers, table.rows(), 1024, 200, [&](Index begin, Index end) {
    Matrix values(length(features), end - begin);
    reader.read_transposed(slice(rows, begin, end - begin), values);
    for (Index row = begin; row < end; ++row) {
      const double half = widths.at({row, predictions[row], leverage[row], 0}, [&](Index j) {
        return values(std::lower_bound(features.begin(), features.end(), j) - features.begin(),
                      row - begin);
      });
      bounds.lower[row] = finite_result(predictions[row] - half, row);
      bounds.upper[row] = finite_result(predictions[row] + half, row);
    }
  });
  return bounds;
}

}  // namespace loofit
