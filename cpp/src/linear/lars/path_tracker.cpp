#include "linear/lars/path_tracker.hpp"

#include <algorithm>
#include <utility>

#include "support/validation.hpp"

namespace loofit {
namespace {

// A stretch has enough knots to repay its pass over X.
constexpr Index kFewestStretchKnots = 10, kMostStretchKnots = 128;

}  // namespace

PathTracker::PathTracker(const Problem& problem, const Penalty& penalty, Index size_limit,
                         ChangeLog* log, Workers& workers)
    : problem_(problem),
      penalty_(penalty),
      size_limit_(size_limit),
      log_(log),
      homotopy_(problem, penalty, log, workers) {
  path.n_features = problem.size();
  path.stop_reason = StopReason::l1_min;
  record_knot();
  if (!problem.columns || length(penalty.allowed) < Screen::kFewestFeatures) return;
  screen_.emplace(*problem.columns, penalty, homotopy_.correlations());
}

void PathTracker::extend_to(double l, Index pause_size, Workers& workers) {
  while (!ended_ && !covers(path, l) && length(homotopy_.active()) <= pause_size) {
    if (screen_) {
      run_screened_stretch(*screen_, pause_size, workers);
    } else {
      step(workers);
    }
  }
}

Index PathTracker::changes_at(double l) const {
  const auto [knot, fraction] = path.locate(l);
  return fraction > 0 ? changes_on_segment_[knot] : changes_at_knot_[knot];
}

void PathTracker::end(StopReason reason) {
  ended_ = true;
  path.stop_reason = reason;
}

void PathTracker::record_knot() {
  append_knot(path, homotopy_.l(), homotopy_.active(), homotopy_.coef());
  changes_at_knot_.push_back(logged());
  if (homotopy_.l() == 0) {
    end(StopReason::complete);
  } else if (homotopy_.at_noise_floor()) {
    end(StopReason::noise_floor);
  }
}

void PathTracker::step(Workers& workers) {
  // Contrived inputs have exponentially many knots; real ones have a few per feature.
  if (length(path.l1) > 100'000 + 50 * problem_.size()) {
    give_up("the path has more than ", length(path.l1) - 1, " knots");
  }
  homotopy_.settle(workers);
  if (length(homotopy_.active()) > size_limit_) {
    end(StopReason::max_features);
  } else {
    changes_on_segment_.push_back(logged());
    homotopy_.move(workers);
    record_knot();
  }
}

void PathTracker::run_screened_stretch(Screen& screen, Index pause_size, Workers& workers) {
  const Homotopy start = homotopy_;
  const Index knots = length(path.l1), changes = logged();
  Ids working = screen.near_features(homotopy_);
  while (true) {
    homotopy_.set_working(working);
    std::vector<Vector> residuals = {screen.residual(homotopy_)};
    while (!ended_ && length(homotopy_.active()) <= pause_size &&
           length(residuals) <= kMostStretchKnots &&
           (homotopy_.l() > Screen::kStretch * start.l() ||
            length(residuals) <= kFewestStretchKnots)) {
      step(workers);
      if (length(path.l1) == knots + length(residuals))
        residuals.push_back(screen.residual(homotopy_));
    }
    if (residuals.size() == 1) return;
    if (screen.verify(working, &path.l1[knots - 1], residuals, homotopy_.noise(), workers)) return;
    homotopy_ = start;
    ended_ = false;
    path.stop_reason = StopReason::l1_min;
    keep_knots(path, knots);
    changes_at_knot_.resize(knots);
    changes_on_segment_.resize(knots - 1);
    if (log_ != nullptr) log_->changes.resize(changes);
  }
}

}  // namespace loofit
