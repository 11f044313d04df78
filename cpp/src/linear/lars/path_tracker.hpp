#pragma once

#include "linear/lars/homotopy.hpp"
#include "linear/lars/screen.hpp"
#include "linear/model/knots.hpp"

namespace loofit {

/// Records the exact path of a problem in standard form, as far as it is asked to.
class PathTracker {
 public:
  /// The path ends, with StopReason::max_features, before it has more than `size_limit` features.
  PathTracker(const Problem& problem, const Penalty& penalty, Index size_limit, ChangeLog* log,
              Workers& workers);

  /// May run past `l`. The knots do not depend on the calls that produced them.
  /// It pauses once a knot has more than `pause_size` features.
  void extend_to(double l, Index pause_size, Workers& workers);

  [[nodiscard]] bool ended() const { return ended_; }
  /// The number of logged changes that lead to the partition at `l`.
  [[nodiscard]] Index changes_at(double l) const;

  ElasticNetPath path;

 private:
  void step(Workers& workers);
  void end(StopReason reason);
  void record_knot();
  void run_screened_stretch(Screen& screen, Index pause_size, Workers& workers);
  [[nodiscard]] Index logged() const { return log_ != nullptr ? length(log_->changes) : 0; }

  const Problem& problem_;
  const Penalty& penalty_;
  Index size_limit_;
  ChangeLog* log_;

  Homotopy homotopy_;
  bool ended_ = false;
  Ids changes_at_knot_;
  Ids changes_on_segment_;
  std::optional<Screen> screen_;
};

}  // namespace loofit
