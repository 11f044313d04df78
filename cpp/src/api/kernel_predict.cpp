#include "kernel/model/bands.hpp"
#include "kernel/model/kernel_intervals.hpp"
#include "kernel/terms/reader.hpp"
#include "loofit/glm.hpp"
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

/// `values` has a column for each row of X.
std::vector<double> finite_by_row(const Matrix& values) {
  for (Index at = 0; at < values.size(); ++at) finite_result(values(at), at / values.rows());
  return {values.data(), values.data() + values.size()};
}

}  // namespace

std::vector<double> predict(const KernelModel& model, MatrixView X, const Execution& execution) {
  return predictions(model, X, Wanted::sum, execution);
}

std::vector<double> predict_proba(const KernelClassifierFit& fit, MatrixView X,
                                  const Execution& execution) {
  require(!fit.scores.empty(), "fit has no scores");
  Matrix scores(length(fit.scores), std::max<Index>(X.rows, 0));
  for (Index k = 0; k < scores.rows(); ++k) {
    const std::vector<double> own = predict(fit.scores[k], X, execution);
    scores.row(k) = as_eigen(own);
  }
  return means_of(Family::logistic, scores.rows(), {scores.data(), scores.size()});
}

std::vector<double> term_effects(const KernelModel& model, MatrixView X,
                                 const Execution& execution) {
  Workers workers(execution);
  const KernelParts& parts = model.parts();
  const kernel::Filled queries = filled(parts, X, workers);
  std::vector<double> effects;
  for (const KernelComponent& component : parts.components) {
    const auto* terms = std::get_if<TermsComponent>(&component);
    if (terms == nullptr) continue;
    kernel::TermReader reader(*terms);
    auto next = queries.unknown.begin();
    for (Index row = 0; row < X.rows; ++row) {
      if (row % 256 == 0) workers.checkpoint();
      Ids unknown;
      for (; next != queries.unknown.end() && next->row == row; ++next)
        unknown.push_back(next->feature);
      reader.move_to(queries.view(), row, unknown);
      for (const Term& term : terms->terms)
        effects.push_back(parts.y_scale * reader.value(term, length(terms->levels) - 1));
    }
  }
  return effects;
}

std::vector<double> standard_errors(const KernelModel& model, MatrixView X,
                                    const Execution& execution) {
  Workers workers(execution);
  return finite_by_row(
      kernel::mean_errors(model.parts(), filled(model.parts(), X, workers), workers).transpose());
}

std::vector<double> gradient_errors(const KernelModel& model, MatrixView X,
                                    const Execution& execution) {
  Workers workers(execution);
  return finite_by_row(
      kernel::slope_errors(model.parts(), filled(model.parts(), X, workers), workers));
}

std::vector<double> effect_errors(const KernelModel& model, MatrixView X, Index column,
                                  const Execution& execution) {
  require(column >= 0 && column < X.cols, "column must be from 0 to ", X.cols - 1, ", got ",
          column);
  Workers workers(execution);
  return finite_by_row(
      kernel::effect_errors(model.parts(), filled(model.parts(), X, workers), column, workers)
          .transpose());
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
