#pragma once

#include <cmath>
#include <vector>

#include "loofit/kernel.hpp"

namespace loofit::testing {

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

}  // namespace loofit::testing
