// The elastic net for classes, counts, survival times and outliers, tuned by held-out deviance:
//
//   minimize  sum_i w_i loss(y_i, b + z_i'a) / sum w  +  sum_j f_j (l1 |a_j| + l2 a_j^2 / 2)
//
// The loss is the negative log-likelihood, or Huber's. The rest is as in elastic_net.hpp.
#pragma once

#include "loofit/elastic_net.hpp"

namespace loofit {

enum class Family {
  gaussian,  ///< What fit_elastic_net uses for bounds.
  logistic,  ///< y numbers the classes from 0. With over two, each has a predictor of its own.
  poisson,
  cox,  ///< y is the time to an event or to censoring.
  huber,
};

enum class Ties { efron, breslow };

struct GlmData {
  FeatureView x;
  VectorView y;
  VectorView sample_weight = {};
  Span<Index> groups = {};  ///< Rows with the same label are left out together.
  VectorView offset = {};   ///< Poisson: added to the predictor.
  VectorView event = {};    ///< Cox: 1 for an event, and 0 for censoring.
  Span<Index> strata = {};  ///< Cox: each label has a baseline hazard of its own.
};

struct GlmOptions {
  Family family = Family::logistic;
  /// Without `relax` or the corrected variant. LooMethod::exact refits without each unit in turn
  /// for the reported error, whatever that costs.
  ElasticNetOptions search = {};
  Ties ties = Ties::efron;
  /// Huber: in the units of y. Unset: 1.345 robust standard deviations of held-out residuals.
  std::optional<double> threshold = {};
};

/// The chance of no event by times[i] is exp(-exp(log_hazard[i] + predictor)).
struct Baseline {
  Index stratum = 0;
  std::vector<double> times;  ///< Of the events, ascending.
  std::vector<double> log_hazard;
};

/// Errors are mean deviances, or mean Huber losses. Results by row and output are row-major.
struct GlmFit {
  Family family = Family::logistic;
  std::vector<double> coef;       ///< Outputs x features.
  std::vector<double> intercept;  ///< One for each output; 0 for Cox.
  double l1 = 0;
  double l2 = 0;
  std::vector<double> loo_predictors;  ///< From refits without the row, and with its offset.
  /// The response less its held-out mean. For Cox, the events less those expected.
  std::vector<double> loo_residuals;
  double loo_error = 0;
  double loo_standard_error = 0;
  /// Engine::refit if each refit lacked a single unit, many_folds if a small share of them, and
  /// closed_form after a blockwise fit.
  Engine loo_engine = Engine::refit;
  double null_error = 0;  ///< Of the model without features.
  std::optional<double> cv_error;
  std::vector<double> leverage;  ///< In the quadratic model of the loss; an estimate.
  Index n_duplicates = 0;
  /// One for each output, at the chosen l2. Entries at the chosen or listed l1 are exact, and the
  /// others good to about two digits.
  std::vector<ElasticNetPath> paths;
  std::vector<LooCurve> curves;
  LinearIntervals intervals;        ///< Not for classes or survival times.
  double threshold = 0;             ///< Huber's.
  std::vector<Baseline> baselines;  ///< Cox's, by ascending stratum.
  ColumnScales columns;
};

GlmFit fit_glm(const GlmData& data, const GlmOptions& options = {},
               const Execution& execution = {});

/// Rows x outputs: the intercept plus X times the coefficients.
inline std::vector<double> linear_predictors(const GlmFit& fit, const FeatureView& x,
                                             const Execution& execution = {}) {
  const auto outputs = static_cast<Index>(fit.intercept.size());
  const Index features = outputs > 0 ? static_cast<Index>(fit.coef.size()) / outputs : 0;
  return predict_linear(x, MatrixView::row_major(fit.coef.data(), outputs, features), fit.intercept,
                        execution);
}

/// What rows x `outputs` predictors stand for: the mean of y, or a chance for every class. For Cox,
/// the log relative hazard, which is the predictor itself.
std::vector<double> means_of(Family family, Index outputs, VectorView predictors,
                             VectorView offset = {});

inline std::vector<double> predict(const GlmFit& fit, const FeatureView& x, VectorView offset = {},
                                   const Execution& execution = {}) {
  const std::vector<double> predictors = linear_predictors(fit, x, execution);
  return means_of(fit.family, static_cast<Index>(fit.intercept.size()), predictors, offset);
}

/// Bounds around `means` that hold a new response with probability `level`.
Interval interval_around(Family family, const LinearIntervals& intervals, VectorView means,
                         const FeatureView& x, double level = 0.9, const Execution& execution = {},
                         VectorView sample_weight = {});

/// Each row's term in the deviance of Cox's partial likelihood. `outcome.x` is not read.
std::vector<double> partial_deviances(const GlmData& outcome, VectorView risk,
                                      Ties ties = Ties::efron);

/// Harrell's index: among the pairs in a stratum whose order of events is known, the weighted share
/// in which the earlier has the higher risk. Equal risks count half, and with no pair it is 1/2.
/// `outcome.x` is not read.
double concordance(const GlmData& outcome, VectorView risk);

}  // namespace loofit
