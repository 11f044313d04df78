// The statistical thresholds that only the other losses need, with their reasons.
#pragma once

#include "loofit/common.hpp"

namespace loofit {

struct GlmPolicy {
  /// A curve that has turned ends once the training error is under this share of the held-out one.
  /// The fit is then learning rows by heart, and its coefficients only grow.
  double memorized = 0.25;
  /// Any curve ends once the classes or times are separated to this share of the empty model's
  /// deviance. More confidence gains nothing, and makes a new row's mistake dear.
  double separated = 1e-3;
  /// One whose step gains under this share goes on while a score test promises more from the far
  /// end, by so many standard deviations.
  double stalling = 1e-3;
  double far_deviations = 4;
  /// With heavy tails a few rows make up much of the reported error, and the other rows of their
  /// folds would disturb them. They are refitted singly until that noise is under this share of the
  /// error, but no more than so many of them.
  double fold_noise = 0.004;
  Index most_influential_units = 64;

  /// Huber's threshold, in robust standard deviations. It loses 5% of efficiency on normal noise.
  double huber_deviations = 1.345;
  /// That deviation is at least this share of the spread of y, which single precision resolves.
  double least_huber_spread = 1e-4;
  /// It comes from a lasso's held-out residuals. Under a threshold that proves this many times too
  /// large, outliers have inflated those, and the lasso is fitted again.
  double loose_threshold = 3;

  // Blockwise fits.

  /// The rows are dealt into folds, each of which is reduced to a quadratic model. More folds
  /// choose with less noise, so they are as many as have this many coefficients in all, within
  /// limits.
  Index fold_coefficients = 4096;
  Index fewest_block_folds = 8;
  Index most_block_folds = 32;
  /// The penalties are chosen afresh until a step lowers the deviance by less than this share, but
  /// in no more than so many passes.
  double settled_step = 3e-3;
  int choosing_passes = 8;
  /// Above this leverage one Newton step is no guide to a refit, which at worst loses the feature
  /// that rests on the row.
  double trusted_leverage = 0.5;
};

inline constexpr GlmPolicy kGlmPolicy;

}  // namespace loofit
