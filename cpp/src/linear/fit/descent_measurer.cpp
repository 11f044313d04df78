#include <map>

#include "linear/descent/fold_lanes.hpp"
#include "linear/descent/polish.hpp"
#include "linear/fit/costs.hpp"
#include "linear/fit/measurer.hpp"
#include "loss/squared.hpp"
#include "tuning/linear_policy.hpp"

namespace loofit {
namespace {

constexpr const LinearPolicy& kPolicy = kLinearPolicy;
/// More splits of `cv` would not stay in memory as lanes.
constexpr Index kMostSplits = 128;
/// The path of a result has its first knots, up to this many features, for a picture of who leads.
constexpr Index kLeadingFeatures = 12;

/// What the folds gave at one penalty.
struct Sample {
  FoldFits fits;
  double error = 0;
};

FoldPlan plan_for(const Task& task) {
  if (task.folds == nullptr) return FoldPlan::near_leave_one_out(task.data, 1);
  FoldPlan plan{&task.folds->row_weights(),
                task.folds->tests(),
                {},
                task.options.model.standardize ? LanePenalty::rescaled : LanePenalty::per_row};
  for (const Fold& fold : task.folds->splits()) plan.trains.push_back(&fold.train);
  return plan;
}

/// The residuals of a solution on all rows, standardized and by position.
Vector training_residuals(const Dataset& data, const Penalty& penalty, const Solution& solution,
                          Workers& workers) {
  return data.y - penalty.rescale * combined(data.source.x, data.problem->x_scaling,
                                             solution.features, solution.coef, data.units.rows,
                                             workers);
}

/// Replaces the tested rows' entries of `residuals`, which are by position.
Vector with_tests(const Dataset& data, const FoldPlan& plan, const FoldFits& fits,
                  Vector residuals) {
  Ids positions(data.units.rows.size());
  for (Index i = 0; i < length(positions); ++i) positions[data.units.rows[i]] = i;
  for (Index fold = 0; fold < length(plan.tests); ++fold) {
    for (Index i = 0; i < length(plan.tests[fold]); ++i)
      residuals[positions[plan.tests[fold][i]]] = fits.residuals[fold][i];
  }
  return residuals;
}

/// A row's residual is 1 - leverage times its held-out one. Where that is small beside the noise of
/// the folds, the ratio is drawn towards that of all rows.
Vector leverage_from(const Dataset& data, const Vector& training, const Vector& held_out) {
  const Vector weighted = (data.shares.array() > 0).select(data.shares.cwiseProduct(held_out), 0);
  const Vector finite = (data.shares.array() > 0).select(training, 0);
  const double squares =
      SquaredError::total(held_out.size(), held_out.data(), data.shares.data()) + 1e-300;
  const double prior = 0.1 * squares, common = weighted.dot(finite) / squares;
  const auto ratio =
      (training.array() * held_out.array() + prior * common) / (held_out.array().square() + prior);
  return (data.shares.array() > 0).select((1 - ratio).max(0).min(1), 0);
}

class DescentMeasurer : public Measurer {
 public:
  DescentMeasurer(const Task& task, const Ids& features, Workers& workers)
      : task_(task),
        plan_(plan_for(task)),
        design_(task.data.source.x, task.data.problem->x_scaling, features, *plan_.weights,
                workers) {}

  [[nodiscard]] bool is_usable() const { return design_.fits(); }

  [[nodiscard]] Measure measure() const override {
    return task_.folds != nullptr ? Measure::cross_validation : Measure::many_folds;
  }

  bool trace(std::vector<ErrorCurve>& curves, Workers& workers) override {
    for (const ErrorCurve& curve : curves) samples_[curve.key().l2].clear();
    std::vector<double> work(curves.size());
    std::atomic<bool> sound{true};
    // Each curve has lanes for two threads, and they take memory, so only many threads share
    // curves.
    workers.parallel_for(length(curves), workers.thread_count() > 3 ? kInfinity : 0, [&](Index i) {
      if (sound && !trace_one(curves[i], work[i], workers)) sound = false;
    });
    spent_ += lane_cost(task_.data.source.x, as_eigen(work).sum() / 2);
    return sound;
  }

  Finalist finalist(const Choice& choice, Workers& workers) override {
    const Dataset& data = task_.data;
    const Sample& sample = samples_.at(choice.curve.l2).at(choice.l1);
    Finalist finalist{solved(choice, sample, workers), {}, {}, {}, {}};
    if (task_.folds != nullptr) {
      // The error that is reported deserves closer solutions than a curve needs.
      const FoldFits fits =
          around(finalist, choice.l1, plan_, 1e-4 * sample.fits.training_error, workers);
      finalist.validated =
          task_.folds->joined_residuals((fits.converged ? fits : sample.fits).residuals);
    }
    if (!leave_out_by_folds(choice.l1, sample, finalist, workers)) {
      ExactResiduals exact(finalist.candidate->on(data), choice.l1, workers);
      finalist.residuals = std::move(exact.values);
      finalist.engines = std::move(exact.engines);
    }
    return finalist;
  }

 private:
  std::shared_ptr<Candidate> solved(const Choice& choice, const Sample& sample,
                                    Workers& workers) const {
    auto candidate =
        std::make_shared<Candidate>(task_.data.problem, task_.options, choice.curve, workers);
    PathSolver& path = candidate->path;
    if (path.follow_knots(choice.l1, workers, kLeadingFeatures)) return candidate;
    const double l = choice.l1 / path.penalty().unit;
    if (const auto solution =
            polished(task_.data, path.penalty(), l, sample.fits.solution, workers)) {
      path.add_sample(choice.l1, *solution);
    } else {
      path.require_reach(choice.l1, workers);
    }
    return candidate;
  }

