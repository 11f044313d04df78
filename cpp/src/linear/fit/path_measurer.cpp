#include <map>

#include "linear/fit/costs.hpp"
#include "linear/fit/measurer.hpp"

namespace loofit {
namespace {

class PathMeasurer : public Measurer {
 public:
  PathMeasurer(const Task& task, Persistence persistence)
      : task_(task),
        may_give_way_(persistence == Persistence::while_cheaper && suits_descent(task)) {}

  [[nodiscard]] Measure measure() const override { return measure_of(task_.options); }

  // There each point is a pass over very many rows, which also make the curve smooth.
  [[nodiscard]] bool samples() const override {
    return task_.data.source.is_tall_and_thin() && measure() != Measure::exact;
  }

  bool trace(std::vector<ErrorCurve>& curves, Workers& workers) override {
    const Problem& problem = *task_.data.problem;
    // On tall data the passes over the rows dominate, and they use the threads better.
    const bool tall =
        !problem.columns && problem.rows > 100 * problem.size() && problem.rows > 20'000;
    const double cost = tall ? 0 : flops(problem.rows + 500, problem.size() + 10, 400);
    for (const ErrorCurve& curve : curves) candidates_[curve.key().l2].reset();
    workers.parallel_for(length(curves), cost, [&](Index i) {
      // The lasso is the first to give way, and the strongest ridge takes longest.
      ErrorCurve& curve = i == 0 ? curves.front() : curves.end()[-i];
      auto& candidate = candidates_.at(curve.key().l2);
      candidate = std::make_shared<Candidate>(task_.data.problem, task_.options, curve.key(),
                                              workers, samples() ? Points::sampled : Points::all);
      trace_one(*candidate, curve, workers);
    });
    return !gave_way_;
  }

  Finalist finalist(const Choice& choice, Workers& workers) override {
    const std::shared_ptr<Candidate>& candidate = candidates_.at(choice.curve.l2);
    const LooProblem loo = candidate->on(task_.data);
    const bool approximates = closed_form_stands_in(task_, loo, choice.l1);
    HeldOutResiduals found(loo, choice.l1, workers,
                           approximates ? std::optional(Guard::plain) : std::nullopt);
    return {candidate,
            std::move(found.values),
            std::move(found.engines),
            std::move(found.leverage),
            {}};
  }

 private:
  // Whether one curve gives way does not depend on the others, so neither does the result.
  void trace_one(Candidate& candidate, ErrorCurve& curve, Workers& workers) {
    const Dataset& data = task_.data;
    std::optional<FoldPaths> fold_paths;
    if (task_.folds != nullptr) fold_paths.emplace(*task_.folds, candidate.key.l2);
    LooRouter router = candidate.curve_router(data);
    const UnitWeights weights = fold_paths ? task_.folds->weights() : unit_weights(data);
    // A batch costs a pass over the rows, or a call to each refit, and a long one may overshoot.
    const bool refits = fold_paths || data.units.weighted > data.units.small;
    const bool dear_points = !refits && (samples() || measure() == Measure::exact ||
                                         candidate.key.guard == Guard::guarded);
    const Index least_knots = dear_points ? 0 : std::clamp<Index>(data.problem->rows / 32, 12, 128);
    const auto size_limit = [&](Guard guard) {
      return may_give_way_ ? size_for_descent(task_, candidate.path.penalty(), guard, workers)
                           : std::numeric_limits<Index>::max();
    };
    const Index most_features = size_limit(candidate.key.guard);
    if (most_features == 0) gave_way_ = true;
    for (Index knots = 0; curve.is_open() && !gave_way_;) {
      // A curve that has turned will soon be over.
      const Index limit = most_features < data.problem->size() && curve.has_turned()
                              ? 3 * most_features
                              : most_features;
      const std::vector<double> l1 =
          candidate.grid.next_batch(std::max(least_knots, refits ? knots / 3 : 0), workers, limit);
      if (candidate.grid.met_size_limit()) gave_way_ = true;
      if (l1.empty()) break;
      const std::vector<ErrorSums> errors =
          fold_paths ? fold_paths->errors(l1, workers) : router.errors(l1, workers);
      for (Index i = 0; i < length(l1); ++i) candidate.tell(curve, l1[i], errors[i], weights);
      knots = candidate.path.knots_above(l1.back());
      if (data.source.y.cols == 1) workers.advance(length(l1));
    }
    // The other curves need not be finished if this one will give way when it is measured again.
    if (curve.is_inflated() && size_limit(Guard::guarded) == 0) gave_way_ = true;
  }

  Task task_;
  bool may_give_way_;
  std::atomic<bool> gave_way_{false};
  std::map<double, std::shared_ptr<Candidate>> candidates_;  // By l2.
};

}  // namespace

std::unique_ptr<Measurer> path_measurer(const Task& task, Persistence persistence) {
  return std::make_unique<PathMeasurer>(task, persistence);
}

}  // namespace loofit
