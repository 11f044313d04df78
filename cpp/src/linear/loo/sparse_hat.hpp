// What the closed form needs of a short sparse row, from the inverse M of the active system. That
// takes a product for each pair of the row's entries, however many features are active.
#pragma once

#include "data/sparse_rows.hpp"
#include "linear/loo/engine.hpp"

namespace loofit {

class SparseHat {
 public:
  struct Row {
    SparseRows::Entries entries;
    double fit = 0;            ///< z'M Z'y
    double shrinkage = 0;      ///< z'M (signed lasso weights)
    double with_baseline = 0;  ///< Its entries, times M, times the baseline.
  };

  /// The fit's data must outlive it.
  SparseHat(const FitPoint& fit, Workers& workers);

  void read(Index row, Row& out) const {
    rows_.read(row, out.entries);
    Eigen::Vector3d sums = Eigen::Vector3d::Zero();
    for (const auto [slot, value] : out.entries) sums += value * solved_.col(slot);
    out.fit = sums[0] + of_baseline_[0];
    out.shrinkage = sums[1] + of_baseline_[1];
    out.with_baseline = sums[2];
  }

  /// z_a'M z_b
  [[nodiscard]] double between(const Row& a, const Row& b) const {
    double sum = of_baseline_[2] + a.with_baseline + b.with_baseline;
    for (const auto [j, left] : a.entries) {
      for (const auto [k, right] : b.entries) sum += left * right * inverse_(k, j);
    }
    return sum;
  }

 private:
  SparseRows rows_;
  Matrix inverse_;
  Eigen::Matrix3Xd solved_;  // M times Z'y, the signed lasso weights and the baseline.
  Eigen::Vector3d of_baseline_;
};

}  // namespace loofit
