#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "loofit/common.hpp"

namespace loofit {

/// Mergeable sums over held-out units (rows, groups or folds) for an error and its standard error.
struct ErrorSums {
  static constexpr Index kSums = 3;

  /// `loss` is the weighted sum over the unit's rows.
  void add_unit(double loss, double weight) {
    sums[0] += loss;
    sums[1] += loss * loss;
    sums[2] += loss * weight;
  }
  void merge(const double* other) {
    for (Index i = 0; i < kSums; ++i) sums[i] += other[i];
  }

  std::array<double, kSums> sums{};
};

/// The part of those sums that does not depend on the model.
struct UnitWeights {
  void add(double weight) {
    units += 1;
    total += weight;
    squares += weight * weight;
  }

  [[nodiscard]] double effective_size() const { return total * total / squares; }
  [[nodiscard]] double error(const ErrorSums& errors) const { return errors.sums[0] / total; }
  [[nodiscard]] double standard_error(const ErrorSums& errors) const {
    const double mean = error(errors);
    const double spread = errors.sums[1] - 2 * mean * errors.sums[2] + mean * mean * squares;
    return std::sqrt(std::max(spread, 0.0) * units / std::max(units - 1, 1.0)) / total;
  }

  double units = 0;
  double total = 0;
  double squares = 0;
};

}  // namespace loofit
