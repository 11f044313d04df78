#include <map>

#include "linear/descent/fold_lanes.hpp"
#include "linear/descent/polish.hpp"
#include "linear/descent/sampled_grid.hpp"
#include "linear/fit/costs.hpp"
#include "linear/fit/dual_folds.hpp"
#include "linear/fit/measurer.hpp"
#include "loss/families.hpp"
#include "loss/squared.hpp"
#include "support/random.hpp"
#include "tuning/linear_policy.hpp"

namespace loofit {
namespace {

constexpr const LinearPolicy& kPolicy = kLinearPolicy;
/// After so many, the exact path is likely to be the faster.
constexpr Index kMostSweeps = 400;
/// More splits of `cv` would not stay in memory as lanes.
constexpr Index kMostSplits = 128;
/// The path of a result has its first knots, up to this many features, for a picture of who leads.
constexpr Index kLeadingFeatures = 12;
/// Each such knot takes a residual for every row, and so does each point of a curve. Either kind
/// may take so many in all.
constexpr Index kMostResiduals = 1'500'000;

/// What the folds gave at one penalty.
struct Sample {
  std::vector<Vector> residuals;  ///< Of each fold's tests. Empty if they were dropped.
  Solution solution;
  double training_error = 0;
  double error = 0;
  bool converged = true;
};

Index fewest_folds(const Dataset& data) {
  return loofit::fewest_folds(data.source.x.rows(), data.problem->size(), 1);
}

/// At least `count` random folds of the data's units, or one for each. By default a refit keeps the
/// column scales and the total penalties, as in leave-one-out.
FoldPlan near_leave_one_out(const Dataset& data, Index count, LanePenalty penalty = {}) {
  const Units& units = data.units;
  FoldPlan plan{&data.weights, data.source.total_weight, {}, {}, penalty};
  plan.tests.resize(
      std::min(block_count(count, fewest_folds(data)) * fewest_folds(data), units.weighted));
  const Ids folds = dealt_at_random(units.weighted, length(plan.tests), 0);
  for (Index unit = 0; unit < units.weighted; ++unit) {
    for (const Index row : units.rows_of(unit)) {
      if (data.weights[row] > 0) plan.tests[folds[unit]].push_back(row);
    }
  }
  return plan;
}

/// The folds that choose standardize their own rows. A rare feature that kept its scale would be
/// penalized more in a refit than it is in the fit, which hides how much the fit chases noise.
FoldPlan plan_for(const Task& task) {
  const LanePenalty penalty{task.folds != nullptr, task.options.model.standardize};
  if (task.folds == nullptr) return near_leave_one_out(task.data, 1, penalty);
  FoldPlan plan{
      &task.folds->row_weights(), task.data.source.total_weight, task.folds->tests(), {}, penalty};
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
Vector with_tests(const Dataset& data, const FoldPlan& plan, const Sample& fits, Vector residuals) {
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
        y_(response_by_row(task.data, *plan_.weights)),
        loss_(squared_loss(y_)),
        design_(task.data.source.x, task.data.problem->x_scaling, features, *plan_.weights,
                workers) {}

  [[nodiscard]] bool is_usable() const { return design_.fits(); }

  [[nodiscard]] Measure measure() const override {
    return task_.folds != nullptr ? Measure::cross_validation : Measure::many_folds;
  }

  [[nodiscard]] bool samples() const override { return true; }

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
      const Sample fits = around(finalist, choice.l1, plan_, 1e-4 * sample.training_error, workers);
      finalist.validated =
          task_.folds->joined_residuals((fits.converged ? fits : sample).residuals);
    }
    if (!leave_out_by_folds(choice.l1, sample, finalist, workers)) {
      HeldOutResiduals exact(finalist.candidate->on(data), choice.l1, workers);
      finalist.residuals = std::move(exact.values);
      finalist.engines = std::move(exact.engines);
      finalist.leverage = std::move(exact.leverage);
    }
    return finalist;
  }

 private:
  std::shared_ptr<Candidate> solved(const Choice& choice, const Sample& sample,
                                    Workers& workers) const {
    auto candidate =
        std::make_shared<Candidate>(task_.data.problem, task_.options, choice.curve, workers);
    PathSolver& path = candidate->path;
    const Index leading = std::min(kLeadingFeatures, kMostResiduals / y_.size());
    if (path.follow_knots(choice.l1, workers, leading)) return candidate;
    const double l = choice.l1 / path.penalty().unit;
    if (const auto solution = polished(task_.data, path.penalty(), l, sample.solution, workers)) {
      path.add_sample(choice.l1, *solution);
    } else {
      path.require_reach(choice.l1, workers);
    }
    return candidate;
  }

  [[nodiscard]] FoldLanes lanes_for(const Penalty& penalty, const FoldPlan& plan) const {
    return {{design_, penalty, *loss_, task_.data.problem->centred}, plan, kMostSweeps};
  }

  [[nodiscard]] Sample sample_of(FoldFits fits, const Penalty& penalty,
                                 const FoldPlan& plan) const {
    Sample sample{{}, std::move(fits.coefficients[0].solution), 0, 0, fits.closely};
    for (Index fold = 0; fold < length(plan.tests); ++fold)
      sample.residuals.emplace_back(gather(y_, plan.tests[fold]) -
                                    penalty.rescale * fits.held_out[fold]);
    Vector residuals = y_ - penalty.rescale * fits.fitted;
    for (const Index row : plan.tests[0]) residuals[row] = 0;
    const double tested = gather(*plan.weights, plan.tests[0]).sum();
    sample.training_error = SquaredError::total(y_.size(), residuals.data(), plan.weights->data()) /
                            std::max(plan.total_weight - tested, 1e-300);
    return sample;
  }

