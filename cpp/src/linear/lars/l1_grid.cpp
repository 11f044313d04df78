#include "linear/lars/l1_grid.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "tuning/linear_policy.hpp"

namespace loofit {

bool is_undecidable(const Problem& problem, const Penalty& penalty, double l,
                    const Solution& solution) {
  return penalty.l2 == 0 && problem.size() >= problem.rows && l > 0 &&
         l < 1e5 * rounding_noise(solution.coef.lpNorm<1>());
}

L1Grid::L1Grid(PathSolver& path, Settings settings)
    : path_(path),
      listed_(std::move(settings.listed)),
      stop_at_saturation_(settings.stop_at_saturation && listed_.empty()),
      coarse_(settings.coarse),
      least_stride_(settings.least_stride) {
  std::sort(listed_.begin(), listed_.end(), std::greater<>());
  listed_.erase(std::unique(listed_.begin(), listed_.end()), listed_.end());
}

double L1Grid::planned() const {
  if (!listed_.empty()) return listed_[step_];
  return zero_is_next_
             ? 0
             : path_.first_l1() * std::exp(-kLinearPolicy.log_step * static_cast<double>(step_));
}

bool L1Grid::saturated(double l1) const {
  const Problem& problem = path_.problem();
  return stop_at_saturation_ && path_.size_at(l1) + (problem.centred ? 1 : 0) >= problem.rows;
}

// Short where a large active set grows fast, and long where it has settled.
Index L1Grid::coarse_stride(double l1) const {
  const Index size = path_.size_at(l1), before = path_.size_at(last_);
  if (size >= 140 && 4 * size > 5 * before) return 1;
  return size >= 20 && 10 * size < 11 * before ? 4 : 2;
}

void L1Grid::plan_after(double l1) {
  const bool sampled = listed_.empty() && path_.is_sampled(l1);
  const Index stride = sampled ? kLinearPolicy.sampled_stride : (coarse_ ? coarse_stride(l1) : 1);
  step_ += listed_.empty() ? std::max(stride, least_stride_) : stride;
  last_ = l1;
  over_ = listed_.empty() ? l1 == 0 : step_ == length(listed_);
  if (sampled) {
    zero_is_next_ = path_.penalty().is_nearly_ridge(l1, path_.solution_at(l1));
  } else {
    zero_is_next_ = path_.no_knot_below(kLinearPolicy.past_last_knot * l1);
  }
}

std::vector<double> L1Grid::next_batch(Index knots, Workers& workers, Index size_limit) {
  std::vector<double> batch;
  const Index start = last_ < kInfinity ? path_.knots_above(last_) : 0;
  while (!over_) {
    double l1 = planned();
    const bool paused = !path_.follow_knots(l1, workers, size_limit) && path_.has_knots_left();
    if (paused || (path_.needs_sample(l1) && path_.size_at(path_.last_l1()) > size_limit)) {
      met_size_limit_ = batch.empty();
      break;
    }
    if (!batch.empty() && path_.needs_sample(l1)) break;
    if (!path_.reach(l1, workers) || l1 < path_.last_l1() * (1 - 1e-9)) {
      if (listed_.empty()) {
        // The end of the path is the last candidate.
        if (path_.last_l1() < last_ * (1 - 1e-9)) batch.push_back(path_.last_l1());
        over_ = true;
        break;
      }
      if (!path_.reach(l1, workers)) {
        over_ = true;
        break;
      }
    }
    if (step_ > 0 && saturated(l1)) {
      // Without noise, all but a few of the coefficients may yet vanish at the very end.
      if (path_.penalty().l2 == 0 && path_.reach(0, workers) && !saturated(0)) batch.push_back(0);
      over_ = true;
      break;
    }
    const Penalty& penalty = path_.penalty();
    if (step_ > 0 && stop_at_saturation_ &&
        is_undecidable(path_.problem(), penalty, l1 / penalty.unit, path_.solution_at(l1))) {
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
