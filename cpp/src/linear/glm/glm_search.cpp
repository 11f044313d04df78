#include "linear/glm/glm_search.hpp"

#include <utility>

#include "linear/descent/sampled_grid.hpp"
#include "support/validation.hpp"
#include "tuning/glm_policy.hpp"

namespace loofit {
namespace {

/// They find the end of a path to a fiftieth of a percent.
constexpr int kBisections = 10;
constexpr double kValleyTolerance = 0.01;

/// Follows exact solutions, to find where a path would first select too many features.
class SizeLimit {
 public:
  SizeLimit(const GlmSolver& solver, const Penalty& penalty)
      : solver_(solver), penalty_(penalty), last_(solver.empty_model), last_l1_(solver.first_l1) {}

  /// Moves on to l1, unless that passes the limit.
  bool admits(double l1, Workers& workers) {
    if (!solver_.options.model.max_features) return true;
    Coefficients next = solver_.solved(penalty_, l1, last_, workers);
    if (length(selected_features(next)) > *solver_.options.model.max_features) return false;
    last_ = std::move(next);
    last_l1_ = l1;
    return true;
  }

  /// The least l1 that it admits, given one that it does not.
  double least_l1(double refused, Workers& workers) {
    for (int step = 0; step < kBisections; ++step) {
      const double middle = (last_l1_ + refused) / 2;
      try {
        if (!admits(middle, workers)) refused = middle;
      } catch (const SolverError&) {
        // The bisection may close in on a jump of the path, where no one solution stands out.
        break;
      }
    }
    return last_l1_;
  }

 private:
  const GlmSolver& solver_;
  const Penalty& penalty_;
  Coefficients last_;
  double last_l1_;
};

}  // namespace

GlmSearch::GlmSearch(const GlmSolver& solver, const Matrix& reference, Workers& workers,
                     std::optional<Index> stands_for)
    : plan(choosing_plan(solver)),
      scorer(solver, plan, has_cv(solver.options) ? ScoredBy::fold : ScoredBy::unit, reference),
      solver_(solver) {
  const std::optional<Index> most = solver.options.model.max_features;
  const Index unpenalized = length(selected_features(solver.empty_model));
  require(unpenalized <= most.value_or(unpenalized), "max_features is below the ", unpenalized,
          " features that penalty_factor leaves unpenalized");
  if (solver.options.l1.empty()) far_look_.emplace(solver, workers);
  SearchSpace space = solver.search_space();
  space.measure =
      has_cv(solver.options) && !stands_for ? Measure::cross_validation : Measure::many_folds;
  if (stands_for) space.units = static_cast<double>(*stands_for);
  Search search(std::move(space));
  while (const auto request = search.next()) {
    std::vector<ErrorCurve> open;
    for (const CurveKey& key : request->curves) {
      open.push_back(search.open(key));
      traces_[key.l2] = {};
    }
    // Each curve has lanes for two threads, and they take memory, so only many threads share
    // curves.
    workers.parallel_for(length(open), workers.thread_count() > 3 ? kInfinity : 0,
                         [&](Index i) { trace(open[i], traces_.at(open[i].key().l2), workers); });
    for (ErrorCurve& curve : open) search.tell(std::move(curve));
    for (const Choice& point : request->finalists)
      search.tell(point, traces_.at(point.curve.l2).samples.at(point.l1).errors, scorer.weights());
  }
  Search::Result result = search.result();
  if (!result.choice)
    reject("every value of l1 selects more features than max_features = ", most.value_or(0));
  choice = *result.choice;
  curves = std::move(result.curves);
  for (LooCurve& curve : curves) scorer.restate(curve);
}

void GlmSearch::trace(ErrorCurve& curve, Trace& found, Workers& workers) const {
  const bool searching = solver_.options.l1.empty();
  const Penalty penalty = solver_.penalty_at(curve.key().l2);
  FoldLanes lanes = solver_.lanes(penalty, plan);
  SizeLimit limit(solver_, penalty);
  double error_scale = solver_.empty_error_scale, least_error = kInfinity;
  if (!searching) found.stop_reason = StopReason::l1_min;
  for (SampledGrid grid(solver_.first_l1, solver_.options.l1);
       curve.is_open() && !grid.is_over();) {
    double l1 = grid.l1();
    const bool is_last = !limit.admits(l1, workers);
    if (is_last) {
      found.stop_reason = StopReason::max_features;
      if (!searching) return;
      l1 = limit.least_l1(l1, workers);
      if (found.samples.count(l1) > 0) return;
    }
    FoldFits fits = lanes.step_to((is_last ? l1 : grid.effective_l1()) / penalty.unit,
                                  solver_.empty_model, error_scale, workers);
    // Some fold has no solution, or none that its precision resolves. While the error falls, what
    // it has reached stands in for one.
    if (!fits.converged && searching && curve.has_turned()) return;
    const LossAt training(solver_.loss, fits.fitted, solver_.problem.shares);
    error_scale = solver_.error_scale(training);
    const bool is_candidate = grid.is_candidate();
    const Solution& leading = fits.coefficients[0].solution;
    grid.advance(penalty, leading,
                 static_cast<double>(leading.features.size()) /
                     static_cast<double>(solver_.problem.rows.ids.size()));
    workers.advance();
    if (!is_candidate) continue;
    const ErrorSums errors = scorer.score(fits).for_search;
    const double training_error = scorer.for_search(training.deviance);
    const double error = scorer.weights().error(errors);
    const bool stalls = error > (1 - kGlmPolicy.stalling) * least_error;
    least_error = std::min(least_error, error);
    const bool promises =
        stalls && far_look_ && penalty.l2 == 0 && far_look_->promises_more(fits.fitted, fits.size);
    // What it promises may lie along a valley, where sweeps gain little.
    if (promises && curve.has_turned()) error_scale *= kValleyTolerance;
    curve.tell({l1, fits.size, training_error, solver_.added_variance(penalty, fits.coefficients),
                errors, promises},
               scorer.weights());
    if (!curve.has_turned() && penalty.l2 == 0)
      found.best_predictors = with_held_out(plan, fits, 0, length(plan.tests), fits.fitted);
    found.samples[l1] = {std::move(fits.coefficients), errors, training_error};
    if (l1 == 0) found.stop_reason = StopReason::complete;
    const bool memorized = curve.has_turned() && training_error < kGlmPolicy.memorized * error;
    const bool separated = solver_.loss.traits.can_separate &&
                           training.deviance < kGlmPolicy.separated * solver_.empty_deviance;
    if (is_last || (searching && (memorized || separated))) return;
  }
}

}  // namespace loofit
