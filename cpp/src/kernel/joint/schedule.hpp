// The bandwidths of an ensemble's stages, and when to stop narrowing them.
#pragma once

#include <optional>
#include <vector>

#include "kernel/smoother/smoother.hpp"

namespace loofit::kernel {

struct StageRules {
  KernelForm form;
  double shrink = 0;
  bool from_range = false;  ///< Every feature is open from the first stage.
  bool together = false;    ///< Beside terms: a few stages, each of which narrows many bandwidths.
  std::optional<Index> patience;
  double damping = 0;
  Index max_stages = 0;
  bool exact = false;  ///< No cells stand in for sites, and no sample for the checks.

  /// The inverse of a feature's first finite bandwidth, in coordinates, among `features` in all.
  [[nodiscard]] double first_scale(bool categorical, Index features) const;
};

/// It is told each stage's loss, and sees no data. Scales are inverse bandwidths.
class Schedule {
 public:
  /// Without a fixed patience, it goes on at least until it has reached `least_scales`.
  Schedule(const StageRules& rules, std::vector<bool> categorical, std::vector<double> least_scales,
           double largest_scale);

  [[nodiscard]] const std::vector<double>& scales() const { return scales_; }
  /// The scale that a feature would get next.
  [[nodiscard]] double narrowed(Index feature) const;
  /// The features among which the next stage is to choose; none if all are as narrow as can be.
  [[nodiscard]] Ids candidates() const;
  [[nodiscard]] bool has_choice() const { return scales_.size() > 1; }
  [[nodiscard]] bool narrows_together() const { return rules_.together; }
  void narrow(Index feature) { scales_[feature] = narrowed(feature); }
  /// Takes each feature its share of the way to `narrowed`, or at first all of it.
  void narrow(const std::vector<double>& shares);

  /// Returns whether the stage is the best so far.
  bool tell(double loss);
  [[nodiscard]] bool is_over() const { return over_; }

 private:
  [[nodiscard]] Index patience() const;
  /// The feature that is farthest from its least scale, or -1 if all have reached theirs.
  [[nodiscard]] Index most_behind() const;

  StageRules rules_;
  std::vector<bool> categorical_;
  std::vector<double> least_scales_;
  double largest_scale_;
  std::vector<double> scales_;
  double best_;
  double milestone_;  // The loss at the last progress.
  Index stages_ = 0;
  Index stale_ = 0;
  bool stalled_ = false;  // The last stage made no progress.
  bool over_ = false;
};

}  // namespace loofit::kernel
