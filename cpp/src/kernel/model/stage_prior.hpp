// How well the rows determine a sum of kernel stages.
//
// Such a sum smooths much as a Gaussian process does whose covariance is the sum of the stages'
// kernels, each over the weight under it. That process's posterior variance holds both the variance
// of the fit and its expected squared bias, which is why its bands cover on average.
#pragma once

#include "kernel/data/points.hpp"
#include "linalg/cholesky.hpp"

namespace loofit::kernel {

/// Weighted points, and Gaussian kernels over them.
struct StageKernels {
  std::vector<bool> categorical;
  std::vector<double> points;  ///< Row-major.
  std::vector<double> weights;
  std::vector<double> scales;  ///< Kernels x axes: inverse bandwidths.
  std::vector<double> steps;   ///< How many stages each kernel stands for.

  /// The same with one axis alone.
  [[nodiscard]] StageKernels along(Index axis) const;
};

/// Variances are in those of a row of weight 1.
class StagePrior {
 public:
  StagePrior(const StageKernels& stages, Workers& workers);

  /// At each query, beyond that of the level.
  [[nodiscard]] Vector variances(const Matrix& queries, Workers& workers) const;
  /// Of the derivative along one axis.
  [[nodiscard]] Vector slope_variances(const Matrix& queries, Index axis, Workers& workers) const;

  /// The mean of `variances` over the points.
  [[nodiscard]] double mean_variance() const;

  [[nodiscard]] double weight() const { return weights_.sum(); }

 private:
  /// Points are columns.
  [[nodiscard]] Eigen::ArrayXXd kernel(Index stage, const Matrix& queries) const;
  /// Sites x queries. `roots` gets the root of each kernel's prior variance at each query.
  [[nodiscard]] Matrix covariances(const Matrix& queries, Matrix& roots) const;
  [[nodiscard]] Vector explained(const Matrix& covariances) const;

  std::vector<bool> categorical_;
  Matrix scales_;  // Axes x kernels.
  Vector steps_;
  Matrix sites_, site_roots_, whitener_;
  Vector weights_;
};

}  // namespace loofit::kernel
