#pragma once

#include "linear/loo/refit.hpp"
#include "tuning/error_sums.hpp"

namespace loofit {

/// The residuals of all folds in turn, in the units of y.
struct FoldResiduals {
  Ids rows;
  Vector values;
  Vector shares;  ///< Of the total weight.
};

/// The folds of one target. Their standardized problems serve every l2.
class Folds {
 public:
  Folds(const Dataset& data, const ElasticNetOptions& options, Workers& workers);
  Folds(const Folds&) = delete;
  Folds& operator=(const Folds&) = delete;

  [[nodiscard]] const UnitWeights& weights() const { return weights_; }
  [[nodiscard]] Index count() const { return length(tests_); }
  [[nodiscard]] const std::vector<Fold>& splits() const { return splits_; }
  [[nodiscard]] const std::vector<Ids>& tests() const { return tests_; }
  [[nodiscard]] const Vector& row_weights() const { return row_weights_; }

  /// Both take the standardized residuals of each fold's tests.
  [[nodiscard]] ErrorSums errors_of(const std::vector<Vector>& residuals) const;
  [[nodiscard]] FoldResiduals joined_residuals(const std::vector<Vector>& residuals) const;
  /// By refits along the exact path.
  [[nodiscard]] FoldResiduals residuals(double l1, double l2, Workers& workers) const;

 private:
  friend class FoldPaths;

  [[nodiscard]] std::shared_ptr<const Problem> problem(Index fold, Workers& workers) const;
  [[nodiscard]] std::shared_ptr<const Problem> new_problem(Index fold, Workers& workers) const;
  [[nodiscard]] double cost() const;

  const Dataset& data_;
  const ElasticNetOptions& options_;
  const Vector& row_weights_;
  std::vector<Fold> drawn_;
  const std::vector<Fold>& splits_;  // The given ones, or else those drawn.
  std::vector<Ids> tests_;           // The rows of positive weight,
  std::vector<Vector> shares_;       // and their shares of the total weight.
  UnitWeights weights_;
  // Each is made when first needed. Empty if too many to keep.
  mutable std::vector<std::shared_ptr<const Problem>> problems_;
  mutable std::mutex mutex_;
};

/// The paths of all folds at one l2.
class FoldPaths {
 public:
  FoldPaths(const Folds& folds, double l2) : folds_(folds), l2_(l2), paths_(folds.tests_.size()) {}

  /// `l1` descends from where the last call ended.
  std::vector<ErrorSums> errors(VectorView l1, Workers& workers);

 private:
  const Folds& folds_;
  double l2_;
  std::vector<std::unique_ptr<Refit>> paths_;
};

}  // namespace loofit
