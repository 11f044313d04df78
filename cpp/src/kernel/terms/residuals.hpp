// What the stages so far leave of y, for all folds at once.
#pragma once

#include <functional>
#include <memory>

#include "kernel/data/validation_plan.hpp"
#include "kernel/terms/axis.hpp"
#include "loss/loss.hpp"

namespace loofit::kernel {

/// Makes the loss of the listed rows.
using LossOfRows = std::function<std::unique_ptr<Loss>(const Ids& rows)>;

/// Lane k is fitted to the training rows of fold k, and the next one to all of them.
///
/// Each predictor in turn has a quadratic model of the loss: a weight for every row, which is 0
/// where it is held out, and a residual.
class Residuals {
 public:
  Residuals(const Rows& rows, const Validation& validation, const LossOfRows& loss_of,
            Workers& workers);

  [[nodiscard]] Index outputs() const { return loss_->traits.outputs; }
  [[nodiscard]] Index lanes() const { return lanes_; }
  /// Whether `take_up` changes the weights.
  [[nodiscard]] bool reweighs() const { return !loss_->traits.quadratic; }

  /// Takes up the model for one predictor, and moves its level to the best one.
  void take_up(Index output, Workers& workers);
  /// Puts a level back to what it was.
  void reset_level(Index output, const TermLanes& level);
  /// The sum of its moves.
  [[nodiscard]] TermLanes level(Index output) const { return levels_.col(output); }
  /// By how much each lane's baseline lies above that of all rows, in the mean over those.
  [[nodiscard]] const TermLanes& head_start() const { return head_start_; }

  /// Sums on the grid of two axes: of the weights, or of the weighted residuals.
  enum class Sum { weights, residuals };
  void spread(const GridAxis& a, const GridAxis& b, Sum sum, ByTermLane& grid, Workers& workers);
  /// Adds a function on that grid to the predictor.
  void add(const GridAxis& a, const GridAxis& b, const ByTermLane& grid, Workers& workers);

  /// Of the fit to all rows.
  [[nodiscard]] float weight(Index row) const { return weights_(lanes_ - 1, row); }
  [[nodiscard]] float residual(Index row) const { return residuals_(lanes_ - 1, row); }

  /// Of the validation's tests at these positions, ascending, each by the lane of its fold.
  [[nodiscard]] Matrix held_out(const Ids& tests) const;
  /// On all tests, or a large sample of them.
  [[nodiscard]] double held_out_loss() const;
  /// Of all rows, with a column for each predictor.
  [[nodiscard]] Eigen::MatrixXf predictors(Index lane) const;

 private:
  /// A loss has four lanes, so that each of our rows is two of its own.
  using HalfRows = ByLaneOf<float, 4>;

  [[nodiscard]] float predictor(Index output, Index lane, Index row) const;

  const Validation& validation_;
  Index lanes_;
  std::unique_ptr<Loss> loss_, test_loss_;
  Ids judged_;  // Positions among the tests.
  Vector test_shares_;
  HalfRows shares_, descent_, curvature_;
  std::vector<HalfRows> predictors_;  // As they were at the last expansion.
  Index output_ = -1;
  TermLanes head_start_ = TermLanes::Zero();
  ByTermLane weights_, residuals_, first_residuals_, levels_;
  std::vector<ByTermLane> partial_grids_;
};

}  // namespace loofit::kernel
