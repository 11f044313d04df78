// The terms as they stood after some sweeps, and the model that those make.
#pragma once

#include "kernel/terms/sweeps.hpp"
#include "kernel/terms/term_set.hpp"

namespace loofit::kernel {

struct Snapshot {
  Snapshot() = default;
  Snapshot(const std::vector<TermSet>& sets, const Residuals& residuals, const TermLanes& shares,
           double held_out_loss, const Ids& probed_tests);

  /// Its values are empty if the term was not yet in use.
  struct OfTerm {
    Vector values;
    std::vector<double> kernels;
    double gain = 0;
  };
  std::vector<std::vector<OfTerm>> terms;  ///< By predictor.
  std::vector<TermLanes> lane_levels;
  std::vector<double> levels;
  double loss = 0;
  Matrix probes;
};

/// The masses are those of `lane`.
FittedTerms assembled(std::vector<Snapshot>& stages, const std::vector<TermSet>& sets,
                      const Rows& rows, Index lane);

}  // namespace loofit::kernel
