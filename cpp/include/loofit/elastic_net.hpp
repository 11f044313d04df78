// The elastic net along its exact path, tuned by leave-one-out (LOO):
//
//   minimize  sum_i w_i (y_i - b - z_i'a)^2 / (2 sum w)
//             + sum_j f_j (l1 |a_j| + l2 (a_j - a0_j)^2 / 2)
//
// z_i is row i of X with its columns centred and scaled to unit mean square, w holds the sample
// weights and f the penalty factors. a0 is 0 for the naive variant and the covariance of z with y
// for the corrected one. Coefficients are reported in the units of X. Leaving a row out keeps the
// column scales and the total penalties, l1 sum w and l2 sum w.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <variant>
#include <vector>

#include "loofit/common.hpp"
#include "loofit/interval.hpp"

namespace loofit {

/// Compressed sparse rows or columns. Indices may be unsorted; repeated ones are summed.
template <class Id>
struct BasicSparseView {
  Index rows = 0;
  Index cols = 0;
  bool by_rows = false;
  Span<Id> offsets;
  Span<Id> indices;
  VectorView values;
};

using SparseView = BasicSparseView<Index>;

/// A dense matrix of any other type, converted value by value as it is read. Strides count bytes.
struct ConvertedView {
  const char* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;
  double (*convert)(const char*) = nullptr;

  double operator()(Index row, Index col) const {
    return convert(data + row * row_stride + col * col_stride);
  }
};

using FeatureView = std::variant<MatrixView, BasicMatrixView<float>, SparseView,
                                 BasicSparseView<std::int32_t>, ConvertedView>;

struct LinearData {
  FeatureView x;
  MatrixView y;  ///< One column per target.
  VectorView sample_weight = {};
  Span<Index> groups = {};  ///< Rows with the same label are left out together.
};

enum class Storage { dense, sparse };
enum class Variant { naive, corrected };
enum class LooMethod { closed_form, exact };
enum class Rule { min, one_standard_error };

struct ModelOptions {
  Variant variant = Variant::naive;
  bool fit_intercept = true;
  bool standardize = true;
  std::vector<double> penalty_factor;  ///< Used as given. 0: unpenalized; infinity: excluded.
  bool positive = false;
  /// The path ends where it would first have more nonzero coefficients than this.
  std::optional<Index> max_features;
  /// Bounds on the coefficients, in the units of X: none, one for all features, or one for each.
  /// Each range holds 0. A fit with bounds is solved by descent, so enet_path refuses them.
  std::vector<double> lower = {};
  std::vector<double> upper = {};
};

struct ElasticNetOptions {
  ModelOptions model;
  std::vector<double> l1;                  ///< Candidates. Empty: search the path.
  std::vector<double> l2;                  ///< Candidates. Empty: search. {0} is the lasso.
  LooMethod loo = LooMethod::closed_form;  ///< The curve that chooses.
  /// log(error) is smoothed over log(l1) as much as by a Gaussian of this standard deviation.
  /// Listed l1 candidates and cross-validation curves are not smoothed.
  double smoothing = 0.5;
  Rule rule = Rule::min;
  bool relax = false;    ///< Least squares on the selected features, chosen by exact LOO or `cv`.
  std::vector<Fold> cv;  ///< If given, these splits choose in place of LOO.
  /// Or so many random folds, which keep groups, or else copies of a row, together.
  std::optional<Index> n_folds;
};

enum class StopReason {
  complete,      ///< The last knot is l1 = 0.
  l1_min,        ///< It reached the smallest l1 asked for.
  past_minimum,  ///< The error curve was clearly past its minimum.
  max_features,
  noise_floor,  ///< Smaller penalties are lost in rounding; the last knot stands for them.
};

/// The solution as a piecewise linear function of l1, at one l2.
struct ElasticNetPath {
  Index n_features = 0;
  double l2 = 0;
  std::vector<double> l1;  ///< The knots, descending.
  std::vector<double> intercept;
  /// Knot k has `coefficients` at `features`, from offsets[k] to offsets[k + 1], in any order.
  std::vector<Index> offsets = {0};
  std::vector<std::int32_t> features;
  std::vector<double> coefficients;
  /// A search that selects very many features skips knots below this l1. Entries there are exact,
  /// but the path between them is not known. Always 0 from enet_path.
  double sampled_below = 0;
  StopReason stop_reason = StopReason::complete;
  std::vector<double> scales = {};  ///< From enet_path: as in ColumnScales.

  /// A penalty lies `fraction` of the way from `knot` to the next one.
  struct Position {
    Index knot;
    double fraction;
  };

