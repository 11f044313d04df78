#pragma once

#include "kernel/data/rows.hpp"

namespace loofit::kernel {

/// What stages are added to, in standard deviations of y.
struct Baseline {
  static Baseline mean_of(const Rows& rows, const Ids& train);
  /// An elastic net on the numeric features, or the mean where too little is left to tune one.
  static Baseline line_through(const Rows& rows, const Ids& train, Workers& workers);

  [[nodiscard]] double residual(const Rows& rows, Index row) const;

  double intercept = 0;
  LinearComponent line;  ///< Without coefficients for a mean.
};

}  // namespace loofit::kernel
