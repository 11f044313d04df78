#pragma once

#include <memory>

#include "linear/lars/dual_solver.hpp"
#include "linear/lars/path_tracker.hpp"

namespace loofit {

/// The solutions at one l2, asked for in descending order of l1, in the user's units of l1.
class PathSolver {
 public:
  struct Settings {
    std::optional<Index> max_features;
    bool log_changes = false;
    /// Whether to stop visiting knots once the dual system takes over.
    bool may_sample = true;
  };

  PathSolver(std::shared_ptr<const Problem> problem, Penalty penalty, const Settings& settings,
             Workers& workers);
  PathSolver(const PathSolver&) = delete;
  PathSolver& operator=(const PathSolver&) = delete;

  /// Makes the solution at l1 known. Returns false if the path ends above it.
  [[nodiscard]] bool reach(double l1, Workers& workers);
  /// The same, but throws.
  void require_reach(double l1, Workers& workers);
  /// Visits the knots down to l1, or as far as they go, and takes no sample. It pauses
  /// beyond `size` features. Returns whether it reached l1.
  bool follow_knots(double l1, Workers& workers, Index size = std::numeric_limits<Index>::max());
  /// Ends the path with a solution that was found in another way, below its last knot.
  void add_sample(double l1, const Solution& solution);
  [[nodiscard]] bool has_knots_left() const { return !tracker_.ended(); }

  [[nodiscard]] const Problem& problem() const { return *problem_; }
  [[nodiscard]] const Penalty& penalty() const { return penalty_; }
  [[nodiscard]] double first_l1() const { return knots().l1.front() * penalty_.unit; }
  [[nodiscard]] double last_l1() const { return knots().l1.back() * penalty_.unit; }
  /// Where the last segment so far begins.
  [[nodiscard]] double last_segment_l1() const {
    return knots().l1[std::max<Index>(length(knots().l1) - 2, 0)] * penalty_.unit;
  }
  /// Whether no knot lies between l1 and 0, as far as the path has been followed.
  [[nodiscard]] bool no_knot_below(double l1) const;
  [[nodiscard]] bool is_sampled(double l1) const;
  /// Whether the knots have given way to samples above l1, and none has been taken that far down.
  [[nodiscard]] bool needs_sample(double l1) const;

  [[nodiscard]] Solution solution_at(double l1) const;
  /// The mean squared residual of the `solution` at l1, as a share of the variance of y.
  [[nodiscard]] double training_error(double l1, const Solution& solution) const;
  [[nodiscard]] Index size_at(double l1) const;
  [[nodiscard]] Index knots_above(double l1) const;
  [[nodiscard]] Index changes_at(double l1) const {
    return tracker_.changes_at(l1 / penalty_.unit);
  }
  [[nodiscard]] const ChangeLog* log() const { return log_.get(); }
  /// At the last sample. Null before the first.
  [[nodiscard]] const DualSolver* dual() const { return dual_.get(); }

  /// The path down to l1, in the units of the data. `reason` applies if it could go further.
  [[nodiscard]] ElasticNetPath path_to(double l1, StopReason reason) const;

 private:
  [[nodiscard]] const ElasticNetPath& knots() const { return tracker_.path; }

  std::shared_ptr<const Problem> problem_;
  Penalty penalty_;
  std::optional<DualForm> sampled_form_;  // Absent if every knot is to be visited.
  std::unique_ptr<ChangeLog> log_;
  PathTracker tracker_;
  std::unique_ptr<DualSolver> dual_;
};

/// Rescales coefficients from standard form to the units of the data, and returns the intercept.
/// Throws if they overflow.
template <class Id>
double to_data_units(const Problem& problem, double rescale, const Id* features, double* coef,
                     Index size);

}  // namespace loofit