  /// These snap to a knot within rounding, and throw std::invalid_argument where the path is not
  /// known.
  [[nodiscard]] Position locate(double penalty) const;
  [[nodiscard]] std::vector<double> coef_at(double penalty) const;
  [[nodiscard]] double intercept_at(double penalty) const;
  /// The sign of every coefficient between knots `segment` and `segment + 1`.
  [[nodiscard]] std::vector<int> partition(Index segment) const;
};

/// The mean squared error that chose the model, at one l2.
struct LooCurve {
  double l2 = 0;
  std::vector<double> l1;
  std::vector<double> error;
  std::vector<double> smoothed;  ///< What was minimized; `error` where nothing is smoothed.
  std::vector<double> standard_error;
};

/// What prediction intervals need. They come from `cv` if given, and otherwise from LOO.
struct LinearIntervals {
  IntervalModel widths;
  Leverage leverage;
  /// For whole counts: the mean and the largest of the expected counts on which the widths were
  /// calibrated. 0 if they are not known.
  double mean_count = 0;
  double largest_count = 0;
};

/// The ways to a held-out residual.
enum class Engine {
  closed_form,  ///< Approximate: keeps the signs of the full fit.
  pivots,       ///< Exact: active-set steps from the full fit.
  dual,         ///< Exact: conjugate gradients on the rows x rows system.
  refit,        ///< Exact: a path of its own.
  many_folds,   ///< Approximate: refits by descent, each without a small share of the rows.
};

/// The weighted mean and standard deviation of each column of X. Without an intercept, 0 and the
/// root mean square.
struct ColumnScales {
  std::vector<double> centres;
  std::vector<double> scales;
};

struct ElasticNetFit {
  std::vector<double> coef;
  double intercept = 0;
  double l1 = 0;
  double l2 = 0;
  std::vector<double> loo_residuals;  ///< Exact, unless `loo_engines` has an approximate one.
  double loo_error = 0;               ///< Their weighted mean square.
  double loo_standard_error = 0;
  std::vector<Engine> loo_engines;  ///< Those that gave `loo_residuals`.
  std::optional<double> cv_error;
  std::vector<double> leverage;
  Index n_duplicates = 0;  ///< Rows that repeat an earlier one and were left out with it.
  LinearIntervals intervals;
  ElasticNetPath path;  ///< At the chosen l2, as far as the search went.
  std::vector<LooCurve> curves;
  double null_error = 0;  ///< The mean squared error of the model without features.
  ColumnScales columns;
};

/// Throws if X would be too large for a linear fit, so that a caller need not convert it first.
void check_linear_size(Index rows, Index columns, Storage storage);

/// Chooses the penalties and fits, once per column of y.
std::vector<ElasticNetFit> fit_elastic_net(const LinearData& data,
                                           const ElasticNetOptions& options = {},
                                           const Execution& execution = {});

/// Every knot down to `l1_min`, for a single target.
ElasticNetPath enet_path(const LinearData& data, double l2 = 0, const ModelOptions& model = {},
                         double l1_min = 0, const Execution& execution = {});

/// LOO residuals of a single target, one vector for each entry of `l1`. The closed form keeps the
/// signs of the full fit; where it is undefined, and for groups of over 48 rows, the exact
/// residual takes its place.
std::vector<std::vector<double>> loo_residuals(const LinearData& data, VectorView l1, double l2 = 0,
                                               LooMethod method = LooMethod::exact,
                                               const ModelOptions& model = {}, bool relax = false,
                                               const Execution& execution = {});

/// For each row, the first row that it is a copy of in X and the first column of y, or itself.
/// These are the rows that a fit without groups leaves out together. `categorical` columns hold
/// labels.
std::vector<Index> find_copies(const LinearData& data, Span<Index> categorical = {},
                               const Execution& execution = {});

/// Predictions, row by row, for `coef` of shape targets x features.
std::vector<double> predict_linear(const FeatureView& x, MatrixView coef, VectorView intercept,
                                   const Execution& execution = {});

inline std::vector<double> predict(const ElasticNetFit& fit, const FeatureView& x,
                                   const Execution& execution = {}) {
  const auto coef = MatrixView::row_major(fit.coef.data(), 1, static_cast<Index>(fit.coef.size()));
  return predict_linear(x, coef, {&fit.intercept, 1}, execution);
}

/// Bounds around `predictions` that hold a new response with probability `level`. With
/// `sample_weight`, each is that of a row of its weight, as the fit's rows were weighted.
Interval interval_around(const LinearIntervals& intervals, VectorView predictions,
                         const FeatureView& x, double level = 0.9, const Execution& execution = {},
                         VectorView sample_weight = {});

inline Interval predict_interval(const ElasticNetFit& fit, const FeatureView& x, double level = 0.9,
                                 const Execution& execution = {}, VectorView sample_weight = {}) {
  const std::vector<double> predictions = predict(fit, x, execution);
  return interval_around(fit.intervals, predictions, x, level, execution, sample_weight);
}

}  // namespace loofit
