#include "linear/descent/newton.hpp"

#include <utility>

#include "linalg/box.hpp"

namespace loofit {
namespace {

constexpr int kMostShortenings = 12;
/// Central differences of this step give a Hessian of about that accuracy.
constexpr double kNudge = 1e-5, kHessianAccuracy = 1e-10;
constexpr Index kMostJointCoordinates = 3000;

}  // namespace

template <class T, int L>
Newton<T, L>::Newton(const DescentProblem<T>& problem, ByLane shares, LanePenalty lane_penalty,
                     Workers& workers)
    : problem_(problem),
      shares_(std::move(shares)),
      eta_(problem.loss.traits.outputs, ByLane::Zero(L, shares_.cols())) {
  // A thousandth of the lightest row, as far as the losses can tell that from nothing.
  lane_penalties_.least_weight =
      std::max(1e-3 * (shares_ > 0).select(shares_, T(1)).minCoeff(), 1e-12);
  if (lane_penalty.per_row || lane_penalty.rescaled) {
    const LanesOf<T, L> total = shares_.template cast<double>().rowwise().sum().template cast<T>();
    if (lane_penalty.per_row) lane_penalties_.share = total;
    if (lane_penalty.rescaled) lane_penalties_.rescale(problem, shares_, total, workers);
  }
  for (Index k = 0; k < length(eta_); ++k) outputs_.emplace_back(problem, lane_penalties_);
  expand(0);
  if (!problem.loss.traits.quadratic) return;
  outputs_[0].restart(workers);
  shares_.resize(L, 0);
}

template <class T, int L>
void Newton<T, L>::expand(Index output) {
  Descent<T, L>& model = outputs_[output];
  loss_ =
      problem_.loss.expand(Expansion<T, L>{shares_, eta_, output, model.descent, model.weights});
}

template <class T, int L>
typename Newton<T, L>::Values Newton<T, L>::objective(double l) const {
  Values sum = loss_;
  for (const Descent<T, L>& output : outputs_) sum += output.penalty(l);
  return sum;
}

template <class T, int L>
void Newton<T, L>::keep_if_better(Index first, Index last, double l, const Values& before,
                                  int tries, Workers& workers) {
  const Values most = before + 16 * std::numeric_limits<T>::epsilon() * (1 + before.abs());
  for (;; --tries) {
    workers.checkpoint();
    for (Index k = first; k < last; ++k) outputs_[k].predict(eta_[k]);
    expand(last % length(outputs_));
    const Eigen::Array<bool, L, 1> fine = objective(l) <= most;
    if (fine.all() || tries < 0) return;
    const Lanes kept = fine.select(Lanes::Ones(), T(tries > 0 ? 0.3 : 0));
    for (Index k = first; k < last; ++k) outputs_[k].shorten(kept);
  }
}

template <class T, int L>
void Newton<T, L>::start_from(const Coefficients& start, Workers& workers) {
  for (Index k = 0; k < length(outputs_); ++k) {
    const auto point = outputs_[k].admit(start[k], workers);
    if (problem_.loss.traits.quadratic) {
      outputs_[k].by_row().swap(eta_[k]);
      outputs_[k].try_move(point.coef, kInfinity);
      return outputs_[k].by_row().swap(eta_[k]);
    }
    outputs_[k].jump(point);
    outputs_[k].predict(eta_[k]);
  }
  expand(0);
}

// Steps on a bound of the curvature, or on one output at a time, converge only linearly.
template <class T, int L>
void Newton<T, L>::extrapolate(Accelerator<ByLane>& accelerator, double l, Workers& workers) {
  ByLane all(L, 0);
  for (const Descent<T, L>& output : outputs_) {
    const auto point = output.point();
    all.conservativeResize(L, all.cols() + point.coef.cols() + 1);
    all.rightCols(point.coef.cols() + 1) << point.coef, point.intercept;
  }
  const std::optional<ByLane> target = accelerator.after(std::move(all));
  if (!target) return;
  const Values before = objective(l);
  Index at = 0;
  for (Descent<T, L>& output : outputs_) {
    const Index size = output.point().coef.cols();
    output.jump(output.within_signs({target->middleCols(at, size), target->col(at + size)}));
    at += size + 1;
  }
  keep_if_better(0, length(outputs_), l, before, kMostShortenings / 2, workers);
}

template <class T, int L>
void Newton<T, L>::step_jointly(double l, Workers& workers) {
  using Point = typename Descent<T, L>::Point;
  std::vector<std::pair<Index, Index>> places;  // An output, and a coefficient of it or -1.
  std::vector<double> lowest, highest;
  std::vector<Point> points;
  for (Index k = 0; k < length(outputs_); ++k) {
    const auto room = outputs_[k].room_in(0, l);
    for (Index i = problem_.centred ? -1 : 0; i < length(room.free); ++i) {
      places.emplace_back(k, i < 0 ? -1 : room.free[i]);
      lowest.push_back(i < 0 ? -kInfinity : room.lowest[i]);
      highest.push_back(i < 0 ? kInfinity : room.highest[i]);
    }
    points.push_back(outputs_[k].point());
  }
  const Index size = length(places);
  if (size == 0 || size > kMostJointCoordinates) return;
  const auto entry = [&](std::vector<Point>& all, Index i) -> T& {
    Point& point = all[places[i].first];
    return places[i].second < 0 ? point.intercept[0] : point.coef(0, places[i].second);
  };
  const auto flat = [&](std::vector<Point> all) -> Vector {
    return Vector::NullaryExpr(size, [&](Index i) { return static_cast<double>(entry(all, i)); });
  };
  const Vector start = flat(points);
  const auto slopes_with = [&](Index i, double value) {
    workers.checkpoint();
    entry(points, i) = static_cast<T>(value);
    const Index moved = places[i].first;
    outputs_[moved].jump(points[moved]);
    outputs_[moved].predict(eta_[moved]);
    std::vector<Point> slopes;
    for (Index k = 0; k < length(outputs_); ++k) {
      expand(k);
      // The lasso has no curvature, and a nudge may cross its kink.
      slopes.push_back(outputs_[k].slopes(value == start[i] ? l : 0));
    }
    return flat(std::move(slopes));
  };
  const Values before = objective(l);
  Matrix hessian(size, size);
  Vector downhill;
  for (Index i = 0; i < size; ++i) {
    hessian.col(i) = slopes_with(i, start[i] - kNudge);
    hessian.col(i) = (hessian.col(i) - slopes_with(i, start[i] + kNudge)) / (2 * kNudge);
    entry(points, i) = static_cast<T>(start[i]);
    if (i + 1 == size || places[i + 1].first != places[i].first)
      downhill = slopes_with(i, start[i]);
  }
  hessian.diagonal().array() += kHessianAccuracy;
  const Vector found =
      minimized_in_box((hessian + hessian.transpose()) / 2, kHessianAccuracy, downhill, start,
                       as_eigen(lowest), as_eigen(highest), workers);
  for (Index i = 0; i < size; ++i) entry(points, i) = static_cast<T>(found[i]);
  for (Index k = 0; k < length(outputs_); ++k) outputs_[k].jump(points[k]);
  keep_if_better(0, length(outputs_), l, before, kMostShortenings, workers);
}

template <class T, int L>
bool Newton<T, L>::take_steps(double l, const Tolerance& tolerance, Index sweeps_left,
                              Workers& workers) {
  const Tolerance at_rest{problem_.loss.traits.contraction * tolerance.progress,
                          tolerance.gradient};
  Accelerator<ByLane> accelerator;
  for (Index round = 0, last_joint = 0;; ++round) {
    bool rested = true;
    for (Index k = 0; k < length(outputs_); ++k) {
      Descent<T, L>& output = outputs_[k];
      const Values before = objective(l);
      const Index version = output.working_set_version();
      output.restart(workers);
      bool converged =
          output.converge(l, round == 0 ? tolerance.rough() : tolerance, sweeps_left, workers);
      // Looking for features is dear, so it is done first and last.
      if (converged && round == 0) {
        output.widen(l, tolerance, Look::likely, workers);
        converged = output.converge(l, tolerance, sweeps_left, workers);
      }
      while (converged && rested && output.moved().is_within(at_rest) &&
             output.widen(l, tolerance, Look::all, workers))
        converged = output.converge(l, tolerance, sweeps_left, workers);
      rested = rested && output.moved().is_within(at_rest);
      if (output.working_set_version() != version) accelerator.forget();
      // Also after a failure: where rounding has eaten a curvature, the sweeps run off to infinity.
      keep_if_better(k, k + 1, l, before, kMostShortenings, workers);
      if (!converged) return false;
    }
    // Where rounds were slow, small gradients can leave the coefficients well short.
    if (rested && last_joint > 0) step_jointly(l, workers);
    if (rested) return true;
    // Rounds go on until they have cost as much as a joint step, which needs the precision of one
    // lane.
    if (L == 1 && round - last_joint > 20 + mean_size(1) / 3) {
      step_jointly(l, workers);
      last_joint = round;
      accelerator.forget();
    } else {
      extrapolate(accelerator, l, workers);
    }
  }
}

template <class T, int L>
bool Newton<T, L>::solve(double l, Tolerance tolerance, Index most_sweeps, Workers& workers) {
  const Loss::Traits& traits = problem_.loss.traits;
  // The path is nearly straight over a step, so it is continued.
  const bool continues = earlier_l_ < kInfinity && earlier_l_ > last_l_;
  const auto reach = static_cast<T>(continues ? (last_l_ - l) / (earlier_l_ - last_l_) : 0);
  earlier_l_ = std::exchange(last_l_, l);
  if (traits.quadratic) {
    Descent<T, L>& model = outputs_[0];
    // Nothing reads the predictors meanwhile, so the descent may work in their memory.
    model.by_row().swap(eta_[0]);
    const auto ahead = model.continued(reach);
    if (continues) model.try_move(ahead.coef, l);
    const bool converged = model.minimize(l, tolerance, most_sweeps, workers);
    model.by_row().swap(eta_[0]);
    model.predict(eta_[0]);
    return converged;
  }
  const Values before = objective(l);
  double size = 1;
  for (Descent<T, L>& output : outputs_) {
    output.jump(output.continued(reach));
    size += output.point().coef.abs().rowwise().sum().maxCoeff();
  }
  if (continues) keep_if_better(0, length(outputs_), l, before, 0, workers);
  // Each expansion rounds the predictors afresh.
  const double rounding = 8 * std::numeric_limits<T>::epsilon() * size;
  tolerance = {std::max(tolerance.progress, rounding * rounding),
               std::max(tolerance.gradient, 2 * rounding)};
  const bool converged = take_steps(l, tolerance, most_sweeps * length(outputs_), workers);
  if (traits.ignores_level) {
    levels_.setZero();
    for (const Descent<T, L>& output : outputs_)
      levels_ += output.centred_intercept() / static_cast<double>(outputs_.size());
  }
  return converged;
}

template <class T, int L>
Coefficients Newton<T, L>::mean_of(Index lanes) const {
  Coefficients all;
  for (const Descent<T, L>& output : outputs_) {
    const Values intercepts = output.centred_intercept() - levels_;
    all.push_back({output.mean_solution(lanes),
                   std::accumulate(intercepts.data(), intercepts.data() + lanes, 0.0) /
                       static_cast<double>(lanes)});
  }
  return all;
}

template <class T, int L>
Index Newton<T, L>::mean_size(Index lanes) const {
  Index count = 0;
  for (const Descent<T, L>& output : outputs_)
    count += (output.point().coef.topRows(lanes) != 0).count();
  return count / lanes;
}

template <class T, int L>
double Newton<T, L>::work() const {
  double sum = 0;
  for (const Descent<T, L>& output : outputs_) sum += output.work();
  return sum;
}

template class Newton<float, 16>;
template class Newton<float, 4>;
template class Newton<double, 1>;

}  // namespace loofit
