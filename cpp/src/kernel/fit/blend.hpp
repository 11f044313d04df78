// An ensemble of terms, and of joint stages that refit a part of the terms and what they leave.
#pragma once

#include "kernel/joint/search.hpp"
#include "kernel/terms/sweeps.hpp"

namespace loofit::kernel {

/// Its predictors are in standard deviations of y, or are log-odds. Its arguments must outlive it.
class Blend {
 public:
  /// Fits at once.
  Blend(const Rows& rows, const FeatureMaps& maps, const Validation& validation,
        const LossOfRows& loss_of, const KernelEnsembleOptions& options, Workers& workers);

  /// All but the null error. Predictions are `level` plus `unit` times the predictors.
  [[nodiscard]] KernelStages report(double level, double unit, Workers& workers) const;
  /// For a single predictor. The masses are left for the model to give.
  [[nodiscard]] HeldOut held_out() const;
  /// Hands over the components of one predictor.
  void move_into(KernelParts& parts, Index output);

 private:
  /// What the terms add to a row's predictor in one fold, beyond their level.
  [[nodiscard]] double term_part(Index column, Index row, Index output) const;
  /// Whether y plainly depends on so few features that joint stages can stand by themselves.
  [[nodiscard]] bool has_few_features(Workers& workers) const;
  [[nodiscard]] Ensemble joint_stages(Index output, const KernelEnsembleOptions& options,
                                      Workers& workers) const;
  [[nodiscard]] Plan leading_features() const;
  /// The quadratic models on which joint stages are fitted and judged.
  [[nodiscard]] Validation targets(Index output, double aimed_share) const;
  /// Returns whether the stages were worth adding.
  bool add_joint_stages(const KernelEnsembleOptions& options, Workers& workers);
  [[nodiscard]] double best_share(const Matrix& change) const;
  [[nodiscard]] Index stages() const;
  [[nodiscard]] Matrix probes_at(Index stage) const;
  [[nodiscard]] std::vector<double> bandwidths() const;

  const Rows& rows_;
  const FeatureMaps& maps_;
  const Validation& validation_;
  const LossOfRows& loss_of_;
  Ids surveyed_, test_rows_, test_folds_;
  FittedTerms terms_;
  std::unique_ptr<Loss> loss_;

  /// Stages for every predictor. Their components have been multiplied by their share.
  struct Round {
    std::vector<Stages> outputs;
    double share = 0;
  };
  std::vector<Round> rounds_;
  double refitted_ = 0;  // The share of the terms that joint stages fit again.
  double kept_ = 1;      // The share of the terms that stays.
  double shrink_ = 0;
};

}  // namespace loofit::kernel
