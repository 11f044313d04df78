#include <cmath>
#include <limits>
#include <vector>

#include "check.hpp"
#include "loofit/kernel.hpp"

namespace {

using namespace loofit;
using testing::throws;

/// Evenly scattered points with a smooth response, and a third column of labels.
struct Table {
  explicit Table(Index count) : rows(count) {
    for (Index i = 0; i < rows; ++i) {
      const auto scattered = [i](double step) {
        return std::fmod(static_cast<double>(i) * step, 1);
      };
      x.insert(x.end(),
               {scattered(0.754877666), scattered(0.569840291), static_cast<double>(i % 3)});
      truth.push_back(std::sin(6 * x[3 * i]) + x[3 * i + 1] + (i % 3 == 1 ? 0.5 : 0));
      y.push_back(truth.back() +
                  0.4 * (scattered(static_cast<double>(i % 1009) * 0.414213562) - 0.5));
    }
  }

  [[nodiscard]] MatrixView view(Index count) const {
    return MatrixView::row_major(x.data(), count, 3);
  }
  [[nodiscard]] KernelData data() const { return {view(rows), y, {}, {}, labels}; }

  [[nodiscard]] double error_of(const KernelModel& model) const {
    const std::vector<double> predicted = predict(model, view(100));
    double squares = 0;
    for (Index i = 0; i < 100; ++i) squares += std::pow(predicted[i] - truth[i], 2);
    return std::sqrt(squares / 100);
  }

  Index rows;
  std::vector<double> x, y, truth;
  std::vector<Index> labels = {2};
};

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

void merged_rows_give_one_result_on_any_threads() {
  const Table table(20'100);
  KernelEnsembleOptions options;
  options.shrink = {0.6};
  options.max_stages = 10;
  const KernelEnsembleFit one = fit_kernel_ensemble(table.data(), options, {1, {}});
  const KernelEnsembleFit three = fit_kernel_ensemble(table.data(), options, {3, {}});
  CHECK(predict(one.model, table.view(500)) == predict(three.model, table.view(500)));
  CHECK(table.error_of(one.model) < 0.2);
  CHECK(table.error_of(fit_kernel_regression(table.data(), {{0.02, 0.05, 0.1}}).model) < 0.05);
}

void bad_input_is_named() {
  Table table(40);
  KernelEnsembleOptions options;
  options.shrink = {1};
  CHECK(
      throws<std::invalid_argument>("shrink", [&] { fit_kernel_ensemble(table.data(), options); }));
  KernelModel model = fit_kernel_ensemble(table.data()).model;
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
  return testing::run(one_estimate_matches_a_plain_sum, every_kernel_learns,
                      merged_rows_give_one_result_on_any_threads, bad_input_is_named,
                      the_callback_can_interrupt);
}
