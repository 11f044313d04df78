// One column of X as the axis of a grid, with a ladder of ever narrower kernels along it.
#pragma once

#include "kernel/data/rows.hpp"
#include "simd/term_loops.hpp"

namespace loofit::kernel {

using TermLanes = Eigen::Array<float, simd::kTermLanes, 1>;
/// A column for each row or cell.
using ByTermLane = Eigen::Array<float, simd::kTermLanes, Eigen::Dynamic>;

/// The positions of the largest `most` scores, in descending order.
Ids largest_first(const std::vector<double>& scores, Index most);

/// The cell of a value, plus the way from it to the next. NaN is in the last cell.
double position_on(const TermAxis& axis, double value);

class Band {
 public:
  Band() = default;
  /// Each row's nonzero entries should be adjacent.
  explicit Band(const Eigen::MatrixXf& dense);
  static Band identity(Index size);

  [[nodiscard]] Index rows() const { return length(first_); }
  /// Along the middle axis of `outer` x columns x `inner` values.
  void apply(Index outer, Index inner, const float* in, float* out) const {
    simd::term_loops().apply({rows(), columns_, first_.data(), offsets_.data(), weights_.data()},
                             outer, inner, in, out);
  }

 private:
  Index columns_ = 0;
  std::vector<std::int32_t> first_, offsets_ = {0};
  std::vector<float> weights_;
};

/// Bell-shaped kernels at even steps, which add up to 1 at every cell. A stage takes the weighted
/// mean of the residuals under each, and blends those means by the same kernels.
struct Rung {
  Band gather;   ///< Kernels x cells.
  Band squares;  ///< The same, squared.
  Band blend;    ///< Cells x kernels.
  /// The standard deviation of a Gaussian kernel that smooths as much, in coordinates.
  double width = 0;
  float damping = 1;  ///< Multiplies that of the ensemble.
};

enum class Detail { single, paired };

struct GridAxis {
  GridAxis(const Rows& rows, Index column, Detail detail, Workers& workers);
  /// The second axis of a grid that needs only one.
  GridAxis();

  [[nodiscard]] Index cells() const { return length(axis.knots) + 1; }
  [[nodiscard]] simd::Placement placement(Index first_row) const {
    return {positions.empty() ? nullptr : &positions[first_row], between_cells};
  }

  TermAxis axis;
  std::vector<float> positions;  ///< Of all rows.
  bool between_cells = false;
  std::vector<Rung> rungs;  ///< From wide to narrow.
  double unit = 1;          ///< The length in X of one unit of coordinate, over its middle half.
};

}  // namespace loofit::kernel
