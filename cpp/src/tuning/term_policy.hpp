// Every statistical threshold of the terms, of the joint stages beside them, and of the confidence
// bands, with its reason. The values were chosen on real tables; see docs/accuracy.md.
#pragma once

#include <algorithm>
#include <cmath>

#include "loofit/common.hpp"

namespace loofit {

struct TermPolicy {
  // Grids.

  /// Knots go this far by rank, and the rest by value. Ranks alone would lose gaps and tails, and
  /// values alone the crowd beside an outlier.
  double share_by_rank = 0.5;
  /// Finer grids gain nothing from so many rows, and cost time.
  [[nodiscard]] static Index single_knots(Index rows) {
    return static_cast<Index>(std::clamp(1.2 * std::sqrt(static_cast<double>(rows)), 24.0, 256.0));
  }
  [[nodiscard]] static Index paired_knots(Index rows) {
    return static_cast<Index>(
        std::clamp(3.6 * std::pow(static_cast<double>(rows), 0.25), 8.0, 32.0));
  }
  /// In a pair, rarer labels share a cell.
  Index paired_labels = 24;
  /// Each rung is so many times narrower than the last. Repeated steps fill in between them.
  double single_ladder = 1.8;
  double paired_ladder = 2.4;
  /// The widths that stand for a straight line, and for kernels that tell labels apart.
  double line_width = 1.5;
  double label_width = 0.3;
  /// Of the ensemble's damping. Short steps already hold a thin cell back.
  double damping = 0.7;
  /// A label's wider rung has so many times that, and so sees only common labels.
  float heavy_damping = 10;
  /// Of more features, only those that promise most get a term.
  Index most_features = 256;
  /// Neighbours are counted over at least this width, since wider stages bridge smaller gaps.
  double least_neighbourhood = 0.05;

  // Steps.

  /// Added to a kernel's degrees of freedom. A pair was picked among many, and pays more for that.
  float least_freedom = 0.05F;
  float pair_freedom = 0.2F;
  /// A step takes this share of what it could, plus more the further it beats the price, up to a
  /// limit. Short steps let correlated features share an effect.
  float least_step = 0.1F;
  float largest_step = 0.5F;
  /// A stage is stretched up to so many times, to make up for its own smoothing.
  float longest_step = 2;
  /// In log-odds: the most that one row may ask for.
  float largest_residual = 3;
  /// Curvatures change slowly, and summing them doubles the cost of a visit.
  Index visits_per_weighing = 4;

  // Sweeps.

  /// The price falls by this factor a sweep, but stays within these shares of the best gain.
  double price_fall = 0.85;
  double lowest_price = 0.2;
  double highest_price = 0.7;
  /// Gains of so many times the noise need no care, and the price then falls faster by this factor.
  double plain_signal = 1000;
  double haste = 0.7;
  /// A term is left alone until its last promise, grown by this factor a sweep, reaches the price.
  double waking = 1.05;
  /// The price halves in a stage.
  Index sweeps_per_stage = 4;
  Index usual_sweeps = 40;
  Index most_sweeps = 200;
  /// So many sweeps without lowering the held-out loss by this share end the search.
  Index patience = 5;
  double least_progress = 5e-4;
  /// At each stage, up to so many pairs among the leading features join, if they show this many
  /// standard deviations of evidence.
  Index paired_features = 12;
  Index new_pairs = 8;
  double pair_evidence = 1;

  // Joint stages beside the terms.

  /// Up to so many features, joint stages are as good as terms, and are searched for in full.
  Index few_features = 3;
  /// With no other features and so many rows, terms would add only to the time.
  Index plenty_of_rows = 50'000;
  /// A feature counts among those if the terms have gained so many times the noise from it.
  double chance_gain = 60;
  /// Otherwise the stages get the leading features, where gains in pairs count this many times
  /// more.
  Index joint_features = 12;
  double pair_preference = 3;
  double least_gain_share = 1e-3;
  /// The survey for what the terms missed looks at the interactions of so many.
  Index surveyed_features = 16;
  /// For squared error the stages fit this share of the terms again. The two kinds err differently,
  /// so that their mean is better than either.
  double refitted_share = 0.2;
  /// The share of the stages that is usually best, and how many rows' loss a departure of 1 costs.
  double usual_share = 0.7;
  double share_firmness = 40;
  /// Stages are dropped if their share is this small, or if they raise the held-out loss by this
  /// part of that cost.
  double least_share = 0.15;
  double tolerated_harm = 0.1;
  /// Of the ensemble's damping: narrow kernels on many features reach few rows.
  double joint_damping = 2;
  /// The length of the first inverse bandwidths, and a label's part in it. The terms have done what
  /// wider stages would.
  double first_joint_scale = 7;
  double label_scale = 0.4;
  /// A stage narrows a bandwidth by up to this power of the shrink factor. All features within
  /// so many standard errors of gaining take part.
  double narrowings_per_stage = 4.5;
  double step_doubt = 2;
  /// Each stage adds to the time of every prediction, so it must lower the loss by this share.
  double joint_progress = 1e-3;
  Index joint_patience = 1;
  Index most_joint_stages = 14;
  /// Without terms, a classifier takes up to so many Newton steps, each a round of stages.
  Index most_rounds = 6;

  // Confidence bands, set to cover 95% on smooth curves and surfaces; see stage_prior.hpp.

  /// A process needs so many times a stage's kernel to smooth as little as the stage does.
  double prior_per_step = 1.5;
  /// A single estimate takes all that it sees, as several stages would.
  double steps_of_one_estimate = 3;
  /// However wide its kernel, a local line is as free as one of this inverse bandwidth.
  double scale_of_line = 1.3;
  /// What each posterior variance is multiplied by. Pairs overlap with their features' own terms,
  /// and joint stages with all terms.
  double variance_of_one_estimate = 0.8;
  double variance_of_stages_alone = 1.25;
  double variance_of_pair = 0.9;
  double variance_beside_terms = 0.1;
  /// Slopes are more biased than values, above all at the edges.
  double slope_allowance = 1.3;
};

inline constexpr TermPolicy kTermPolicy;

}  // namespace loofit
