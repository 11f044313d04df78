// Kernel regression: one estimate, or a sequential ensemble of them.
//
// With a product kernel w_i(x) = prod_j K((x_j - X_ij) / c_j), a Nadaraya-Watson estimate is
//
//     NW(v; c)(x) = sum_i w_i v_i / (sum_i w_i + damping).
//
// An ensemble starts from the mean of y and adds NW(residual; c) stage by stage, with ever narrower
// bandwidths. Its joint stages span all features at once, and its terms one or two at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "loofit/common.hpp"
#include "loofit/interval.hpp"

namespace loofit {

/// A Gaussian bandwidth is a standard deviation; any other is the radius of the support.
enum class Kernel { gaussian, epanechnikov, tricube, uniform };

struct KernelData {
  MatrixView X;  ///< NaN stands for a missing value.
  VectorView y;
  VectorView sample_weight = {};  ///< Relative. A row of weight 0 is left out.
  Span<Index> groups = {};        ///< Rows with the same label never validate each other.
  Span<Index> categorical = {};   ///< Columns of X whose values are unordered labels.
};

struct KernelEnsembleOptions {
  /// `infinite` ignores a feature until it helps, and warps and prunes features. `range` is the
  /// published rule: every feature as it is, from a bandwidth equal to its range.
  enum class Start { infinite, range };
  /// What the stages are added to: the mean of y, or an elastic net tuned by leave-one-out.
  enum class Base { kernel, linear };
  /// `automatic` blends the other two. It is `joint` with Start::range, or if terms could add
  /// nothing.
  enum class Terms { automatic, additive, joint };

  std::vector<double> shrink = {0.9};  ///< Factors in (0, 1); the one that validates best is kept.
  Kernel kernel = Kernel::gaussian;
  Start start = Start::infinite;
  Base base = Base::kernel;
  /// Stages without progress to go on for. Unset: until the residuals show no structure.
  std::optional<Index> patience;
  double damping = 1.0;
  Index max_stages = 500;
  bool exact = false;  ///< Sum over every pair of rows, in double precision and quadratic time.

  /// Validation uses X_val and y_val, or else `folds`, or else `n_folds` random folds.
  Index n_folds = 5;
  std::uint64_t seed = 0;
  std::vector<Fold> folds;
  MatrixView X_val;
  VectorView y_val;

  Terms terms = Terms::automatic;
};

struct KernelRegressionOptions {
  /// One for all features or one for each; infinity is allowed. Empty: chosen by leave-one-out.
  std::vector<double> bandwidth;
  Kernel kernel = Kernel::gaussian;
  int degree = 0;      ///< 0: Nadaraya-Watson. 1: local linear.
  bool exact = false;  ///< Keep to exact sums above 20,000 rows too.
};

/// How missing values are read. Each vector but the last has an entry for every column of X.
struct Gaps {
  std::vector<double> fills;       ///< The mean, or for labels a value that none of them has.
  std::vector<double> deviations;  ///< The standard deviation; 0 for labels.
  /// The numeric columns that had gaps in training. Each adds a categorical feature after those of
  /// X, which is 1 in a gap. At a gap in any other, a prediction does without that column.
  std::vector<Index> marked;
};

/// What a kernel makes of the features.
struct KernelInputs {
  Curves maps;  ///< For each feature, from its values to the coordinate that kernels act on.
  std::vector<Index> categorical;
  Gaps gaps;
};

/// coef . x
struct LinearComponent {
  std::vector<double> coef;
  Leverage leverage;
  double error_size = 0;  ///< Of the line alone, in the units of y.
};

/// What each label of a categorical feature adds. An unseen one adds nothing.
struct LabelComponent {
  Index feature = 0;
  std::vector<double> labels;  ///< Ascending.
  std::vector<double> effects;
};

enum class GaussianForm {
  plain,
  truncated,  ///< Replaced by a polynomial of bounded support.
  nearest,    ///< Reaches the nearest row however far, as a single estimate does.
};

/// A sum of stages, each a kernel estimate over the same features, in units of `y_scale`.
struct JointComponent {
  Kernel kernel = Kernel::gaussian;
  GaussianForm gaussian = GaussianForm::plain;
  int degree = 0;
  double damping = 0;
  /// Once a local plane is `y_scale` away from the mean of its rows, it is followed only so many of
  /// their standard deviations out, and further as they grow in number. 0: any distance.
  double reach = 0;

