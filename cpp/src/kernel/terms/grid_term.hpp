// A function of one or two features that grows by Nadaraya-Watson stages on a grid.
#pragma once

#include "kernel/terms/residuals.hpp"

namespace loofit::kernel {

/// What terms share while they take turns.
struct TermSpace {
  ByTermLane sums, along_first, means, blended, one, stage;
};

class GridTerm {
 public:
  /// The axes must outlive it.
  GridTerm(const GridAxis& first, const GridAxis& second, double damping);

  /// In each lane, takes a step with the kernel that gains most for its degrees of freedom, if that
  /// beats `price`.
  void visit(Residuals& residuals, double price, TermSpace& space, Workers& workers);

  /// `rewind` takes from the predictor what the term has added since the last `mark`.
  void mark() { marked_ = values_; }
  void rewind(Residuals& residuals, Workers& workers) const;

  [[nodiscard]] bool is_pair() const { return !b_.positions.empty(); }
  [[nodiscard]] bool is_used() const { return used_; }
  [[nodiscard]] const GridAxis& first() const { return a_; }
  [[nodiscard]] const GridAxis& second() const { return b_; }
  /// The largest gain for a degree of freedom that the last visit saw.
  [[nodiscard]] double promise() const { return promise_; }
  /// The fall in the loss that its steps have made, over all lanes.
  [[nodiscard]] double gain() const { return gain_; }

  /// The lanes' functions, each with its share, cell by cell.
  [[nodiscard]] Vector values(const TermLanes& shares) const;
  /// The weight in each cell, in one lane.
  [[nodiscard]] Vector masses(Index lane) const;
  /// For each kernel that was used: its width along each axis, then the steps' mean length.
  [[nodiscard]] std::vector<double> kernels(const TermLanes& shares) const;

 private:
  /// A rung along each axis.
  struct GridKernel {
    const Rung* a;
    const Rung* b;
    Index offset;  ///< Of its means among those of all kernels.
    TermLanes freedom = TermLanes::Zero();
    TermLanes steps = TermLanes::Zero();

    [[nodiscard]] Index size() const { return a->gather.rows() * b->gather.rows(); }
  };

  /// Applies one of the bands of every kernel to the grid `in`.
  void gather(Band Rung::* band, const ByTermLane& in, ByTermLane& out, TermSpace& space) const;
  void weigh(Residuals& residuals, TermSpace& space, Workers& workers);
  /// For each lane one of the kernels, or -1.
  using Choice = Eigen::Array<int, simd::kTermLanes, 1>;
  /// Sets `space.stage` from the chosen kernels' means. The next shortens it, and adds it.
  void blend(const Choice& chosen, TermSpace& space) const;
  void take_step(const Choice& chosen, const TermLanes& shares, TermSpace& space);
  [[nodiscard]] Index cells() const { return a_.cells() * b_.cells(); }

  const GridAxis& a_;
  const GridAxis& b_;
  float damping_;
  std::vector<GridKernel> kernels_;
  Index means_ = 0;
  ByTermLane masses_, inverse_masses_, values_, marked_;
  double promise_ = kInfinity, gain_ = 0;
  Index visits_ = 0;
  bool used_ = false;
};

}  // namespace loofit::kernel
