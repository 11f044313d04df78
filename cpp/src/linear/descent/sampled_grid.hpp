#pragma once

#include <cmath>
#include <set>

#include "linear/model/penalty.hpp"
#include "tuning/linear_policy.hpp"

namespace loofit {

/// `l1`, unless it is so far above the `first` knot that no fold could tell.
inline double within_reach(double l1, double first) {
  return first > 0 ? std::min(l1, 1e3 * first) : l1;
}

/// Above this l1 no feature enters by chance, so the least error lies further on. `noise` is the
/// mean square of the rows' gradients in standard form.
inline double quiet_l1(const Penalty& penalty, double noise, Index units) {
  const auto features = static_cast<double>(penalty.allowed.size() + 1);
  return kLinearPolicy.quiet_margin * penalty.unit *
         std::sqrt(2 * std::log(2 * features) * noise / static_cast<double>(units));
}

/// The values of l1 at which descent solves, in descending order: a logarithmic grid from the first
/// knot. Listed values are reached through its steps, which make good starts.
class SampledGrid {
 public:
  SampledGrid(double first, const std::vector<double>& listed)
      : first_(first),
        next_(first),
        listed_(listed.begin(), listed.end()),
        searching_(listed.empty()) {}

  [[nodiscard]] bool is_over() const { return searching_ ? over_ : listed_.empty(); }
  [[nodiscard]] double l1() const { return is_listed() ? *listed_.rbegin() : next_; }
  [[nodiscard]] double effective_l1() const { return within_reach(l1(), first_); }
  /// Whether the present value may be chosen.
  [[nodiscard]] bool is_candidate() const { return searching_ || is_listed(); }

  /// Moves on, given the solution at the present value, and how many features a fold has selected
  /// for each row. It hurries while above `quiet`.
  void advance(const Penalty& penalty, const Solution& solution, double features_per_row,
               double quiet = kInfinity) {
    const double present = l1();
    if (is_listed()) listed_.erase(present);
    // With more features than rows the ridge leads: points are dear, and differ little.
    const double least_steps = features_per_row > 1 ? 2 : 1;
    const double room = quiet < present ? std::log(present / quiet) : 0;
    const double steps = std::clamp(std::floor(room / kLinearPolicy.descent_log_step), least_steps,
                                    kLinearPolicy.quiet_stride);
    next_ = std::min(next_, present * std::exp(-steps * kLinearPolicy.descent_log_step));
    const bool at_end = penalty.is_nearly_ridge(present, solution) ||
                        next_ < kLinearPolicy.least_descent_l1 * first_;
    if (at_end) next_ = 0;
    // Without either penalty the fit need not be unique, or even finite.
    over_ = present == 0 || (at_end && penalty.l2 == 0);
  }

 private:
  [[nodiscard]] bool is_listed() const { return !searching_ && *listed_.rbegin() >= next_; }

  double first_, next_;
  std::set<double> listed_;
  bool searching_;
  bool over_ = false;
};

}  // namespace loofit
