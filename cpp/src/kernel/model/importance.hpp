#pragma once

#include "kernel/data/baseline.hpp"
#include "kernel/data/feature_maps.hpp"

namespace loofit::kernel {

/// The mean squared change in the predictors when a feature is shuffled, on a sample of the rows.
class Importances {
 public:
  /// Both must outlive it.
  Importances(const Rows& rows, const FeatureMaps& maps);

  /// The components of one predictor, after which it is finished.
  void add(const Baseline& baseline);
  void add(const JointComponent& joint, Workers& workers);
  void add(const TermsComponent& terms, double factor, Workers& workers);
  void finish_predictor();

  /// By column of X, as shares of 1, or all 0.
  [[nodiscard]] std::vector<double> shares() const;

 private:
  const Rows& rows_;
  const FeatureMaps& maps_;
  Ids own_, other_;  // Each own row takes a feature from the other.
  Matrix changes_;   // Columns of X, by pairs of rows.
  Vector squares_;
};

}  // namespace loofit::kernel
