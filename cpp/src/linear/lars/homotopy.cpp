#include "linear/lars/homotopy.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/validation.hpp"

namespace loofit {
namespace {

void erase_row(Matrix& matrix, Index row) {
  Matrix shorter(matrix.rows() - 1, matrix.cols());
  shorter << matrix.topRows(row), matrix.bottomRows(shorter.rows() - row);
  matrix.swap(shorter);
}

}  // namespace

Homotopy::Homotopy(const Problem& problem, const Penalty& penalty, ChangeLog* log, Workers& workers)
    : problem_(&problem),
      penalty_(&penalty),

      system_(problem, penalty, log),
      motion_(0, 2),
      correlations_(problem.size(), 2),
      states_(problem.size(), State::inactive),
      working_(penalty.allowed) {
  correlations_.col(0) = problem.marginal;
  if (!penalty.unpenalized.empty()) {
    fit_unpenalized(workers);
    problem.correlate(active(), motion_, working_, correlations_, workers);
  }
  const double least = noise();
  for (const Index j : working_) {
    const double push = penalty.push(correlations_(j, 0));
    if (penalty.lasso[j] > 0 && push > least) l_ = std::max(l_, push / penalty.lasso[j]);
  }
}

void Homotopy::fit_unpenalized(Workers& workers) {
  Vector coef;
  if (penalty_->positive) {
    // Non-negative least squares is the end of a positive lasso path.
    Penalty alone = *penalty_;
    alone.allowed = std::exchange(alone.unpenalized, {});
    alone.lasso.setOnes();

    Homotopy inner(*problem_, alone, nullptr, workers);
    while (inner.l() > 0 && !inner.at_noise_floor()) {
      inner.settle(workers);
      inner.move(workers);
    }
    for (const Index j : inner.active()) system_.add(j, 1, workers);
    coef = inner.coef();
  } else {
    for (const Index j : penalty_->unpenalized) {
      workers.checkpoint();
      if (!system_.try_add_free(j, workers)) states_[j] = State::redundant;
    }
    coef = gather(problem_->marginal, active());
    system_.solve(coef, workers);
  }
  for (const Index j : active()) states_[j] = State::active;
  motion_ = Matrix::Zero(coef.size(), 2);
  motion_.col(0) = coef;
}

double Homotopy::noise_at_zero() const { return rounding_noise(motion_.lpNorm<1>()); }

// Once a feature's lasso penalty is lost in rounding, so is the cost of a wrong sign.
bool Homotopy::sign_matters(Index position, double l, double noise) const {
  return penalty_->positive || l * penalty_->lasso[active()[position]] > noise;
}

// The gradient on the active set where the segment would end, which should vanish.
Vector Homotopy::drift() const {
  Vector gradient(motion_.rows());
  for (Index i = 0; i < gradient.size(); ++i) {
    const Index j = active()[i];
    gradient[i] = (correlations_(j, 0) - correlations_(j, 1)) -
                  penalty_->ridge[j] * (motion_(i, 0) + motion_(i, 1));
  }
  return gradient;
}

void Homotopy::measure(Workers& workers) {
  for (int attempt = 0;; ++attempt) {
    problem_->correlate(active(), motion_, working_, correlations_, workers);
    if (attempt == 2 || motion_.rows() == 0) return;
    Vector correction = drift();
    if (correction.lpNorm<Eigen::Infinity>() <= noise_at_zero() / 2) return;
    if (attempt == 1) system_.refresh(workers);
    system_.solve(correction, workers);
    motion_.col(1) += correction;
  }
}

Homotopy::Event Homotopy::next_event() const {
  const double here = noise(), at_zero = noise_at_zero();
  Event first;
  const auto consider = [&](const Event& event) {
    const double sooner = first.margin * event.overshoot - event.margin * first.overshoot;
    const bool stronger_tie = first.margin == 0 && event.margin == 0 && first.position < 0 &&
                              event.overshoot > first.overshoot;
    if (sooner > 0 || stronger_tie) first = event;
  };
  for (Index i = 0; i < motion_.rows(); ++i) {
    const Index j = active()[i];
    const double sign = system_.sign(i);
    const double overshoot = -sign * (motion_(i, 0) + motion_(i, 1));
    if (overshoot * (1 + penalty_->ridge[j]) <= at_zero) continue;
    const double margin = std::max(sign * motion_(i, 0), 0.0);
    if (sign_matters(i, l_ * overshoot / (margin + overshoot), here)) {
      consider({-1, i, margin, overshoot, sign});
    }
  }
  // A feature counts only if it would break optimality by more than rounding. One that depends on
  // the active features never does, so the active set stays within the numerical rank.
  for (const Index j : working_) {
    const double last = correlations_(j, 0) - correlations_(j, 1);
    if (states_[j] != State::inactive || penalty_->push(last) <= at_zero) continue;
    const double sign = last > 0 ? 1 : -1;
    double margin = l_ * penalty_->lasso[j] - sign * correlations_(j, 0);
    if (margin <= here) {
      // A feature that keeps bouncing is undecided by rounding, and may sit this knot out.
      margin = std::count(retreats_.begin(), retreats_.end(), j) < 3 ? 0 : 16 * here;
    }
    consider({j, -1, margin, std::abs(last), sign});
  }
  return first;
}

// Tied features enter one at a time, as in Lawson and Hanson's non-negative least squares: those
// still at zero that the newcomer would push to the wrong side leave again.
void Homotopy::enter(const Event& event, Workers& workers) {
  const Vector column = system_.add(event.feature, event.sign, workers);
  states_[event.feature] = State::active;
  motion_.conservativeResize(column.size(), 2);
  motion_.bottomRows(1).setZero();
  Matrix feasible = motion_.col(1);
  motion_.col(1) += event.sign * event.overshoot * column;
  while (true) {
    Index blocker = -1;
    double fraction = 1;
    for (Index i = 0; i < motion_.rows(); ++i) {
      const double after = system_.sign(i) * motion_(i, 1);
      if (motion_(i, 0) != 0 || after >= 0) continue;
      const double before = std::max(system_.sign(i) * feasible(i, 0), 0.0);
      if (before / (before - after) < fraction) {
        fraction = before / (before - after);
        blocker = i;
      }
    }
    if (blocker < 0) return;
    feasible += fraction * (motion_.col(1) - feasible);
    erase_row(feasible, blocker);
    retreats_.push_back(active()[blocker]);
    leave(blocker, workers);
  }
}

void Homotopy::leave(Index position, Workers& workers) {
  states_[active()[position]] = State::inactive;
  const Vector column = system_.remove(position, workers);
  motion_.col(1) -= motion_.row(position).sum() / column[position] * column;
  erase_row(motion_, position);
}

void Homotopy::settle(Workers& workers) {
  retreats_.clear();
  if (next_.feature >= 0) enter(next_, workers);
  for (Index pivots = 0; pivots < 100 + 10 * length(working_); ++pivots) {
    workers.checkpoint();
    measure(workers);
    next_ = next_event();
    if (next_.margin > 0) return;
    if (next_.feature >= 0) {
      enter(next_, workers);
    } else {
      retreats_.push_back(active()[next_.position]);
      leave(next_.position, workers);
    }
  }
  give_up("it could not resolve a tie among the features at a knot of the path");
}

void Homotopy::move(Workers& workers) {
  const double span = next_.margin + next_.overshoot;
  const Vector before = coef();
  const double at_zero = noise_at_zero();
  motion_.col(0) += next_.margin / span * motion_.col(1);
  motion_.col(1) *= next_.overshoot / span;
  l_ = std::min(l_ * (next_.overshoot / span), std::nextafter(l_, 0.0));
  if (next_.position >= 0) motion_(next_.position, 0) = 0;

  const double here = noise();
  if (next_.feature >= 0)
    at_noise_floor_ = l_ * std::max(penalty_->lasso[next_.feature], 1.0) < here;
  for (Index i = motion_.rows() - 1; i >= 0; --i) {
    const double sign = system_.sign(i), weight = 1 + penalty_->ridge[active()[i]];
    if (sign == 0) continue;
    const double size = std::abs(motion_(i, 0));
    const bool crossed = sign * motion_(i, 0) <= 0 && sign_matters(i, l_, here);
    const bool tied = size * weight <= here && sign * motion_.row(i).sum() * weight <= at_zero;
    const bool vanished =
        l_ == 0 && size * weight <= 1e3 * here && size <= 1e-4 * std::abs(before[i]);
    if (i != next_.position && !crossed && !tied && !vanished) continue;
    leave(i, workers);
    next_.feature = -1;  // What was measured for it no longer holds.
  }
}

}  // namespace loofit
