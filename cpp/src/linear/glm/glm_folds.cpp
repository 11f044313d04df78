#include "linear/glm/glm_folds.hpp"

#include <map>
#include <tuple>

#include "support/random.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

/// Every fold takes memory for every row.
constexpr double kMostLaneRows = 4e8;

}  // namespace

FoldPlan near_leave_one_out(const GlmSolver& solver, Index count, const Ids& alone) {
  const GlmProblem& problem = solver.problem;
  const Units& units = problem.units;
  std::vector<char> is_alone(units.weighted);
  for (const Index unit : alone) is_alone[unit] = 1;
  // In random order within each kind, and then dealt in turn, so that a rare class is spread out.
  const Ids& kinds = solver.loss.kinds;
  std::map<Index, Ids> by_kind;
  for (const Index unit : dealt_at_random(units.weighted, units.weighted, 0)) {
    if (is_alone[unit] == 0)
      by_kind[kinds.empty() ? 0 : kinds[units.rows[units.start(unit)]]].push_back(unit);
  }
  Ids dealt;
  for (const auto& [kind, members] : by_kind)
    dealt.insert(dealt.end(), members.begin(), members.end());
  count = std::min(count, length(dealt));
  FoldPlan plan{&problem.shares, 1, std::vector<Ids>(count + length(alone)), {}, LanePenalty{}};
  const auto add = [&](Index fold, Index unit) {
    for (const Index row : units.rows_of(unit)) {
      if (problem.shares[row] > 0) plan.tests[fold].push_back(row);
    }
  };
  for (Index i = 0; i < length(dealt); ++i) add(i % count, dealt[i]);
  for (Index i = 0; i < length(alone); ++i) add(count + i, alone[i]);
  return plan;
}

FoldPlan choosing_plan(const GlmSolver& solver) {
  const GlmProblem& problem = solver.problem;
  const ElasticNetOptions& options = solver.options;
  const Index rows = problem.x.rows(), outputs = solver.loss.traits.outputs;
  require(options.n_folds.value_or(2) >= 2, "cv cannot split rows into fewer than 2 folds, got ",
          options.n_folds.value_or(2));
  FoldPlan plan = near_leave_one_out(
      solver, options.n_folds.value_or(fewest_folds(rows, problem.x.cols(), outputs) - 1));
  if (!options.cv.empty()) plan.tests.clear();
  for (const Fold& fold : options.cv) {
    plan.tests.push_back(WeightedRows(problem.shares, fold.test).ids);
    plan.trains.push_back(&fold.train);
    require(!WeightedRows(problem.shares, fold.train).ids.empty(),
            "sample_weight is zero on all the rows of a refit");
  }
  plan.tests.insert(plan.tests.begin(), Ids());
  if (!plan.trains.empty()) plan.trains.insert(plan.trains.begin(), nullptr);
  plan.penalty = {has_cv(options), options.model.standardize};
  if (!has_cv(options)) return plan;
  require(length(plan.tests) <= 32 || flops(rows, length(plan.tests), outputs) <= kMostLaneRows,
          "cv has ", length(plan.tests) - 1, " splits, too many for this many rows");
  return plan;
}

Matrix with_held_out(const FoldPlan& plan, const FoldFits& fits, Index first, Index last,
                     Matrix predictors) {
  for (Index fold = first; fold < last; ++fold) {
    for (Index i = 0; i < length(plan.tests[fold]); ++i)
      predictors.row(plan.tests[fold][i]) = fits.held_out[fold].row(i);
  }
  return predictors;
}

template <class Visit>
void FoldScorer::for_units(const Round& round, const Visit& visit) const {
  const Units& units = solver_.problem.units;
  if (scored_by_ == ScoredBy::unit) {
    for (Index unit = 0; unit < units.weighted; ++unit) visit(units.rows_of(unit));
    return;
  }
  for (Index fold = round.first; fold < round.last; ++fold) {
    if (!plan_.tests[fold].empty()) visit(plan_.tests[fold]);
  }
}

FoldScorer::FoldScorer(const GlmSolver& solver, const FoldPlan& plan, ScoredBy scored_by,
                       const Matrix& reference)
    : solver_(solver), traits_(solver.loss.traits), plan_(plan), scored_by_(scored_by) {
  const Vector& shares = solver.problem.shares;
  for (Index fold = 0; fold < length(plan.tests); ++fold) {
    const Ids& rows = plan.tests[fold];
    if (rounds_.empty() || std::any_of(rows.begin(), rows.end(),
                                       [&](Index row) { return rounds_.back().shares[row] > 0; })) {
      rounds_.push_back({fold, fold, Vector::Zero(shares.size()), {}});
    }
    rounds_.back().last = fold + 1;
    for (const Index row : rows) rounds_.back().shares[row] = shares[row];
  }
  for (Round& round : rounds_) {
    Vector deviances = Vector::Zero(shares.size());
    if (traits_.noise > 0) deviances = LossAt(solver.loss, reference, round.shares).deviances;
    round.fixed = (deviances.array() - traits_.usual_deviance).max(0);
    for_units(round, [&](IdSpan rows) {
      double weight = 0;
      for (const Index row : rows) {
        weight += shares[row];
        reference_ += shares[row] * deviances[row];
      }
      weights_.add(weight);
    });
  }
  require(weights_.total > 0, "sample_weight is zero on all the test rows of cv");
  require(solver.options.rule == Rule::min || weights_.units > 1,
          "rule='1se' needs cv to have two splits or more");
  reference_ /= weights_.total;
}

// Like the ratio of two mean squared errors, whose logarithm is a difference of deviances.
double FoldScorer::for_search(double deviance) const {
  if (traits_.noise == 0) return std::max(deviance, 0.0);
  const double excess = (deviance - reference_) / traits_.noise;
  return excess < 0 ? std::exp(excess) : 1 + excess;
}

FoldScorer::Score FoldScorer::score(const FoldFits& fits) const {
  const Vector& shares = solver_.problem.shares;
  Score score;
  for (const Round& round : rounds_) {
    const Vector deviances =
        LossAt(solver_.loss, with_held_out(plan_, fits, round.first, round.last, fits.fitted),
               round.shares)
            .deviances;
    for_units(round, [&](IdSpan rows) {
      double weight = 0, sum = 0, fixed = 0;
      for (const Index row : rows) {
        weight += shares[row];
        sum += shares[row] * deviances[row];
        fixed += shares[row] * round.fixed[row];
      }
      score.deviance.add_unit(sum, weight);
      score.for_search.add_unit(sum - fixed, weight);
    });
  }
  if (traits_.noise == 0) return score;
  // Each unit's error goes through the tangent of the map.
  const double error = for_search(weights_.error(score.deviance)), a = slope_at(error);
  const double b = error - a * weights_.error(score.for_search);
  const auto [sum, squares, products] = score.for_search.sums;
  score.for_search.sums = {error * weights_.total,
                           a * a * squares + 2 * a * b * products + b * b * weights_.squares,
                           a * products + b * weights_.squares};
  return score;
}

void FoldScorer::restate(LooCurve& curve) const {
  for (Index i = 0; i < length(curve.l1); ++i) {
    curve.standard_error[i] *= error_unit() / (traits_.noise > 0 ? slope_at(curve.error[i]) : 1);
    for (double* error : {&curve.error[i], &curve.smoothed[i]}) {
      if (traits_.noise > 0)
        *error = reference_ + traits_.noise * (*error < 1 ? std::log(*error) : *error - 1);
      *error *= error_unit();
    }
  }
}

}  // namespace loofit
