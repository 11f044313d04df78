// Every statistical threshold of the kernel methods, with its reason. Tolerances for rounding, and
// the sizes at which sums are approximated, stay with the code that they protect.
#pragma once

#include "loofit/common.hpp"

namespace loofit {

struct KernelPolicy {
  /// To a search, no row weighs more than the mean times the row count to this power. One heavy row
  /// would otherwise be all that validates.
  double weight_cap_power = 0.5;
  /// To the default ensemble, none weighs more than the mean times the row count to this power. The
  /// fit then still passes through it, but wide stages can see the other rows.
  double stage_weight_cap_power = 1;
  /// A sample needs so many rows of a label to show what the label does.
  Index rows_per_label = 12;

  // Warping a feature.

  /// A feature is warped when its distribution function strays from a straight line by more than
  /// its rows over this, within bounds. With many rows or one feature, narrow stages adapt by
  /// themselves.
  double rows_per_unevenness = 4000;
  double least_unevenness = 0.1;
  double most_unevenness = 0.4;
  /// How closely the warp then follows that function: no closer than its noise, times sqrt(rows).
  double rank_noise = 0.4;

  // The survey of residuals.

  /// False discovery rates. A feature left out at first is costly, and a second search is too.
  double first_rate = 0.1;
  double later_rate = 0.03;
  /// The levels of one grid overlap, and amount to about this many independent tests.
  double tests_per_grid = 3;
  /// Residuals are clipped at this many standard deviations, or one outlier would pass for
  /// structure.
  double clipped_deviations = 4;
  /// The features admitted at first, and a third as many at each later survey. Kernels on more
  /// reach too few rows.
  Index most_admitted = 24;
  /// The inverse bandwidths that resolve a grid, in bins, and a few labels. Many need more,
  /// or all the others together would outweigh a row's own.
  double scale_per_bin = 1;
  double separating_scale = 2;

  // The stages.

  /// With more features than this, each opens at a wider bandwidth: squared distances add up, and
  /// a kernel on all of them must still reach some rows.
  double roomy_features = 6;
  /// With more labels than this, a feature's own effects go into the baseline; see
  /// label_effects.hpp.
  Index many_labels = 32;
  /// Candidates within this many standard errors of the best count as equally good.
  double doubtful_errors = 2;
  /// A fall in the loss by a smaller share is not progress to an automatic patience.
  double least_progress = 1e-4;
  /// That patience, as the logarithm of the narrowing to try in vain.
  double patience = 0.65;
  /// A feature whose structure is known to be this many times finer than its bandwidth closes that
  /// gap by a factor of `leap` a stage. Many stages that change nothing would overfit the others.
  double far_behind = 32;
  double leap = 4;
  /// A kernel with a sharp edge reverses some waves, which many similar stages then amplify. So it
  /// also tries this shrink factor.
  double shrink_for_uniform = 0.6;

  // Repeated searches.

  /// A larger plan has more chances to fit the noise, so its loss must be below this share.
  double clear_gain = 0.99;
  /// Tests on up to so many rows miss weak features. Where half of the features matter,
  /// the others probably do too, and all are tried.
  Index few_rows = 1000;

  /// Each search costs as much as the first.
  int most_searches = 6;
  int most_failed_searches = 2;

  // The bandwidths of a single estimate.

  /// Where the search starts for a feature that shows no structure. At 0 it could not move.
  double faint_scale = 0.25;
  /// Each tuned bandwidth lowers the leave-one-out error as much as this many coefficients would,
  /// since it can single out a row's nearest neighbour. Intervals allow for that.
  Index coefficients_per_bandwidth = 3;
  /// A steep local plane is followed so many standard deviations from the mean of its rows, times
  /// the root of one plus their weight. Further out, a few close rows would give it any slope.
  double plane_reach = 2;
  /// A feature is replicated if its distinct values have so many rows on average. Replicates
  /// predict each other at any bandwidth, so nothing would judge a local line between them. Its
  /// bandwidth is therefore at least this share of their widest gap, which makes its slope smooth.
  Index replicates = 3;
  double least_share_of_gap = 0.55;
  /// Where the widest gap is so many times the mean one, evenly spaced values are tried too.
  double uneven_gaps = 1.2;
};

inline constexpr KernelPolicy kKernelPolicy;

}  // namespace loofit
