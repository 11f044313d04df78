// Times the kernel methods from C++, on a noisy wave. Usage: bench_kernel rows columns [threads]

#include "loofit/kernel.hpp"

#include <chrono>
#include <cmath>
#include <iostream>
#include <random>
#include <string>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

/// Prints the seconds that `work` takes, and returns its result.
template <class Work>
auto timed(const std::string& name, const Work& work) {
  const Clock::time_point start = Clock::now();
  auto result = work();
  std::cout << name << ' ' << std::chrono::duration<double>(Clock::now() - start).count() << '\n';
  return result;
}

void run(loofit::Index rows, loofit::Index columns, const loofit::Execution& execution) {
  using namespace loofit;
  if (rows < 2 || columns < 1) throw std::runtime_error("needs at least 2 rows and 1 column");
  std::mt19937_64 engine(rows);
  std::vector<double> values(rows * columns);
  for (double& value : values) value = std::uniform_real_distribution<>()(engine);
  const auto X = MatrixView::row_major(values.data(), rows, columns);
  std::vector<double> y(rows);
  for (Index i = 0; i < rows; ++i) {
    y[i] = std::sin(8 * X(i, 0) * (0.5 + X(i, columns / 2))) + X(i, columns - 1) +
           std::normal_distribution<>(0, 0.3)(engine);
  }
  const auto time_queries = [&](const std::string& method, const KernelModel& model) {
    timed(method + "-predict", [&] { return predict(model, X, execution); });
    timed(method + "-gradient", [&] { return predict_gradient(model, X, execution); });
    timed(method + "-interval", [&] { return predict_interval(model, X, 0.9, execution); });
  };
  const KernelData data{X, y};
  time_queries("ensemble",
               timed("ensemble", [&] { return fit_kernel_ensemble(data, {}, execution).model; }));
  time_queries("single",
               timed("single", [&] { return fit_kernel_regression(data, {}, execution).model; }));
}

}  // namespace

int main(int count, char** arguments) {
  try {
    if (count < 3) throw std::runtime_error("usage: bench_kernel rows columns [threads]");
    run(std::stol(arguments[1]), std::stol(arguments[2]),
        {count > 3 ? std::stoi(arguments[3]) : 0, {}});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
