#include <cmath>

#include "check.hpp"
#include "kernel_table.hpp"

namespace {

using namespace loofit;
using testing::Table;
using Terms = KernelEnsembleOptions::Terms;

void effects_add_up_on_any_threads() {
  const Table table(4200);
  KernelEnsembleOptions options;
  options.terms = Terms::additive;
  const KernelModel model = fit_kernel_ensemble(table.data(), options, {1, {}}).model;
  const std::vector<double> predicted = predict(model, table.view(2));
  CHECK(predicted ==
        predict(fit_kernel_ensemble(table.data(), options, {3, {}}).model, table.view(2)));
  CHECK(table.error_of(model) < 0.05);
  const std::vector<double> effects = term_effects(model, table.view(2));
  double difference = 0;
  for (std::size_t t = 0; t < effects.size() / 2; ++t)
    difference += effects[t] - effects[effects.size() / 2 + t];
  CHECK(std::abs(difference - (predicted[0] - predicted[1])) < 1e-9);
}

void gaps_and_bands() {
  Table table(200);
  for (Index i = 100; i < 200; i += 5) table.x[3 * i] = std::nan("");
  const KernelModel model = fit_kernel_ensemble(table.data()).model;
  CHECK(table.error_of(model) < 0.2);
  const std::vector<double> values = {0.5, 0.5, 1, 0.5, std::nan(""), 7};
  const auto queries = MatrixView::row_major(values.data(), 2, 3);
  const std::vector<double> errors = standard_errors(model, queries);
  CHECK(errors[0] > 0 && errors[0] < 0.2 && errors[1] > errors[0]);
  CHECK(gradient_errors(model, queries)[0] > 0);
  CHECK(effect_errors(model, queries, 0)[0] > 0);
  CHECK(predict_gradient(model, queries)[4] == 0);
}

void classes_are_told_apart() {
  Table table(300);
  for (Index i = 0; i < table.rows; ++i)
    table.y[i] = table.y[i] < 0.2 ? 0 : (table.y[i] < 1.1 ? 1 : 2);
  for (const Terms terms : {Terms::automatic, Terms::joint}) {
    KernelEnsembleOptions options;
    options.terms = terms;
    const KernelClassifierFit fit = fit_kernel_classifier(table.data(), options);
    const std::vector<double> chances = predict_proba(fit, table.view(100));
    double own = 0;
    for (Index i = 0; i < 100; ++i) own += chances[3 * i + static_cast<Index>(table.y[i])] / 100;
    CHECK(own > 0.75);
    CHECK(fit.validation_loss.back() < fit.null_error / 2);
  }
}

}  // namespace

int main() {
  return testing::run(effects_add_up_on_any_threads, gaps_and_bands, classes_are_told_apart);
}
