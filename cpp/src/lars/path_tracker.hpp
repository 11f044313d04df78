#pragma once

#include "lars/homotopy.hpp"
#include "lars/knots.hpp"

namespace loofit {

/// Records the exact path of a problem in standard form, as far as it is asked to.
///
/// Without a Gram matrix, the homotopy sees only the features near their bounds. Each stretch of
/// knots is then checked against all the others, and run again if one of them should have entered.
class PathTracker {
 public:
  /// The path ends, with StopReason::max_features, before it has more than `size_limit` features.
  PathTracker(const Problem& problem, const Penalty& penalty, Index size_limit, ChangeLog* log,
              Workers& workers);

  /// May run past `l`. The knots do not depend on the calls that produced them.
  void extend_to(double l);

  [[nodiscard]] bool ended() const { return ended_; }
  /// The number of logged changes that lead to the partition at `l`.
  [[nodiscard]] Index changes_at(double l) const;

  ElasticNetPath path;

 private:
  void step();
  void end(StopReason reason);
  void record_knot();
  void run_screened_stretch();
  [[nodiscard]] Vector residual() const;
  [[nodiscard]] Ids near_features() const;
  [[nodiscard]] Ids missed_features(const Ids& working, const std::vector<Vector>& residuals,
                                    const Vector& last_correlations) const;
  [[nodiscard]] Index logged() const { return log_ != nullptr ? count(log_->changes) : 0; }

  const Problem& problem_;
  const Penalty& penalty_;
  Index size_limit_;
  ChangeLog* log_;
  Workers& workers_;
  Homotopy homotopy_;
  bool ended_ = false;
  Ids changes_at_knot_;
  Ids changes_on_segment_;
  Ids all_features_;     // Empty unless screening.
  Vector correlations_;  // Of all features at the last knot, when screening.
};

}  // namespace loofit
