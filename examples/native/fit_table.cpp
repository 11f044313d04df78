// Fits both methods and a classifier to a table on standard input: the numbers of rows and
// features, then each row's features and response.

#include <iomanip>
#include <iostream>
#include <loofit/elastic_net.hpp>
#include <loofit/glm.hpp>
#include <loofit/kernel.hpp>
#include <vector>

namespace {

void print(const char* name, const std::vector<double>& values) {
  std::cout << name << std::setprecision(17);
  for (const double value : values) std::cout << ' ' << value;
  std::cout << '\n';
}

void fit_table() {
  loofit::Index rows = 0, features = 0;
  if (!(std::cin >> rows >> features) || rows < 0 || features < 0) {
    throw std::runtime_error("expected the numbers of rows and features");
  }
  std::vector<double> x, y;
  double value = 0;
  for (loofit::Index i = 0; i < rows; ++i) {
    for (loofit::Index j = 0; j <= features; ++j) {
      if (!(std::cin >> value)) throw std::runtime_error("expected a number");
      (j < features ? x : y).push_back(value);
    }
  }
  const auto table = loofit::MatrixView::row_major(x.data(), rows, features);
  std::cout << "instruction_set " << loofit::instruction_set() << '\n';

  const auto net = loofit::fit_elastic_net({table, loofit::MatrixView::column(y)})[0];
  print("penalties", {net.l1, net.l2});
  print("coef", net.coef);
  print("loo_error", {net.loo_error});

  // A classifier of whether the response is above the first row's. Classes are numbered from 0.
  std::vector<double> classes(y.size());
  for (std::size_t i = 0; i < y.size(); ++i) classes[i] = y[i] > y[0] ? 1 : 0;
  const auto classifier = loofit::fit_glm({table, classes}, {loofit::Family::logistic});
  print("probabilities", loofit::predict(classifier, table));

  const auto ensemble = loofit::fit_kernel_ensemble({table, y});
  print("validation_loss", ensemble.validation_loss);
  print("predictions", loofit::predict(ensemble.model, table));
}

}  // namespace

int main() {
  try {
    fit_table();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
