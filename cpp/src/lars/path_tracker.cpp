#include "lars/path_tracker.hpp"

#include <algorithm>
#include <utility>

namespace loofit {
namespace {

constexpr Index kFewestToScreen = 256;
// A stretch takes l down by this factor, but has enough knots to repay its pass over X.
constexpr double kStretch = 0.9;
constexpr Index kFewestStretchKnots = 10, kMostStretchKnots = 128;
// A correlation seldom moves faster than l does, so those below this share of their bound will
// seldom reach it within a stretch.
constexpr double kNear = 2 * kStretch - 1;
constexpr Index kAlwaysNear = 32;

/// The features with the `size` smallest keys.
Ids smallest(std::vector<std::pair<double, Index>> keyed, Index size) {
  if (size < count(keyed)) {
    std::nth_element(keyed.begin(), keyed.begin() + size, keyed.end());
    keyed.resize(size);
  }
  Ids features;
  features.reserve(keyed.size());
  for (const auto& entry : keyed) features.push_back(entry.second);
  return features;
}

void unite(Ids& features, const Ids& more) {
  features.insert(features.end(), more.begin(), more.end());
  std::sort(features.begin(), features.end());
  features.erase(std::unique(features.begin(), features.end()), features.end());
}

}  // namespace

PathTracker::PathTracker(const Problem& problem, const Penalty& penalty, Index size_limit,
                         ChangeLog* log, Workers& workers)
    : problem_(problem),
      penalty_(penalty),
      size_limit_(size_limit),
      log_(log),
      workers_(workers),
      homotopy_(problem, penalty, log, workers) {
  path.n_features = problem.size();
  path.stop_reason = StopReason::l1_min;
  record_knot();
  if (problem.by_columns() != nullptr && count(penalty.allowed) >= kFewestToScreen) {
    all_features_ = id_range(0, problem.size());
    correlations_ =
        homotopy_.active().empty()
            ? problem.pull
            : Vector(problem.by_columns()->products(all_features_, residual(), workers));
  }
}

void PathTracker::extend_to(double l) {
  while (!ended_ && !covers(path, l)) {
    if (all_features_.empty()) {
      step();
    } else {
      run_screened_stretch();
    }
  }
}

Index PathTracker::changes_at(double l) const {
  const auto [knot, fraction] = locate(path, l);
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

void PathTracker::step() {
  // Contrived inputs have exponentially many knots; real ones have a few per feature.
  if (count(path.l1) > 100'000 + 50 * problem_.size() || !homotopy_.settle()) {
    end(StopReason::step_limit);
  } else if (count(homotopy_.active()) > size_limit_) {
    end(StopReason::max_features);
  } else {
    changes_on_segment_.push_back(logged());
    homotopy_.move();
    record_knot();
  }
}

Vector PathTracker::residual() const {
  const ColumnProblem& columns = *problem_.by_columns();
  return columns.response - columns.combine(homotopy_.active(), homotopy_.coef());
}

Ids PathTracker::near_features() const {
  std::vector<std::pair<double, Index>> keyed;
  keyed.reserve(penalty_.allowed.size());
  Index near = 0;
  for (const Index j : penalty_.allowed) {
    if (penalty_.lasso[j] == 0) continue;
    const double share = penalty_.push(correlations_[j]) / (homotopy_.l() * penalty_.lasso[j]);
    keyed.emplace_back(-share, j);
    near += static_cast<Index>(share >= kNear);
  }
  Ids features = smallest(std::move(keyed), near + kAlwaysNear);
  features.insert(features.end(), penalty_.unpenalized.begin(), penalty_.unpenalized.end());
  unite(features, homotopy_.active());
  return features;
}

// The residual stays close to the chord between the ends of the stretch, where all correlations
// are known. Only features that come within that distance of their bounds are checked knot by knot.
Ids PathTracker::missed_features(const Ids& working, const std::vector<Vector>& residuals,
                                 const Vector& last_correlations) const {
  const Index knots = count(residuals);
  const double* l = &path.l1[path.l1.size() - knots];
  Matrix reached(residuals[0].size(), knots - 1);
  double distance = 0;
  for (Index k = 1; k < knots; ++k) {
    const double t = (l[0] - l[k]) / (l[0] - l[knots - 1]);
    distance =
        std::max(distance, (residuals[k] - (1 - t) * residuals[0] - t * residuals.back()).norm());
    reached.col(k - 1) = residuals[k];
  }
  const double noise = homotopy_.noise();
  const auto margin = [&](Index j, double correlation, double at) {
    return at * penalty_.lasso[j] + noise - penalty_.push(correlation);
  };
  Ids suspects;
  for (const Index j : penalty_.allowed) {
    const double least =
        std::min(margin(j, correlations_[j], l[0]), margin(j, last_correlations[j], l[knots - 1]));
    if (least < distance && !std::binary_search(working.begin(), working.end(), j)) {
      suspects.push_back(j);
    }
  }
  const Matrix found = problem_.by_columns()->products(suspects, reached, workers_);
  std::vector<std::pair<double, Index>> missed;
  for (Index i = 0; i < count(suspects); ++i) {
    double worst = 0;
    for (Index k = 1; k < knots; ++k)
      worst = std::min(worst, margin(suspects[i], found(i, k - 1), l[k]));
    if (worst < 0) missed.emplace_back(worst, suspects[i]);
  }
  return smallest(std::move(missed), count(working) + kFewestToScreen);
}

void PathTracker::run_screened_stretch() {
  const Homotopy start = homotopy_;
  const Index knots = count(path.l1), changes = logged();
  Ids working = near_features();
  while (true) {
    homotopy_.set_working(working);
    std::vector<Vector> residuals = {residual()};
    while (!ended_ && count(residuals) <= kMostStretchKnots &&
           (homotopy_.l() > kStretch * start.l() || count(residuals) <= kFewestStretchKnots)) {
      step();
      if (count(path.l1) == knots + count(residuals)) residuals.push_back(residual());
    }
    if (residuals.size() == 1) return;
    Vector correlations =
        problem_.by_columns()->products(all_features_, residuals.back(), workers_);
    const Ids missed = missed_features(working, residuals, correlations);
    if (missed.empty()) {
      correlations_ = std::move(correlations);
      return;
    }
    unite(working, missed);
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
