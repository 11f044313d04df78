#include "lars/l1_grid.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace loofit {
namespace {

// The curve is smooth where so many features are active, and each sample is dear.
constexpr Index kSampledStride = 3;
// This far below the last knot, the fit is as good as the one at l1 = 0.
constexpr double kPastLastKnot = 20;

}  // namespace

L1Grid::L1Grid(PathSolver& path, std::vector<double> listed, bool stop_at_saturation, bool coarse)
    : path_(path),
      listed_(std::move(listed)),
      stop_at_saturation_(stop_at_saturation && listed_.empty()),
      coarse_(coarse) {
  std::sort(listed_.begin(), listed_.end(), std::greater<>());
  listed_.erase(std::unique(listed_.begin(), listed_.end()), listed_.end());
}

double L1Grid::planned() const {
  if (!listed_.empty()) return listed_[step_];
  return zero_is_next_ ? 0 : path_.first_l1() * std::exp(-kLogStep * static_cast<double>(step_));
}

bool L1Grid::saturated(double l1) const {
  const Problem& problem = path_.problem();
  // Just short of interpolation the fit hardly changes, and the closed form is mostly noise.
  const Index limit = problem.rows - (problem.size() >= problem.rows ? problem.rows / 20 : 0);
  return stop_at_saturation_ && path_.size_at(l1) + (problem.centred ? 1 : 0) >= limit;
}

// Short where a large active set grows fast, and long where it has settled.
Index L1Grid::coarse_stride(double l1) const {
  const Index size = path_.size_at(l1), before = path_.size_at(last_);
  if (size >= 140 && 4 * size > 5 * before) return 1;
  return size >= 20 && 10 * size < 11 * before ? 4 : 2;
}

void L1Grid::plan_after(double l1) {
  const bool sampled = listed_.empty() && path_.is_sampled(l1);
  step_ += sampled ? kSampledStride : (coarse_ ? coarse_stride(l1) : 1);
  last_ = l1;
  over_ = listed_.empty() ? l1 == 0 : step_ == count(listed_);
  if (sampled) {
    const Penalty& penalty = path_.penalty();
    const auto [features, coef] = path_.solution_at(l1);
    const double lasso = l1 / penalty.unit * gather(penalty.lasso, features).dot(coef.cwiseAbs());
    zero_is_next_ = lasso < 0.1 * gather(penalty.ridge, features).dot(coef.cwiseAbs2());
  } else {
    zero_is_next_ = path_.no_knot_below(kPastLastKnot * l1);
  }
}

std::vector<double> L1Grid::next_batch(Index knots) {
  std::vector<double> batch;
  const Index start = last_ < kInfinity ? path_.knots_above(last_) : 0;
  while (!over_) {
    double l1 = planned();
    if (!batch.empty() && path_.would_sample(l1)) break;
    if (!path_.reach(l1) || l1 < path_.last_l1() * (1 - 1e-9)) {
      if (listed_.empty()) {
        // The end of the path is the last candidate.
        if (path_.last_l1() < last_ * (1 - 1e-9)) batch.push_back(path_.last_l1());
        over_ = true;
        break;
      }
      if (!path_.reach(l1)) {
        over_ = true;
        break;
      }
    }
    if (step_ > 0 && saturated(l1)) {
      // Without noise, all but a few of the coefficients may yet vanish at the very end.
      if (path_.penalty().l2 == 0 && path_.reach(0) && !saturated(0)) batch.push_back(0);
      over_ = true;
      break;
    }
    batch.push_back(l1);
    plan_after(l1);
    if (path_.is_sampled(l1) || path_.knots_above(l1) - start >= knots) break;
  }
  return batch;
}

}  // namespace loofit
