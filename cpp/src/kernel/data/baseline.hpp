#pragma once

#include "kernel/data/rows.hpp"
#include "support/curve.hpp"

namespace loofit::kernel {

inline double effect_of(const LabelComponent& component, double label) {
  const Index at = Curve(component.labels, component.effects).find(label);
  return at < 0 ? 0 : component.effects[at];
}

/// What stages are added to, in standard deviations of y.
struct Baseline {
  static Baseline mean_of(const Rows& rows, const Ids& train);
  /// An elastic net on the numeric features, or the mean where too little is left to tune one.
  static Baseline line_through(const Rows& rows, const Ids& train, Workers& workers);

  /// The part that depends on one feature, at a value of it.
  [[nodiscard]] double term(Index feature, double value) const;
  [[nodiscard]] double residual(const Rows& rows, Index row) const;
  /// A line can miss a far test row by any amount, which no stage could mend, and which would swamp
  /// the loss. So stages see it held as near to y as a mean would be. The next gives the rest.
  [[nodiscard]] double predictor_in_reach(const Rows& rows, Index row) const;
  [[nodiscard]] double beyond_reach(const Rows& rows, Index row) const;
  [[nodiscard]] double curvature(Index row) const {
    return curvatures.size() > 0 ? curvatures[row] : 1;
  }

  double intercept = 0;
  LinearComponent line;  ///< Without coefficients for a mean.
  std::vector<LabelComponent> labels;
  /// Unless empty, each row's residual, and a factor for its weight: a quadratic model of any loss.
  Eigen::VectorXf residuals = {}, curvatures = {};
};

}  // namespace loofit::kernel
