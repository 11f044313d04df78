#pragma once

#include "linear/lars/homotopy.hpp"

namespace loofit {

/// Without a Gram matrix, the homotopy sees only the features near their bounds. This picks them
/// for a stretch of knots, and then checks the stretch against all the others.
class Screen {
 public:
  /// Fewer features are cheaper to follow than to screen.
  static constexpr Index kFewestFeatures = 256;
  /// A stretch takes l down by this factor.
  static constexpr double kStretch = 0.9;
  /// A correlation seldom moves faster than l does, so those below this share of their bound will
  /// seldom reach it within a stretch.
  static constexpr double kNear = 2 * kStretch - 1;

  /// `correlations` are those of all features where the first stretch begins.
  Screen(const Columns& columns, const Penalty& penalty, Vector correlations);

  [[nodiscard]] Vector residual(const Homotopy& at) const;
  /// Sorted, with the active and the unpenalized ones.
  [[nodiscard]] Ids near_features(const Homotopy& at) const;
  /// Adds to `working` the features that should have entered a stretch with these `residuals` at
  /// the knots `l`. If there are none, it moves on to the stretch's end and returns true.
  bool verify(Ids& working, const double* l, const std::vector<Vector>& residuals, double noise,
              Workers& workers);

 private:
  const Columns& columns_;
  const Penalty& penalty_;
  Ids all_features_;
  Vector correlations_;
};

}  // namespace loofit
