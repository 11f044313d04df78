#pragma once

#include <vector>

#include "kernel/data/points.hpp"

namespace loofit::kernel {

/// An order of the points in which runs of 16, 256, ... are compact, with coordinate j weighed by
/// scales[j].
std::vector<Index> spatial_order(Points points, const std::vector<double>& scales,
                                 Workers& workers);

/// Cells of nearby points, each of which can stand in a kernel sum for its members. Cells are
/// only ever split, and the halves stay adjacent, so that consecutive cells are close.
class Partition {
 public:
  struct Cell {
    Index begin;  ///< The members are order()[begin] up to order()[end].
    Index end;
  };

  /// Starts from one cell for each label, or from a single one. The views must outlive it.
  Partition(Points points, VectorView weights, std::vector<bool> categorical, Workers& workers,
            Span<Index> labels = {});

  /// Splits cells until there are `max_cells`, or until none has a spread above `tolerance`. The
  /// spread is the sum over coordinates of variance times scale squared.
  void refine(const std::vector<double>& scales, double tolerance, Index max_cells,
              Workers& workers);

  [[nodiscard]] Index size() const { return length(cells_); }
  [[nodiscard]] Span<Index> members(Index c) const {
    return {order_.data() + cells_[c].begin, cells_[c].end - cells_[c].begin};
  }
  [[nodiscard]] const std::vector<Index>& order() const { return order_; }
  /// Weighted means, with a majority level for a categorical coordinate.
  [[nodiscard]] const std::vector<double>& centres() const { return centres_; }

 private:
  [[nodiscard]] double spread(Index c, const std::vector<double>& scales) const;
  void summarize(Cell cell, double* centre, double* variance, Workers& workers) const;
  Index split(Index c, const std::vector<double>& scales);
  void split_all(const std::vector<Index>& chosen, const std::vector<double>& scales,
                 Workers& workers);

  Points points_;
  VectorView weights_;
  std::vector<bool> categorical_;

  std::vector<Index> order_;
  std::vector<Cell> cells_;
  std::vector<double> centres_;
  std::vector<double> variances_;
};

}  // namespace loofit::kernel
