#include "kernel/model/kernel_intervals.hpp"
#include "loofit/kernel.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

using kernel::Wanted;

kernel::Filled filled(const KernelParts& model, MatrixView X, Workers& workers) {
  const Index columns = length(model.inputs.gaps.fills);
  require(X.cols == columns, "X has ", X.cols, " columns, but the model was fitted to ", columns);
  require(X.rows >= 0, "X has a negative number of rows");
  return {"X", X, model.inputs.gaps, workers};
}

kernel::Sums sums_at(const KernelModel& model, MatrixView X, Wanted wanted,
                     const Execution& execution) {
  Workers workers(execution);
  const kernel::Filled queries = filled(model.parts(), X, workers);
  return kernel::sum_components(model.parts(), queries.view(), wanted, workers, queries.unknown);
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
  const std::vector<double> by_feature = sums_at(model, X, Wanted::gradient, execution).slopes;
  const Index features = X.cols + length(model.parts().inputs.gaps.marked);
  std::vector<double> slopes(X.rows * X.cols);
  for (Index row = 0; row < X.rows; ++row) {
    for (Index j = 0; j < X.cols; ++j) {
      if (!std::isnan(X(row, j)))
        slopes[row * X.cols + j] = finite_result(by_feature[row * features + j], row);
    }
  }
  return slopes;
}

KernelInterval predict_interval(const KernelModel& model, MatrixView X, double level,
                                const Execution& execution, VectorView sample_weight) {
  Workers workers(execution);
  return kernel::intervals_at(model.parts(), filled(model.parts(), X, workers), level,
                              sample_weight, workers);
}

std::vector<double> effective_neighbors(const KernelModel& model, MatrixView X,
                                        const Execution& execution) {
  return sums_at(model, X, Wanted::mass, execution).masses;
}

}  // namespace loofit
