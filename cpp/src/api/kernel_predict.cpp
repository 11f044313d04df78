#include "kernel/model/kernel_intervals.hpp"
#include "loofit/kernel.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

using kernel::Wanted;

void check_queries(const KernelParts& model, MatrixView X, Workers& workers) {
  const Index features = length(model.inputs.maps.offsets) - 1;
  require(X.cols == features, "X has ", X.cols, " columns, but the model was fitted to ", features);
  require(X.rows >= 0, "X has a negative number of rows");
  kernel::check_values("X", X, workers);
}

kernel::Sums sums_at(const KernelModel& model, MatrixView X, Wanted wanted,
                     const Execution& execution) {
  Workers workers(execution);
  check_queries(model.parts(), X, workers);
  return kernel::sum_components(model.parts(), X, wanted, workers);
}

std::vector<double> predictions(const KernelModel& model, MatrixView X, Wanted wanted,
                                const Execution& execution) {
  std::vector<double> values = sums_at(model, X, wanted, execution).values;
  for (Index at = 0; at < length(values); ++at) {
    values[at] = kernel::through_link(model.parts().link, values[at]);
    if (!std::isfinite(values[at])) finite_result(values[at], at % X.rows);
  }
  return values;
}

}  // namespace

std::vector<double> predict(const KernelModel& model, MatrixView X, const Execution& execution) {
  return predictions(model, X, Wanted::sum, execution);
}

std::vector<double> staged_predict(const KernelModel& model, MatrixView X,
                                   const Execution& execution) {
  return predictions(model, X, Wanted::sum_by_stage, execution);
}

std::vector<double> predict_gradient(const KernelModel& model, MatrixView X,
                                     const Execution& execution) {
  std::vector<double> slopes = sums_at(model, X, Wanted::gradient, execution).slopes;
  for (Index at = 0; at < length(slopes); ++at) finite_result(slopes[at], at / X.cols);
  return slopes;
}

KernelInterval predict_interval(const KernelModel& model, MatrixView X, double level,
                                const Execution& execution, VectorView sample_weight) {
  Workers workers(execution);
  check_queries(model.parts(), X, workers);
  return kernel::intervals_at(model.parts(), X, level, sample_weight, workers);
}

std::vector<double> effective_neighbors(const KernelModel& model, MatrixView X,
                                        const Execution& execution) {
  return sums_at(model, X, Wanted::mass, execution).masses;
}

}  // namespace loofit
