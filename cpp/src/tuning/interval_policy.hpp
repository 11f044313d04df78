// Every statistical threshold of the prediction intervals, with its reason.
#pragma once

#include "loofit/common.hpp"

namespace loofit {

struct IntervalPolicy {
  /// So many held-out rows pin a coverage of 0.9 down to a standard deviation of 0.003.
  Index most_rows = 8192;
  /// While the noise is learned, errors count up to this factor times this quantile, so that an
  /// outlier cannot pass for a noisy region. The scores keep them as they are.
  double clip_factor = 2;
  double clipped_quantile = 0.98;

  /// A feature is tried as an input of the noise for so many rows, within these bounds. Fewer rows
  /// could not tell more of them from chance.
  Index rows_per_input = 32;
  Index fewest_inputs = 16;
  Index most_inputs = 64;
  /// Further curves gain little, and each costs a pass per fold.
  Index most_curves = 5;
  /// A curve must raise the held-out log-likelihood by this much, and by more for each input that
  /// had the chance to. Constant noise passes that about once in a hundred fits.
  double least_gain = 2;
  double gain_per_log_input = 0.4;
  /// Each bin is drawn towards the common level as if by this many rows.
  double prior_rows = 2;
  /// A held-out prediction moves slightly against the row's own response. Among tied rows that
  /// would give the error away, so it is read no finer than this share of the median error.
  double prediction_resolution = 0.5;

  /// The noise is tried as these powers of 1 / weight, from survey weights (0) to exposures (1/2).
  double weight_power_step = 0.125;
  double largest_weight_power = 0.5;
};

inline constexpr IntervalPolicy kIntervalPolicy;

}  // namespace loofit
