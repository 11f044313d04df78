#pragma once

#include <vector>

#include "kernel/data/gaps.hpp"
#include "kernel/data/points.hpp"
#include "linalg/matrix.hpp"
#include "loofit/kernel.hpp"
#include "resampling/folds.hpp"

namespace loofit::kernel {

constexpr Index kMostRows = 20'000'000;
constexpr Index kMostExactRows = 100'000;
constexpr Index kMostFeatures = 100'000;
/// The limit where a kernel acts on every feature.
constexpr Index kMostUnscreenedFeatures = 500;
constexpr Index kMostLocalLinearFeatures = 50;

/// The checked input of a fit: the training rows that have weight, then any validation rows.
class Rows {
 public:
  Rows(const KernelData& data, Workers& workers, MatrixView X_val = {}, VectorView y_val = {});
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;

  [[nodiscard]] Index count() const { return length(y); }
  [[nodiscard]] Index training() const { return length(source_); }
  /// The columns of X, and then the marks of their gaps.
  [[nodiscard]] Index features() const { return X_.cols; }
  [[nodiscard]] Index columns() const { return length(gaps.fills); }
  [[nodiscard]] double x(Index row, Index feature) const {
    return row < training() ? X_(source_[row], feature) : X_val_(row - training(), feature);
  }

  /// Limits `weights` to the row count to this power.
  void cap_weights(double power);

  /// A copy of some rows of X.
  [[nodiscard]] Matrix table(IdSpan rows) const;
  /// In the caller's units.
  [[nodiscard]] double response(Index row) const { return y_mean + y_scale * y[row]; }
  [[nodiscard]] double given_weight(Index row) const;

  /// Averages `values`, which have a row for each of `rows`, by row of the caller's X. Row-major,
  /// and NaN where there is none.
  [[nodiscard]] std::vector<double> means_by_given_row(const Ids& rows, const Matrix& values) const;
  /// The caller's own y or y_val.
  [[nodiscard]] Vector given_responses(const KernelData& data, VectorView y_val) const;

  [[nodiscard]] std::vector<bool> categorical_among(const std::vector<Index>& features) const;

  /// The caller's folds in this numbering, without those that have no weight on one side.
  [[nodiscard]] std::vector<Fold> renumbered(const std::vector<Fold>& folds,
                                             Workers& workers) const;

  std::vector<double> y;        ///< (y - y_mean) / y_scale.
  std::vector<double> weights;  ///< Relative to the mean of `capped_weights`.
  /// What searches judge by: the same, except that none is heavy enough to decide alone.
  std::vector<double> capped_weights;
  /// Of the training rows: the caller's groups, or else each row with its copies. There are two or
  /// more.
  Grouping units;
  bool grouped;
  std::vector<bool> categorical;
  Gaps gaps;
  double y_span = 0;  ///< The range of `y`.
  double y_mean = 0;
  double y_scale = 0;  ///< The standard deviation, which is 0 for a constant.

 private:
  void find_units(const KernelData& data, Workers& workers);
  void keep_weighted(VectorView sample_weight);
  void standardize(VectorView response, VectorView y_val);

  Filled filled_, filled_val_;
  MatrixView X_;
  MatrixView X_val_;
  VectorView sample_weight_;
  std::vector<Index> source_;
};

/// Errors on rows that the model behind each had not seen, in standard deviations of y.
struct HeldOut {
  Ids rows;
  Ids folds;  ///< That each row was tested in, ascending. Empty for leave-one-out.
  std::vector<double> errors;
  std::vector<double> masses;  ///< The sum of the narrowest kernel's weights.
};

}  // namespace loofit::kernel
