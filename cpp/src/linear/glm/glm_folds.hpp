// Which rows the refits of a fit by descent leave out, and how their predictions are scored.
#pragma once

#include "linear/glm/glm_solver.hpp"
#include "tuning/error_sums.hpp"
#include "tuning/search_space.hpp"

namespace loofit {

/// A fold for each of the units `alone`, and up to `count` random folds of the others.
FoldPlan near_leave_one_out(const GlmSolver& solver, Index count, const Ids& alone = {});

/// The fit to all rows, then the folds whose errors choose: those of `cv`, or else many small ones.
FoldPlan choosing_plan(const GlmSolver& solver);

/// `predictors`, with the tests of the folds from `first` up to `last` replaced by held-out ones.
Matrix with_held_out(const FoldPlan& plan, const FoldFits& fits, Index first, Index last,
                     Matrix predictors);

/// What errors are summed over, for a standard error.
enum class ScoredBy { unit, fold };

class FoldScorer {
 public:
  /// `reference` holds predictors whose deviances stand for the part that no fit removes, if the
  /// loss has such a part. All arguments but that must outlive it.
  FoldScorer(const GlmSolver& solver, const FoldPlan& plan, ScoredBy scored_by,
             const Matrix& reference);

  struct Score {
    ErrorSums deviance;
    /// The same on a scale where errors compare by their ratios, as a search takes them.
    ErrorSums for_search;
  };
  [[nodiscard]] Score score(const FoldFits& fits) const;

  [[nodiscard]] const UnitWeights& weights() const { return weights_; }
  [[nodiscard]] double for_search(double deviance) const;
  /// Back from the scale of the search, into the user's units.
  void restate(LooCurve& curve) const;
  [[nodiscard]] double error_unit() const {
    return traits_.errors_per_loss / 2 * traits_.loss_unit;
  }

 private:
  /// Folds whose tests do not overlap are scored together, since Cox's loss compares rows.
  struct Round {
    Index first, last;
    Vector shares;
    Vector fixed;  ///< The part of each row's deviance that is no noise of the curve.
  };

  template <class Visit>
  void for_units(const Round& round, const Visit& visit) const;
  /// The slope of `for_search` where it has this value.
  [[nodiscard]] double slope_at(double error) const { return std::min(error, 1.0) / traits_.noise; }

  const GlmSolver& solver_;
  const Loss::Traits& traits_;
  const FoldPlan& plan_;
  ScoredBy scored_by_;
  std::vector<Round> rounds_;
  UnitWeights weights_;
  double reference_ = 0;
};

}  // namespace loofit
