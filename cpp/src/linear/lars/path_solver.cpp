#include "linear/lars/path_solver.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/validation.hpp"

namespace loofit {
namespace {

constexpr Index kNoLimit = std::numeric_limits<Index>::max();
// Newton's method converges quickly over a step of this size.
constexpr double kLongestSampleStep = 0.6;
constexpr int kMostSampleSteps = 16;

}  // namespace

template <class Id>
double to_data_units(const Problem& problem, double rescale, const Id* features, double* coef,
                     Index size) {
  const Scaling& x = problem.x_scaling;
  for (Index i = 0; i < size; ++i)
    coef[i] = x.coefficient(features[i], rescale * coef[i], problem.y_scale());
  return x.intercept(problem.y_scaling.origin[0], features, coef, size) + problem.y_scaling.mean[0];
}

template double to_data_units(const Problem&, double, const Index*, double*, Index);

PathSolver::PathSolver(std::shared_ptr<const Problem> problem, Penalty penalty,
                       const Settings& settings, Workers& workers)
    : problem_(std::move(problem)),
      penalty_(std::move(penalty)),
      sampled_form_(settings.may_sample && !settings.max_features
                        ? dual_form_of(*problem_, penalty_)
                        : std::nullopt),
      log_(settings.log_changes ? std::make_unique<ChangeLog>(problem_->size()) : nullptr),
      tracker_(*problem_, penalty_,
               sampled_form_ ? sampled_form_->size : settings.max_features.value_or(kNoLimit),
               log_.get(), workers) {
  require(knots().offsets[1] <= settings.max_features.value_or(kNoLimit),
          "max_features is below the ", knots().offsets[1],
          " features that penalty_factor leaves unpenalized");
}

bool PathSolver::follow_knots(double l1, Workers& workers, Index size) {
  tracker_.extend_to(l1 / penalty_.unit, size, workers);
  return covers(knots(), l1 / penalty_.unit);
}

void PathSolver::add_sample(double l1, const Solution& solution) {
  ElasticNetPath& path = tracker_.path;
  path.sampled_below = path.l1.back();
  append_knot(path, l1 / penalty_.unit, solution.features, solution.coef);
}

bool PathSolver::needs_sample(double l1) const {
  return sampled_form_ && !covers(knots(), l1 / penalty_.unit) &&
         knots().stop_reason == StopReason::max_features;
}

bool PathSolver::reach(double l1, Workers& workers) {
  const double l = l1 / penalty_.unit;
  follow_knots(l1, workers);
  if (!sampled_form_ || !needs_sample(l1)) return covers(knots(), l);
  ElasticNetPath& path = tracker_.path;
  if (!dual_) {
    path.sampled_below = path.l1.back();
    dual_ = std::make_unique<DualSolver>(*sampled_form_->columns, penalty_,
                                         loofit::solution_at(path, path.l1.back()), workers);
  }
  for (int step = 1; path.l1.back() > l; ++step) {
    // Once the ridge dominates, any further step is a short one.
    const bool near_ridge =
        10 * (path.offsets.back() - path.offsets.end()[-2]) > 9 * length(penalty_.allowed);
    const double next = near_ridge || step == kMostSampleSteps
                            ? l
                            : std::max(l, kLongestSampleStep * path.l1.back());
    dual_->solve(next, workers);
    const Solution solution = dual_->solution();
    append_knot(path, next, solution.features, solution.coef);
  }
  if (l == 0) path.stop_reason = StopReason::complete;
  return true;
}

void PathSolver::require_reach(double l1, Workers& workers) {
  if (reach(l1, workers)) return;
  reject("l1 = ", l1, " selects more features than max_features, which needs l1 >= ", last_l1());
}

bool PathSolver::no_knot_below(double l1) const {
  return last_l1() == 0 && (knots().l1.size() == 1 || last_segment_l1() >= l1);
}

bool PathSolver::is_sampled(double l1) const {
  return l1 / penalty_.unit < knots().sampled_below * (1 - 4 * kEpsilon);
}

Solution PathSolver::solution_at(double l1) const {
  return loofit::solution_at(knots(), l1 / penalty_.unit);
}

double PathSolver::training_error(double l1, const Solution& solution) const {
  const auto& [features, coef] = solution;
  const double explained = gather(problem_->marginal, features).dot(coef);
  // The optimality conditions give |Z a|^2 without the data.
  const double fitted = explained - gather(penalty_.ridge, features).dot(coef.cwiseAbs2()) -
                        l1 / penalty_.unit * gather(penalty_.lasso, features).dot(coef.cwiseAbs());
  return 1 - penalty_.rescale * (2 * explained - penalty_.rescale * fitted);
}

Index PathSolver::knots_above(double l1) const { return knots().locate(l1 / penalty_.unit).knot; }

Index PathSolver::size_at(double l1) const {
  const auto [knot, fraction] = knots().locate(l1 / penalty_.unit);
  const auto size = [&](Index k) { return knots().offsets[k + 1] - knots().offsets[k]; };
  return fraction > 0 ? std::max(size(knot), size(knot + 1)) : size(knot);
}

ElasticNetPath PathSolver::path_to(double l1, StopReason reason) const {
  const double l = covers(knots(), l1 / penalty_.unit) ? l1 / penalty_.unit : knots().l1.back();
  const auto [knot, fraction] = knots().locate(l);
  ElasticNetPath path = knots();
  keep_knots(path, knot + 1);
  if (fraction > 0) {
    const Solution last = loofit::solution_at(knots(), l);
    append_knot(path, l, last.features, last.coef);
  }
  const bool at_end = tracker_.ended() && knot + 1 == length(knots().l1);
  if (!at_end || (sampled_form_ && path.stop_reason == StopReason::max_features))
    path.stop_reason = reason;
  path.l2 = penalty_.l2;
  path.sampled_below = path.l1.back() < path.sampled_below ? path.sampled_below * penalty_.unit : 0;
  for (Index k = 0; k < length(path.l1); ++k) {
    path.l1[k] *= penalty_.unit;
    if (k > 0) path.l1[k] = std::min(path.l1[k], std::nextafter(path.l1[k - 1], 0.0));
    const Index first = path.offsets[k];
    path.intercept.push_back(
        to_data_units(*problem_, penalty_.rescale, path.features.data() + first,
                      path.coefficients.data() + first, path.offsets[k + 1] - first));
  }
  if (fraction > 0) path.l1.back() = l1;
  return path;
}

}  // namespace loofit
