// Squared error. A row's error is (y - eta)^2, which is twice its negative log-likelihood.
#pragma once

#include "simd/linear_loops.hpp"
#include "tuning/error_sums.hpp"

namespace loofit {

struct SquaredError {
  /// The weighted loss of one row.
  static double of(double residual, double weight) { return weight * residual * residual; }

  /// The weighted loss of several rows. One without weight may have any residual.
  static double total(Index rows, const double* residuals, const double* weights) {
    double sum = 0;
    for (Index i = 0; i < rows; ++i) sum += weights[i] > 0 ? of(residuals[i], weights[i]) : 0;
    return sum;
  }

  /// Adds rows that are each a unit of their own.
  static void add_rows(ErrorSums& errors, Index rows, const double* residuals,
                       const double* weights) {
    simd::linear_loops().add_losses(rows, residuals, weights, errors.sums.data());
  }

  /// By how much the weighted loss falls if the prediction moves by `step`.
  static double reduction(double residual, double step, double weight) {
    return weight * step * (2 * residual - step);
  }
};

}  // namespace loofit
