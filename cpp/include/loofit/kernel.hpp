// Kernel regression: one estimate, or a sequential ensemble of them.
//
// With a product kernel w_i(x) = prod_j K((x_j - X_ij) / c_j), a Nadaraya-Watson estimate is
//
//     NW(v; c)(x) = sum_i w_i v_i / (sum_i w_i + damping).
//
// The ensemble starts from the mean of y and adds NW(residual; c) stage by stage. Each stage
// narrows one bandwidth, chosen by the validation error.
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

using KernelComponent = std::variant<LinearComponent, LabelComponent, JointComponent>;

/// How the sum of the components becomes a prediction.
enum class Link { identity };

struct KernelIntervals {
  IntervalModel widths;  ///< Its inputs are coordinates.
  double thin_mass = 1;  ///< With fewer neighbours than this, little is known about y.
  /// For some categorical features, the errors where the label was not seen in training.
  std::vector<Index> unseen_features;
  std::vector<WidthModel> unseen;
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

struct KernelEnsembleFit {
  KernelModel model;
  Index n_stages = 0;
  double shrink = 0;
  std::vector<double> bandwidths;       ///< Stages x features, row-major, in the units of X.
  std::vector<double> validation_loss;  ///< Mean squared error after each stage.
  std::vector<double> feature_importances;
};

struct KernelRegressionFit {
  KernelModel model;
  std::vector<double> bandwidth;
  double loo_error = 0;  ///< Mean squared leave-one-out residual.
};

using KernelInterval = Interval;

/// Throws if X would be too large for any kernel fit, so that a caller need not assemble it first.
void check_kernel_size(Index rows, Index columns);

KernelEnsembleFit fit_kernel_ensemble(const KernelData& data,
                                      const KernelEnsembleOptions& options = {},
                                      const Execution& execution = {});

KernelRegressionFit fit_kernel_regression(const KernelData& data,
                                          const KernelRegressionOptions& options = {},
                                          const Execution& execution = {});

// The result for one row of X never depends on the other rows.

std::vector<double> predict(const KernelModel& model, MatrixView X,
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

/// The sum of the last stage's kernel weights, where an average row at the query counts 1.
std::vector<double> effective_neighbors(const KernelModel& model, MatrixView X,
                                        const Execution& execution = {});

}  // namespace loofit
