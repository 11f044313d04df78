#pragma once

#include "linear/lars/active_system.hpp"

namespace loofit {

/// LARS-EN from knot to knot, among a working set of features.
///
/// On a segment the coefficients travel in a straight line towards the unpenalized (l = 0)
/// solution on the active set. Correlations are recomputed at every knot, and rounding is only
/// ever corrected by re-aiming that line, so the path stays continuous and no sign flips.
class Homotopy {
 public:
  /// Starts at the first knot, with every allowed feature in the working set.
  Homotopy(const Problem& problem, const Penalty& penalty, ChangeLog* log, Workers& workers);

  /// Finds the active set below the present knot. Throws if ties cannot be resolved.
  void settle(Workers& workers);
  /// After settle: goes to the next knot and drops the coefficients that are zero there.
  void move(Workers& workers);

  /// `features` must include the active and the unpenalized ones.
  void set_working(Ids features) { working_ = std::move(features); }

  [[nodiscard]] double l() const { return l_; }
  [[nodiscard]] const Ids& active() const { return system_.features(); }
  [[nodiscard]] auto coef() const { return motion_.col(0); }
  /// Of the working set with the residual, when they were last measured.
  [[nodiscard]] auto correlations() const { return correlations_.col(0); }
  [[nodiscard]] double noise() const { return rounding_noise(coef().lpNorm<1>()); }
  [[nodiscard]] bool at_noise_floor() const { return at_noise_floor_; }

 private:
  enum class State : char { inactive, active, redundant };

  /// What ends a segment: a margin that shrinks linearly and is -overshoot at l = 0.
  struct Event {
    Index feature = -1;   ///< The one that enters, or
    Index position = -1;  ///< the one that leaves.
    double margin = 1;
    double overshoot = 0;
    double sign = 0;
  };

  void fit_unpenalized(Workers& workers);
  void measure(Workers& workers);
  [[nodiscard]] Vector drift() const;
  [[nodiscard]] double noise_at_zero() const;
  [[nodiscard]] bool sign_matters(Index position, double l, double noise) const;
  [[nodiscard]] Event next_event() const;
  void enter(const Event& event, Workers& workers);
  void leave(Index position, Workers& workers);

  const Problem* problem_;
  const Penalty* penalty_;

  ActiveSystem system_;
  double l_ = 0;
  Matrix motion_;        // Per active feature: its coefficient, and its travel from here to l = 0.
  Matrix correlations_;  // Per feature: its correlation, and its fall from here to l = 0.
  std::vector<State> states_;
  Ids working_;
  Ids retreats_;  // Features that entered and left again at this knot, once for each time.
  Event next_;
  bool at_noise_floor_ = false;
};

}  // namespace loofit