  Sample around(const Finalist& finalist, double l1, const FoldPlan& plan, double error_scale,
                Workers& workers) const {
    const PathSolver& path = finalist.candidate->path;
    return sample_of(
        lanes_for(path.penalty(), plan)
            .around(l1 / path.penalty().unit, {{path.solution_at(l1)}}, error_scale, 1, workers),
        path.penalty(), plan);
  }

  /// Returns false if exact residuals are affordable, or the folds do not converge.
  bool leave_out_by_folds(double l1, const Sample& sample, Finalist& finalist,
                          Workers& workers) const {
    const Dataset& data = task_.data;
    // Leaving out a share of the rows raises the error by about that share times leverage / (1 -
    // leverage).
    const double odds = std::sqrt(sample.error / std::max(sample.training_error, 1e-300)) - 1;
    const auto wanted = static_cast<Index>(
        std::clamp(odds / kPolicy.fold_bias, 1.0, static_cast<double>(data.units.weighted)));
    const FoldPlan plan = near_leave_one_out(data, wanted);
    const bool measured = task_.folds == nullptr && !sample.residuals.empty() &&
                          odds * kPolicy.rescaling_bias < kPolicy.fold_bias;

    // Two threads are assumed, and a start from the solution is taken to save half of a curve's
    // work.
    const double rest = spent_ + lane_cost(data.source.x, design_.entries() * 20);
    const double per_fold = spent_ / static_cast<double>(length(samples_) * 2 * fewest_folds(data));
    const double by_folds = measured ? 0 : per_fold * static_cast<double>(plan.tests.size());
    if (exact_is_affordable(finalist.candidate->on(data), l1, std::max(rest, by_folds)))
      return false;

    const Sample fits =
        measured ? sample : around(finalist, l1, plan, sample.training_error, workers);
    if (!fits.converged) return false;
    const PathSolver& path = finalist.candidate->path;
    const Vector training = training_residuals(data, path.penalty(), path.solution_at(l1), workers);
    finalist.residuals = with_tests(data, plan, fits, training);
    finalist.leverage = leverage_from(data, training, finalist.residuals);
    finalist.engines = {Engine::many_folds};
    return true;
  }

  [[nodiscard]] ErrorSums errors_from(const Sample& fits) const {
    if (task_.folds != nullptr) return task_.folds->errors_of(fits.residuals);
    return errors_of(task_.data,
                     with_tests(task_.data, plan_, fits, Vector::Zero(task_.data.y.size())));
  }

  /// Only the best few keep their residuals. Those of `cv` may be needed as a last resort.
  void keep(Sample sample, double l1, std::map<double, Sample>& samples) const {
    samples[l1] = std::move(sample);
    std::vector<Sample*> holding;
    for (auto& entry : samples) {
      if (!entry.second.residuals.empty()) holding.push_back(&entry.second);
    }
    if (task_.folds != nullptr || length(holding) <= 1 + kMostResiduals / y_.size()) return;
    (*std::max_element(holding.begin(), holding.end(), [](auto* a, auto* b) {
      return a->error < b->error;
    }))->residuals.clear();
  }

  /// Whether the dual system would do the next point for less than the `work` of the lanes' last.
  [[nodiscard]] bool dual_is_cheaper(Index size, double work) const {
    const Dataset& data = task_.data;
    return task_.folds == nullptr && size > data.problem->rows &&
           dual_point_cost(data, size) < lane_cost(data.source.x, work);
  }

  /// Returns false if the folds could not be solved.
  bool trace_one(ErrorCurve& curve, double& work, Workers& workers) {
    const Dataset& data = task_.data;
    const Candidate start(data.problem, task_.options, curve.key(), workers);
    const Penalty& penalty = start.path.penalty();
    const UnitWeights weights =
        task_.folds != nullptr ? task_.folds->weights() : unit_weights(data);
    FoldLanes lanes = lanes_for(penalty, plan_);
    std::optional<DualFolds> dual;
    double training_error = 1;
    for (SampledGrid grid(start.path.first_l1(), task_.options.l1);
         curve.is_open() && !grid.is_over();) {
      const double l1 = grid.l1();
      const double l = grid.effective_l1() / penalty.unit, work_before = lanes.work();
      FoldFits fits =
          dual ? dual->step_to(l, workers) : lanes.step_to(l, {{}}, training_error, workers);
      if (!fits.converged) return false;
      const Index size = fits.size;
      if (l > 0 && dual_is_cheaper(size, lanes.work() - work_before)) {
        if (const Columns* columns = columns_for_dual(*data.problem, penalty, size))
          dual.emplace(*columns, penalty, plan_, fits, l, workers);
      }
      Sample sample = sample_of(std::move(fits), penalty, plan_);
      training_error = sample.training_error;
      const bool is_candidate = grid.is_candidate();
      grid.advance(penalty, sample.solution,
                   static_cast<double>(size) / static_cast<double>(data.problem->rows),
                   task_.options.rule == Rule::min
                       ? quiet_l1(penalty, training_error, data.units.weighted)
                       : kInfinity);
      if (!is_candidate) continue;
      const ErrorSums errors = errors_from(sample);
      curve.tell({l1, size, training_error, penalty.squared_norm(sample.solution), errors},
                 weights);
      sample.error = weights.error(errors);
      keep(std::move(sample), l1, samples_.at(curve.key().l2));
      if (data.source.y.cols == 1) workers.advance();
    }
    work = lanes.work();
    // Descent crawls where columns are nearly collinear, and may take that for convergence.
    return !curve.fell_short();
  }

  Task task_;
  FoldPlan plan_;
  Vector y_;
  std::unique_ptr<Loss> loss_;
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
