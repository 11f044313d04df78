// The terms of one predictor, and which pairs join them.
#pragma once

#include <deque>
#include <set>

#include "kernel/terms/grid_term.hpp"
#include "kernel/terms/pairs.hpp"

namespace loofit::kernel {

/// The axes of the columns that take part, which all predictors share.
class GridAxes {
 public:
  /// Of very many columns, it keeps those that promise most.
  GridAxes(const Rows& rows, Residuals& residuals, Workers& workers);

  [[nodiscard]] const std::vector<GridAxis>& singles() const { return singles_; }
  /// The coarser axis of singles()[index].
  const GridAxis& paired(Index index, Workers& workers);

  const GridAxis nothing;
  PairScreen screen;

 private:
  const Rows& rows_;
  std::vector<GridAxis> singles_;
  std::vector<std::unique_ptr<GridAxis>> paired_;
};

class TermSet {
 public:
  TermSet(GridAxes& axes, double damping);

  /// Visits every term that might beat the price.
  void sweep(Residuals& residuals, double price, TermSpace& space, Workers& workers);
  /// Admits the most promising new pairs among the leading features.
  void add_pairs(const Residuals& residuals, Workers& workers);

  /// As for a GridTerm.
  void mark();
  void rewind(Residuals& residuals, Workers& workers) const;

  /// The most that a degree of freedom may gain.
  [[nodiscard]] double promise() const;
  [[nodiscard]] const std::deque<GridTerm>& terms() const { return terms_; }

 private:
  GridAxes& axes_;
  double damping_;
  std::deque<GridTerm> terms_;  // The single features come first.
  std::vector<double> bounds_;  // What each term may promise by now.
  std::vector<std::pair<Index, Index>> pairs_;
};

}  // namespace loofit::kernel