  FoldFits around(const Finalist& finalist, double l1, const FoldPlan& plan, double error_scale,
                  Workers& workers) const {
    const PathSolver& path = finalist.candidate->path;
    return FoldLanes(task_.data, design_, path.penalty(), plan)
        .around(path.solution_at(l1), l1 / path.penalty().unit, error_scale, workers);
  }

  /// Returns false if exact residuals are affordable, or the folds do not converge.
  bool leave_out_by_folds(double l1, const Sample& sample, Finalist& finalist,
                          Workers& workers) const {
    const Dataset& data = task_.data;
    // Leaving out a share of the rows raises the error by about that share times leverage / (1 -
    // leverage).
    const double odds = std::sqrt(sample.error / std::max(sample.fits.training_error, 1e-300)) - 1;
    const auto wanted = static_cast<Index>(
        std::clamp(odds / kPolicy.fold_bias, 1.0, static_cast<double>(data.units.weighted)));
    const FoldPlan plan = FoldPlan::near_leave_one_out(data, wanted);
    const bool measured = task_.folds == nullptr && plan.tests.size() == plan_.tests.size();

    // Two threads are assumed, and a start from the solution is taken to save half of a curve's
    // work.
    const double rest = spent_ + lane_cost(data.source.x, design_.entries() * 20);
    const double per_fold = spent_ / static_cast<double>(length(samples_) * 2 * fewest_folds(data));
    const double by_folds = measured ? 0 : per_fold * static_cast<double>(plan.tests.size());
    const double by_exact = LooRouter(finalist.candidate->on(data)).cost(l1) / 2;
    if (by_exact < kPolicy.exact_allowance * std::max({rest, by_folds, kPolicy.unnoticed_cost}))
      return false;

    const FoldFits fits =
        measured ? sample.fits : around(finalist, l1, plan, sample.fits.training_error, workers);
    if (!fits.converged) return false;
    const PathSolver& path = finalist.candidate->path;
    const Vector training = training_residuals(data, path.penalty(), path.solution_at(l1), workers);
    finalist.residuals = with_tests(data, plan, fits, training);
    finalist.leverage = leverage_from(data, training, finalist.residuals);
    finalist.engines = {Engine::many_folds};
    return true;
  }
  [[nodiscard]] ErrorSums errors_from(const FoldFits& fits) const {
    if (task_.folds != nullptr) return task_.folds->errors_of(fits.residuals);
    return errors_of(task_.data,
                     with_tests(task_.data, plan_, fits, Vector::Zero(task_.data.y.size())));
  }

  /// Returns false if the folds could not be solved.
  bool trace_one(ErrorCurve& curve, double& work, Workers& workers) {
    const Dataset& data = task_.data;
    const Candidate start(data.problem, task_.options, curve.key(), workers);
    const Penalty& penalty = start.path.penalty();
    const UnitWeights weights =
        task_.folds != nullptr ? task_.folds->weights() : unit_weights(data);
    FoldLanes lanes(data, design_, penalty, plan_);
    std::vector<double> listed = task_.options.l1;
    std::sort(listed.begin(), listed.end());
    listed.erase(std::unique(listed.begin(), listed.end()), listed.end());
    const bool searching = listed.empty();
    const double first = start.path.first_l1();
    for (double next = first; curve.is_open() && (searching || !listed.empty());) {
      // Listed values are reached through the steps of the grid, which make good starts.
      const bool is_listed = !searching && listed.back() >= next;
      const double l1 = is_listed ? listed.back() : next;
      FoldFits fits = lanes.step_to(std::min(l1, 1e3 * first) / penalty.unit, workers);
      if (!fits.converged) return false;
      next = std::min(next, l1 * std::exp(-kPolicy.descent_log_step));
      const bool at_end =
          penalty.is_nearly_ridge(l1, fits.solution) || next < kPolicy.least_descent_l1 * first;
      if (at_end) next = 0;
      if (!searching && !is_listed) continue;
      if (is_listed) listed.pop_back();
      const ErrorSums errors = errors_from(fits);
      curve.tell({l1, fits.size, fits.training_error, penalty.squared_norm(fits.solution), errors},
                 weights);
      samples_.at(curve.key().l2)[l1] = {std::move(fits), weights.error(errors)};
      if (data.source.y.cols == 1) workers.advance();
      // Without either penalty the fit need not be unique, and only the path knows its limit.
      if (l1 == 0 || (searching && at_end && penalty.l2 == 0)) break;
    }
    work = lanes.work();
    // Descent crawls where columns are nearly collinear, and may take that for convergence.
    return !curve.fell_short();
  }

  Task task_;
  FoldPlan plan_;
  Design<float> design_;
  std::map<double, std::map<double, Sample>> samples_;  // By l2 and l1.
  double spent_ = 0;
};

}  // namespace

bool suits_descent(const Task& task) {
  const ElasticNetOptions& options = task.options;
  const bool lists_zero = std::count(options.l1.begin(), options.l1.end(), 0.0) > 0;
  const bool unpenalized =
      lists_zero &&
      (options.l2.empty() || std::count(options.l2.begin(), options.l2.end(), 0.0) > 0);
  return !unpenalized && !options.relax && options.loo != LooMethod::exact &&
         !options.model.max_features &&
         (task.folds == nullptr || task.folds->count() <= kMostSplits);
}

std::unique_ptr<Measurer> descent_measurer(const Task& task, Workers& workers) {
  const Problem& problem = *task.data.problem;
  const Ids features = Penalty(problem, task.options.model, problem.x_scaling.scale, 0).allowed;
  auto measurer = std::make_unique<DescentMeasurer>(task, features, workers);
  return measurer->is_usable() ? std::move(measurer) : nullptr;
}

}  // namespace loofit
