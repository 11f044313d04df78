// Every statistical threshold of the elastic net's search, with its reason. Tolerances for rounding
// and sizes of caches stay with the code that they protect.
#pragma once

#include "loofit/common.hpp"

namespace loofit {

struct LinearPolicy {
  // Where a curve is measured.

  /// The step of the grid in log(l1): fine enough for smoothing to average several jumps.
  double log_step = 0.1;
  /// Steps per point once knots are skipped. The curve is smooth there, and each point is dear.
  Index sampled_stride = 3;
  /// This factor below the last knot, the fit is as good as the one at l1 = 0, which comes next.
  double past_last_knot = 20;
  /// So it is once the lasso's penalty is this share of the ridge's.
  double ridge_dominates = 0.1;

  // Where it ends.

  /// An error is clearly above the least one by a share of this over the root of the row count,
  /// which is how the noise in a difference of errors falls.
  double clear_rise = 3;
  /// On tall data neighbouring fits are so alike that the error of so many rows is a clear rise
  /// too.
  double clear_rows = 30;
  /// So many such points in a row end a curve. A guarded one has longer steps, and needs one fewer.
  Index points_past_minimum = 3;
  /// Under a weak ridge, a dip long after the last gain is chance. So the rise that counts as clear
  /// shrinks to nothing as this share of the rows is added in features.
  double patience = 0.35;
  /// A lasso whose training error is under this share of its held-out one all but interpolates. Its
  /// predictions hardly move any more, while each exact residual takes ever more pivots.
  double interpolating = 0.005;
  /// A path with fewer features is cheap, and is followed on in case a deeper fall follows.
  Index short_path = 64;

  // Descent.

  /// Its step in log(l1). Errors of real refits are smooth, and this one loses under 0.3% of them.
  double descent_log_step = 0.3;
  /// It takes up to so many steps at once, down to this many times the l1 at which the first
  /// feature would enter by chance. The least error does not lie above that.
  double quiet_stride = 3;
  double quiet_margin = 1.5;
  /// The error of a lasso gets noisier as its features near the rows in number. With h for their
  /// ratio, up to a limit, a point's error counts as higher by a share of this times h / (1 - h),
  /// over the root of the number of units.
  double saturation_doubt = 0.75;
  double most_doubted_leverage = 0.9;
  /// Below this share of the first l1, the next is 0.
  double least_descent_l1 = 1e-5;
  /// A sampled curve has levelled off once a step gains less than this share of the error.
  double least_gain = 2e-5;
  /// Folds are made so many that they raise the error of leave-one-out by about this share at most.
  double fold_bias = 0.007;
  /// Standardizing a fold on its own rows raises its error by up to this share times the odds of
  /// the mean leverage. Only where that is slight can a curve's folds give the reported error.
  double rescaling_bias = 0.2;
  /// An approximation stands in for it only if it would cost this many times the rest of the fit,
  /// or of a fit of so many nanoseconds, for which nobody waits.
  double exact_allowance = 2;
  double unnoticed_cost = 5e7;

  // Chance dips. Among more features than rows, a lasso now and then fits noise well enough to fool
  // a held-out error. What such a model can cost is the variance of its predictions, so that is
  // limited unless there is evidence of a signal.

  /// The limit, as a share of the variance of y.
  double chance_variance = 0.05;
  /// Evidence is the fall in the logarithm of the exact error, times the root of the number of
  /// units, plus this much for each factor of e by which the strongest correlation is unlikely.
  double evidence_per_log_odds = 0.3;
  /// Pure noise seldom gives more than this, plus so much times log(features / rows).
  double chance_evidence = 0.75;
  double chance_per_log_width = 1;

  // When the closed form cannot be trusted.

  /// A row gets its exact residual if 1 - leverage is below this share of its mean: on a plain
  /// curve, where one such row could veto the rest of the path,
  double plain_slack = 0.2;
  /// and on a guarded one.
  double guarded_slack = 0.9;
  /// A plain curve is inflated if it exceeds generalized cross-validation by this factor, plus the
  /// error of so many rows, at a point within `contending` of the least error. That gives every row
  /// the mean leverage, so the two agree where both are sound,
  double inflation = 1.02;
  double inflating_rows = 15;
  double contending = 1.1;
  /// which takes this share of the rows to be left as degrees of freedom.
  double least_freedom = 0.25;

  // Smoothing.

  /// A local parabola needs a window this much wider to have the variance of a local average.
  double parabola_width = 1.6;
  /// A parabola would dig a trough beside a cliff, so a rise counts only up to this factor.
  double highest_cliff = 2;

  // The ridge, in powers of ten of the l2 that halves a typical coefficient.

  /// Tried beside 0. Descent tries the first only if the next changes the error as much as a ridge
  /// that helps, and on tall data the last only if the one before is best.
  int first_power = -2;
  int last_power = 0;
  /// Beyond these a ridge is lost in rounding, or leaves nothing of the fit.
  int lowest_power = -10;
  int highest_power = 5;
  /// A weaker ridge is tried while the weakest is best, and has at most this share of the lasso's
  /// error.
  double ridge_helps = 0.98;
  /// A stronger one is tried while the strongest is best. Many weak effects want a ridge of about
  /// columns / rows, so below that it need only be this close to the best.
  double close_to_best = 1.03;
  /// With fewer rows per column, the closed form is harder on the lasso than on a ridge, so exact
  /// errors decide between them.
  Index run_off_rows = 100;
  /// The best of several ridges is flattered by its selection, and is the less sparse model. It
  /// must win by a share of this over the root of the number of units.
  double ridge_margin = 0.5;
};

inline constexpr LinearPolicy kLinearPolicy;

}  // namespace loofit