  std::vector<Index> features;     ///< The features that the stages may use.
  std::vector<double> scales;      ///< Stages x `features`: inverse bandwidths, in coordinates.
  std::vector<double> centres;     ///< Centres x `features`: rows, or means of nearby rows.
  std::vector<double> weights;     ///< The weight of the rows behind each centre.
  std::vector<Index> stage_spans;  ///< Stages x 2: the first centre and the number of centres.
  std::vector<double> values;      ///< For each stage in turn, its centres' weighted residuals.
};

/// The cells of a grid along one column: one for each knot, and a last one for any other label or a
/// gap. Between numeric knots values are interpolated, and beyond them held.
struct TermAxis {
  Index feature = 0;
  Index mark = -1;                  ///< The feature that marks its gaps, if any.
  std::vector<double> knots;        ///< Ascending: values, or labels.
  std::vector<double> coordinates;  ///< Of the knots, from 0 to 1. Empty for labels.
  double width = 1e6;               ///< Of the narrowest kernel along it, in coordinates,
  std::vector<double> neighbours;   ///< and the weight under that kernel at each cell.
};

/// A function of one or two features. Its cells go row by row, with the first axis down.
struct Term {
  std::vector<Index> axes;
  std::vector<double> values;   ///< Stages x cells, from the stage that began it. Their mean is 0.
  std::vector<double> masses;   ///< The weight of the rows in each cell.
  std::vector<double> kernels;  ///< For each: a width along every axis, then its steps' length.
};

/// A level plus a sum of terms, in units of `y_scale`. It holds no training row.
struct TermsComponent {
  std::vector<double> levels;  ///< After each stage.
  std::vector<TermAxis> axes;
  std::vector<Term> terms;
  double weight = 1;  ///< Of all rows.
};

using KernelComponent =
    std::variant<LinearComponent, LabelComponent, JointComponent, TermsComponent>;

/// How the sum of the components becomes a prediction.
enum class Link { identity };

struct KernelIntervals {
  IntervalModel widths;  ///< Its inputs are coordinates.
  double thin_mass = 1;  ///< With fewer neighbours than this, little is known about y.
  /// For some categorical features, the errors where the label was not seen in training.
  std::vector<Index> unseen_features;
  std::vector<WidthModel> unseen;
  double joint_share = 1;  ///< As in KernelStages.
  /// What groups, copies and uneven weights multiply the standard error of a mean by.
  double clustering = 1;
  double error_size = 1;  ///< The root mean square of the held-out errors.
};

/// A fitted model as plain data: prediction = link(intercept + the sum of the components).
struct KernelParts {
  Link link = Link::identity;
  double intercept = 0;
  double y_scale = 1;
  KernelInputs inputs;
  std::vector<KernelComponent> components;
  KernelIntervals intervals;
};

/// What prediction needs, for either method. It never changes, so copies share their parts.
class KernelModel {
 public:
  KernelModel() = default;
  /// Throws std::invalid_argument unless the parts are safe to evaluate.
  explicit KernelModel(KernelParts parts);

  /// Throws std::invalid_argument for a model that has none.
  [[nodiscard]] const KernelParts& parts() const;

 private:
  std::shared_ptr<const KernelParts> parts_;
};

/// Terms and joint stages go side by side, so that each stage takes both a share of their way.
struct KernelStages {
  Index n_stages = 0;
  double shrink = 0;
  std::vector<double> bandwidths;  ///< Stages x features, row-major, in the units of X: the least.
  std::vector<double> validation_loss;  ///< Mean squared error, or deviance, after each stage.
  std::vector<double> feature_importances;
  /// Row-major, from the folds that tested each row, and NaN if none did. For classes, the scores.
  std::vector<double> loo_predictions;
  double null_error = 0;   ///< The validation loss without features.
  double joint_share = 0;  ///< Of the prediction; the terms have the rest.
};

struct KernelEnsembleFit : KernelStages {
  KernelModel model;
};

struct KernelClassifierFit : KernelStages {
  /// The log-odds of the second of two classes, or with more classes a score for each.
  std::vector<KernelModel> scores;
};

struct KernelRegressionFit {
  KernelModel model;
  std::vector<double> bandwidth;
  double loo_error = 0;  ///< Mean squared leave-one-out residual.
  double null_error = 0;
  std::vector<double> loo_predictions;  ///< NaN for a row that was not left out.
};

using KernelInterval = Interval;

/// Throws if X would be too large for any kernel fit, so that a caller need not assemble it first.
void check_kernel_size(Index rows, Index columns);

KernelEnsembleFit fit_kernel_ensemble(const KernelData& data,
                                      const KernelEnsembleOptions& options = {},
                                      const Execution& execution = {});

/// y and y_val number the classes from 0. The base is the classes' shares, and the start infinite.
KernelClassifierFit fit_kernel_classifier(const KernelData& data,
                                          const KernelEnsembleOptions& options = {},
                                          const Execution& execution = {});

KernelRegressionFit fit_kernel_regression(const KernelData& data,
                                          const KernelRegressionOptions& options = {},
                                          const Execution& execution = {});

// The result for one row of X never depends on the other rows.

std::vector<double> predict(const KernelModel& model, MatrixView X,
                            const Execution& execution = {});

/// Rows x classes, row-major.
std::vector<double> predict_proba(const KernelClassifierFit& fit, MatrixView X,
                                  const Execution& execution = {});

/// Rows x terms, row-major: what each of the model's terms adds, in the order of its parts.
std::vector<double> term_effects(const KernelModel& model, MatrixView X,
                                 const Execution& execution = {});

/// Stages x rows, row-major: the prediction after each stage.
std::vector<double> staged_predict(const KernelModel& model, MatrixView X,
                                   const Execution& execution = {});

/// Rows x features, row-major, in the units of X. It is 0 for a categorical feature.
std::vector<double> predict_gradient(const KernelModel& model, MatrixView X,
                                     const Execution& execution = {});

/// Bounds that hold a new observation with probability `level`. With `sample_weight`, each is that
/// of a row of its weight, as the fit's rows were weighted.
KernelInterval predict_interval(const KernelModel& model, MatrixView X, double level = 0.9,
                                const Execution& execution = {}, VectorView sample_weight = {});

// Standard errors that allow for bias as well as variance, so that normal bands from them hold
// their level on average over the domain of the rows.

/// Of the predictions.
std::vector<double> standard_errors(const KernelModel& model, MatrixView X,
                                    const Execution& execution = {});
/// Of the gradient, and in its layout.
std::vector<double> gradient_errors(const KernelModel& model, MatrixView X,
                                    const Execution& execution = {});
/// Of what one column adds at its values in X, on average over the other columns.
std::vector<double> effect_errors(const KernelModel& model, MatrixView X, Index column,
                                  const Execution& execution = {});

/// The sum of the narrowest kernel's weights, where an average row at the query counts 1.
std::vector<double> effective_neighbors(const KernelModel& model, MatrixView X,
                                        const Execution& execution = {});

}  // namespace loofit
