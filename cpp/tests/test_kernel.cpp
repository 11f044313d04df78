#include <cmath>
#include <limits>
#include <vector>

#include "check.hpp"
#include "kernel_table.hpp"

namespace {

using namespace loofit;
using testing::Table;
using testing::throws;

void one_estimate_matches_a_plain_sum() {
  const Table table(150);
  KernelRegressionOptions options;
  options.bandwidth = {0.1, 0.2, 0.5};
  const KernelRegressionFit fit = fit_kernel_regression({table.view(150), table.y}, options);
  const std::vector<double> predicted = predict(fit.model, table.view(150));
  double squares = 0;
  for (Index q = 0; q < 150; ++q) {
    double mass = 0, sum = 0;
    for (Index i = 0; i < 150; ++i) {
      double distance = 0;
      for (Index j = 0; j < 3; ++j)
        distance += std::pow((table.x[3 * q + j] - table.x[3 * i + j]) / options.bandwidth[j], 2);
      mass += std::exp(-distance / 2);
      sum += std::exp(-distance / 2) * table.y[i];
    }
    CHECK(std::abs(predicted[q] - sum / mass) < 1e-10);
    squares += std::pow(table.y[q] - (sum - table.y[q]) / (mass - 1), 2);
  }
  CHECK(std::abs(fit.loo_error - squares / 150) < 1e-10);
}

void every_kernel_learns() {
  const Table table(203);
  for (const Kernel kernel :
       {Kernel::gaussian, Kernel::epanechnikov, Kernel::tricube, Kernel::uniform}) {
    KernelEnsembleOptions ensemble;
    ensemble.kernel = kernel;
    ensemble.terms = KernelEnsembleOptions::Terms::joint;
    for (const KernelModel& model : {fit_kernel_ensemble(table.data(), ensemble).model,
                                     fit_kernel_regression(table.data(), {{}, kernel, 1}).model}) {
      CHECK(table.error_of(model) < 0.2);
      CHECK(predict_gradient(model, table.view(5))[2] == 0);
      const KernelInterval bounds = predict_interval(model, table.view(1));
      CHECK(bounds.lower[0] < bounds.upper[0]);
      CHECK(staged_predict(model, table.view(1)).back() == predict(model, table.view(1))[0]);
    }
  }
}

void bad_input_is_named() {
  Table table(40);
  KernelEnsembleOptions options;
  options.shrink = {1};
  CHECK(
      throws<std::invalid_argument>("shrink", [&] { fit_kernel_ensemble(table.data(), options); }));
  options = {};
  options.terms = KernelEnsembleOptions::Terms::joint;
  KernelModel model = fit_kernel_ensemble(table.data(), options).model;
  CHECK(throws<std::invalid_argument>("columns",
                                      [&] { predict(model, MatrixView::column(table.y)); }));
  KernelParts parts = model.parts();
  std::get<JointComponent>(parts.components.back()).stage_spans.back() += 1000;
  CHECK(throws<std::invalid_argument>("corrupt", [&] { model = KernelModel(parts); }));
  CHECK(throws<std::invalid_argument>("corrupt", [&] { predict(KernelModel(), table.view(1)); }));
  table.x[7] = std::numeric_limits<double>::infinity();
  CHECK(throws<std::invalid_argument>("X contains infinity",
                                      [&] { fit_kernel_regression(table.data()); }));
}

void the_callback_can_interrupt() {
  const Table table(40);
  const Execution refusing{0, [](const Progress&) { return false; }};
  CHECK(
      throws<Interrupted>("interrupted", [&] { fit_kernel_ensemble(table.data(), {}, refusing); }));
}

}  // namespace

int main() {
  return testing::run(one_estimate_matches_a_plain_sum, every_kernel_learns, bad_input_is_named,
                      the_callback_can_interrupt);
}
