// A cheap look for pairs of features that act together.
#pragma once

#include "kernel/terms/residuals.hpp"

namespace loofit::kernel {

/// Sorts a sample of the rows into a few bins along each axis that it is asked about.
class PairScreen {
 public:
  explicit PairScreen(const Rows& rows);

  using Pair = std::pair<const GridAxis*, const GridAxis*>;
  /// For each pair, by how many standard deviations of chance the residuals' means differ among its
  /// cells, beyond what either feature does alone.
  [[nodiscard]] std::vector<double> evidence(const std::vector<Pair>& pairs,
                                             const Residuals& residuals, Workers& workers);

 private:
  const std::vector<std::uint8_t>& bins_of(const GridAxis& axis);

  Ids sample_;
  std::vector<std::vector<std::uint8_t>> bins_;  // By column of X.
};

}  // namespace loofit::kernel
