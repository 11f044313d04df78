#include <cmath>

#include "api/glm_options.hpp"
#include "kernel/fit/ensemble.hpp"
#include "kernel/fit/estimate.hpp"
#include "loofit/kernel.hpp"
#include "support/validation.hpp"
#include "tuning/kernel_policy.hpp"
#include "tuning/term_policy.hpp"

namespace loofit {
namespace {

using kernel::Rows;
using Terms = KernelEnsembleOptions::Terms;

constexpr Index kMostStages = 10'000;
constexpr double kMostKernelClasses = 256;

void check_common(const KernelData& data, Kernel kernel, bool exact) {
  require(kernel >= Kernel::gaussian && kernel <= Kernel::uniform, "kernel is not a known kernel");
  require(!exact || data.X.rows <= kernel::kMostExactRows,
          "exact sums take quadratic time, and are limited to ", kernel::kMostExactRows,
          " rows, but X has ", data.X.rows);
}

void require_features(const KernelData& data, Index limit, const char* method) {
  require(data.X.cols <= limit, "X has ", data.X.cols, " columns, beyond the limit of ", limit,
          " for ", method);
}

void check_options(const KernelData& data, const KernelEnsembleOptions& options) {
  check_common(data, options.kernel, options.exact);
  require(!options.shrink.empty(), "shrink must list at least one factor");
  for (const double shrink : options.shrink) {
    require(shrink > 0 && shrink < 1, "shrink must lie strictly between 0 and 1, got ", shrink);
  }
  require(options.patience.value_or(0) >= 0, "patience must not be negative, got ",
          options.patience.value_or(0));
  require(options.damping >= 0 && std::isfinite(options.damping),
          "damping must be finite and not negative, got ", options.damping);
  require(options.max_stages >= 1 && options.max_stages <= kMostStages,
          "max_stages must be from 1 to ", kMostStages, ", got ", options.max_stages);

  require(options.terms >= Terms::automatic && options.terms <= Terms::joint, "terms is not known");
  if (options.start == KernelEnsembleOptions::Start::range) {
    require(options.terms != Terms::additive,
            "start=\"range\" builds joint stages, so terms cannot be \"additive\"");
    require_features(data, kernel::kMostUnscreenedFeatures, "start=\"range\"");
  }
}

Index class_count(const char* name, VectorView labels) {
  double highest = 0;
  for (const double label : labels) {
    require(label >= 0 && label == std::floor(label), name, " must number the classes from 0, got ",
            label);
    highest = std::max(highest, label);
  }
  require(highest < kMostKernelClasses, name, " has ", highest + 1,
          " classes, beyond the limit of ", kMostKernelClasses);
  return static_cast<Index>(highest) + 1;
}

}  // namespace

KernelEnsembleFit fit_kernel_ensemble(const KernelData& data, const KernelEnsembleOptions& options,
                                      const Execution& execution) {
  check_options(data, options);
  Workers workers(execution);
  workers.begin_stage("preparing", 1);
  Rows rows(data, workers, options.X_val, options.y_val);
  const bool published = options.start == KernelEnsembleOptions::Start::range;
  if (!published) rows.cap_weights(kKernelPolicy.stage_weight_cap_power);
  KernelEnsembleOptions settled = options;
  // With one feature, the two kinds of stage are the same.
  const bool suffices = rows.features() == 1 || (rows.features() <= kTermPolicy.few_features &&
                                                 rows.training() >= kTermPolicy.plenty_of_rows);
  if (options.terms == Terms::automatic && (published || suffices)) settled.terms = Terms::joint;
  return kernel::fit_regression(rows, settled, workers);
}

KernelClassifierFit fit_kernel_classifier(const KernelData& data,
                                          const KernelEnsembleOptions& options,
                                          const Execution& execution) {
  check_options(data, options);
  require(options.start == KernelEnsembleOptions::Start::infinite &&
              options.base == KernelEnsembleOptions::Base::kernel,
          "a classifier takes neither start=\"range\" nor base=\"linear\"");
  Workers workers(execution);
  workers.begin_stage("preparing", 1);
  Rows rows(data, workers, options.X_val, options.y_val);
  rows.cap_weights(kKernelPolicy.stage_weight_cap_power);
  const Index classes = std::max(class_count("y", data.y), class_count("y_val", options.y_val));
  const Vector labels = rows.given_responses(data, options.y_val);
  const auto trained = labels.head(rows.training());
  require_variety(Family::logistic, trained.maxCoeff(), trained.maxCoeff() - trained.minCoeff());
  return kernel::fit_classes(rows, labels, classes, options, workers);
}

KernelRegressionFit fit_kernel_regression(const KernelData& data,
                                          const KernelRegressionOptions& options,
                                          const Execution& execution) {
  check_common(data, options.kernel, options.exact);
  require(options.degree == 0 || options.degree == 1, "degree must be 0 or 1, got ",
          options.degree);
  require_features(data, kernel::kMostUnscreenedFeatures, "a single estimate");
  if (options.degree == 1) require_features(data, kernel::kMostLocalLinearFeatures, "degree=1");
  const Index given = length(options.bandwidth);
  require(given <= 1 || given == data.X.cols, "bandwidth has ", given, " values, but X has ",
          data.X.cols, " columns");
  for (const double bandwidth : options.bandwidth)
    require(bandwidth > 0, "bandwidth must be positive, got ", bandwidth);

  Workers workers(execution);
  workers.begin_stage("preparing", 1);
  const Rows rows(data, workers);
  return kernel::fit_estimate(rows, options, workers);
}

}  // namespace loofit
