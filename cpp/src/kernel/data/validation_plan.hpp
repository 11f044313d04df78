// The folds of an ensemble, and what each of them starts from.
#pragma once

#include "kernel/data/baseline.hpp"

namespace loofit::kernel {

/// Its tests are the test rows of each fold in turn, and its probes a sample of them.
struct Validation {
  /// Draws or checks the folds, and fits the baselines. Terms need few folds, so for them
  /// neighbouring ones are merged.
  Validation(const Rows& rows, const KernelEnsembleOptions& options, Workers& workers);

  [[nodiscard]] Ids test_rows() const;
  /// From a row for each test.
  [[nodiscard]] Matrix at_probes(const Matrix& by_test) const;
  /// The mean over the tests of each row of the caller's X, or NaN for one that has none.
  [[nodiscard]] std::vector<double> by_given_row(const Rows& rows, const Matrix& by_test) const;

  std::vector<Fold> folds;
  std::vector<Baseline> baselines;  ///< For each fold's training rows, and then for all.
  Ids probes;                       ///< Positions among the tests, ascending.
};

}  // namespace loofit::kernel
