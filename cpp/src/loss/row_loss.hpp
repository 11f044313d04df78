// A loss that is a sum over rows.
#pragma once

#include <utility>

#include "linalg/running_sum.hpp"
#include "loss/loss.hpp"

namespace loofit {

/// Beyond this a chance or a rate is as good as 0, and its products would be subnormal.
constexpr double kLeastExponent = -30;

/// A few rows with all their lanes, as flat arrays.
template <class T>
struct RowBlock {
  static constexpr Index kSize = 512;
  using Values = Eigen::Array<T, Eigen::Dynamic, 1, 0, kSize>;

  Values y;
  Values constant;          ///< See RowLoss.
  std::vector<Values> eta;  ///< By output, with the offset.
  Index output = 0;
  // For the family to fill.
  Values loss, descent, curvature;
};

/// `Terms` fills a RowBlock of either precision.
template <class Terms>
class RowLoss final : public LossOf<RowLoss<Terms>> {
 public:
  /// `offset` and `constant`, the part of a row's loss that depends on y alone, may be empty.
  explicit RowLoss(Vector y, Terms terms = {}, Vector offset = {}, Vector constant = {})
      : terms_(terms),
        y_(std::move(y)),
        offset_(std::move(offset)),
        constant_(std::move(constant)) {}

  template <class T, int L>
  [[nodiscard]] LanesOf<double, L> expand_lanes(const Expansion<T, L>& at) const {
    using Block = RowBlock<T>;
    Block block;
    block.eta.resize(at.eta.size());
    block.output = at.output;
    typename Block::Values offset;
    RunningSum<LanesOf<double, L>> total;
    for (Index first = 0; first < y_.size(); first += Block::kSize / L) {
      const Index rows = std::min(Block::kSize / L, y_.size() - first);
      const auto flat = [&](auto& by_lane) {
        using Flat = Eigen::Array<T, Eigen::Dynamic, 1>;
        constexpr bool kConst = std::is_const_v<std::remove_reference_t<decltype(by_lane)>>;
        return Eigen::Map<std::conditional_t<kConst, const Flat, Flat>>(by_lane.data() + first * L,
                                                                        rows * L);
      };
      const auto spread = [&](const Vector& by_row, typename Block::Values& out) {
        out.resize(rows * L);
        for (Index i = 0; i < rows; ++i)
          out.template segment<L>(i * L).setConstant(static_cast<T>(by_row[first + i]));
      };
      spread(y_, block.y);
      if (constant_.size() > 0) spread(constant_, block.constant);
      for (Index k = 0; k < length(at.eta); ++k) block.eta[k] = flat(at.eta[k]);
      if (offset_.size() > 0) {
        spread(offset_, offset);
        block.eta[0] += offset;
      }
      terms_(block);
      flat(at.descent) = flat(at.shares) * block.descent;
      flat(at.curvature) =
          flat(at.shares) * block.curvature.max(T(1 / kLongestStep) * block.descent.abs());
      if (at.row_losses != nullptr) std::copy_n(block.loss.data(), rows, at.row_losses + first);
      block.loss *= flat(at.shares);
      // In pairs, since a step is judged by the last digits of this sum.
      for (Index left = rows; left > 1; left -= left / 2)
        block.loss.head(left / 2 * L) += block.loss.segment((left - left / 2) * L, left / 2 * L);
      total += block.loss.template head<L>().template cast<double>();
    }
    return total.value();
  }

 private:
  Terms terms_;
  Vector y_, offset_, constant_;
};

}  // namespace loofit
