#pragma once

#include <tuple>

#include "tuning/error_sums.hpp"
#include "tuning/search_space.hpp"

namespace loofit {

/// A guarded curve has fewer points, and the exact residual of every row of high leverage.
enum class Guard { plain, guarded };

struct CurveKey {
  double l2 = 0;
  Guard guard = Guard::plain;

  bool operator<(const CurveKey& other) const {
    return std::tie(l2, guard) < std::tie(other.l2, other.guard);
  }
};

/// What was measured at one l1. Errors are in variances of y.
struct CurvePoint {
  double l1 = 0;
  Index size = 0;  ///< The number of selected features.
  double training_error = 0;
  double squared_norm = 0;  ///< Of the penalized, standardized coefficients.
  ErrorSums errors;
  bool far_end_is_better = false;  ///< For a measurer that can tell.
};

/// The held-out error along l1 at one l2. It is told points until it has seen enough.
class ErrorCurve {
 public:
  ErrorCurve(SearchSpace space, CurveKey key);

  /// Points come in descending order of l1. Those after the end are ignored.
  void tell(const CurvePoint& point, const UnitWeights& weights);
  /// Smooths, once all is told.
  void finish();
  /// Whether the points ran out while it was still falling, or far above what least squares is
  /// known to reach.
  [[nodiscard]] bool fell_short() const;

  [[nodiscard]] bool is_open() const { return state_ == State::open; }
  /// Whether it must be measured again, guarded. Where features rest on a few rows each, as in
  /// sparse data, the closed form can double the error and hide all that the path gains.
  [[nodiscard]] bool is_inflated() const { return state_ == State::inflated; }
  /// Whether the last point is not the best.
  [[nodiscard]] bool has_turned() const {
    return !points_.error.empty() && points_.error.back() > least_error_;
  }
  [[nodiscard]] CurveKey key() const { return key_; }
  [[nodiscard]] const LooCurve& points() const { return points_; }

  /// The least smoothed error, or infinity if no l1 was within reach.
  [[nodiscard]] double score() const;
  /// The l1 that a rule picks. There must be a point.
  [[nodiscard]] double best_l1(Rule rule) const;
  /// The best l1, from `l1` up, among those whose model could do little harm if it fitted only
  /// noise.
  [[nodiscard]] double harmless_l1(double l1) const;

 private:
  enum class State { open, risen, level, inflated };

  [[nodiscard]] Index best_point() const;
  [[nodiscard]] bool far_end_promises(Index size, double margin) const;

  /// The share by which the error of a point with so many features is raised before it competes.
  [[nodiscard]] double doubt_at(Index size) const;
  [[nodiscard]] Index points_past_minimum() const;
  [[nodiscard]] bool is_clearly_above_least(double error, Index size) const;
  [[nodiscard]] bool inflates(double generalized, double freedom, const UnitWeights& weights) const;
  [[nodiscard]] bool has_levelled_off() const;
  [[nodiscard]] bool interpolates(double training_error) const;

  SearchSpace space_;
  CurveKey key_;
  LooCurve points_;
  std::vector<double> squared_norms_;
  std::vector<double> doubts_;
  double least_error_;
  double least_generalized_;
  Index size_at_least_ = 0, last_size_ = 0;
  Index points_above_ = 0;
  State state_ = State::open;
};

}  // namespace loofit
