// Times the elastic net's calls from C++. Usage: bench_linear rows columns < values
// where the values are the raw doubles of X, by rows, and then of y.

#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>
#include <vector>

#include "loofit/glm.hpp"

namespace {

template <class Work>
void time_best(const char* name, const Work& work) {
  double best = 1e300, total = 0;
  while (total < 0.5) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count());
    total += taken.count();
  }
  std::cout << name << ' ' << best << '\n';
}

void run(loofit::Index rows, loofit::Index columns) {
  using namespace loofit;
  std::vector<double> values(rows * (columns + 1));
  const auto bytes = static_cast<std::streamsize>(values.size() * sizeof(double));
  if (!std::cin.read(reinterpret_cast<char*>(values.data()), bytes)) {
    throw std::runtime_error("too few values on standard input");
  }
  const LinearData data{MatrixView::row_major(values.data(), rows, columns),
                        MatrixView::column({values.data() + rows * columns, rows})};
  ElasticNetOptions lasso;
  lasso.l2 = {0};
  const ElasticNetFit fit = fit_elastic_net(data, lasso)[0];
  time_best("lasso", [&] { fit_elastic_net(data, lasso); });
  time_best("elastic-net", [&] { fit_elastic_net(data); });
  time_best("path", [&] { enet_path(data); });
  time_best("loo", [&] { loo_residuals(data, {&fit.l1, 1}); });
  time_best("predict", [&] { predict(fit, data.x); });
  time_best("interval", [&] { predict_interval(fit, data.x); });
  std::vector<double> classes(rows);
  for (Index row = 0; row < rows; ++row) classes[row] = data.y(row, 0) > 0 ? 1 : 0;
  time_best("logistic-lasso", [&] { fit_glm({data.x, classes}, {Family::logistic, lasso}); });
}

}  // namespace

int main(int count, char** arguments) {
  try {
    if (count != 3) throw std::runtime_error("usage: bench_linear rows columns < values");
    run(std::stol(arguments[1]), std::stol(arguments[2]));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
