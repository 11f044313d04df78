#include "kernel/model/stage_prior.hpp"

#include "kernel/smoother/partition.hpp"
#include "simd/descent_loops.hpp"
#include "tuning/term_policy.hpp"

namespace loofit::kernel {
namespace {

constexpr Index kMostSites = 512, kMostKernels = 16, kBlock = 64;
/// The most that the variance within a site should be, in squared bandwidths.
constexpr double kSiteSpread = 0.03;
/// The prior variance of the level, which is as good as unknown.
constexpr double kLevelVariance = 10;
/// A difference quotient spans this share of the narrowest bandwidth.
constexpr double kNudge = 0.02;

}  // namespace

StageKernels StageKernels::along(Index axis) const {
  StageKernels one{{categorical[axis]}, {}, weights, {}, steps};
  for (Index at = axis; at < length(points); at += length(categorical))
    one.points.push_back(points[at]);
  for (Index at = axis; at < length(scales); at += length(categorical))
    one.scales.push_back(scales[at]);
  return one;
}

StagePrior::StagePrior(const StageKernels& stages, Workers& workers)
    : categorical_(stages.categorical) {
  const Index dims = length(categorical_), all = length(stages.steps);
  const Index kernels = std::min(all, kMostKernels);
  const Eigen::Map<const Matrix> scales(stages.scales.data(), dims, all);
  scales_.resize(dims, kernels);
  steps_.resize(kernels);
  for (Index k = 0; k < kernels; ++k) {
    const Index first = k * all / kernels, count = (k + 1) * all / kernels - first;
    scales_.col(k) = scales.middleCols(first, count).rowwise().mean();
    steps_[k] = kTermPolicy.prior_per_step * as_eigen(stages.steps).segment(first, count).sum();
  }
  Partition cells({stages.points.data(), length(stages.weights), dims}, stages.weights,
                  categorical_, workers);
  cells.refine(as_std(scales_.rowwise().maxCoeff()), kSiteSpread, kMostSites, workers);
  sites_ = Eigen::Map<const Matrix>(cells.centres().data(), dims, cells.size());
  weights_ = Vector::NullaryExpr(cells.size(), [&](Index c) {
    return gather(as_eigen(stages.weights), cells.members(c)).sum();
  });
  site_roots_.resize(cells.size(), kernels);
  for (Index k = 0; k < kernels; ++k)
    site_roots_.col(k) = (steps_[k] / ((kernel(k, sites_).matrix() * weights_).array() + 1)).sqrt();
  Matrix roots;
  Matrix covariance = covariances(sites_, roots).array() + kLevelVariance;
  covariance.diagonal() += weights_.cwiseMax(1e-12).cwiseInverse();
  whitener_ = UpdatableCholesky::regularized(covariance, 0, workers).lower_inverse(workers);
}

Eigen::ArrayXXd StagePrior::kernel(Index stage, const Matrix& queries) const {
  Eigen::ArrayXXd squares = Eigen::ArrayXXd::Zero(sites_.cols(), queries.cols());
  for (Index j = 0; j < sites_.rows(); ++j) {
    const Eigen::ArrayXd along = sites_.row(j);
    const double scale = scales_(j, stage), most = categorical_[j] ? 1 : 1e100;
    for (Index q = 0; scale > 0 && q < queries.cols(); ++q) {
      if (!std::isnan(queries(j, q)))
        squares.col(q) += (scale * (along - queries(j, q)).abs().min(most)).square();
    }
  }
  squares = squares.min(200) / -2;
  simd::elementary<double>().exp(squares.size(), squares.data());
  return squares;
}

Matrix StagePrior::covariances(const Matrix& queries, Matrix& roots) const {
  Matrix found = Matrix::Zero(sites_.cols(), queries.cols());
  roots.resize(queries.cols(), steps_.size());
  for (Index k = 0; k < steps_.size(); ++k) {
    const Matrix near = kernel(k, queries);
    roots.col(k) = (steps_[k] / ((near.transpose() * weights_).array() + 1)).sqrt();
    found += site_roots_.col(k).asDiagonal() * near * roots.col(k).asDiagonal();
  }
  return found;
}

Vector StagePrior::explained(const Matrix& covariances) const {
  Matrix whitened = Matrix::Zero(covariances.rows(), covariances.cols());
  add_lower_product(whitened, whitener_, covariances);
  return whitened.colwise().squaredNorm();
}

Vector StagePrior::variances(const Matrix& queries, Workers& workers) const {
  Vector found(queries.cols());
  for_blocks(
      workers, queries.cols(), kBlock, flops(sites_.cols(), sites_.cols()),
      [&](Index begin, Index end) {
        Matrix roots;
        const Matrix with_sites =
            covariances(queries.middleCols(begin, end - begin), roots).array() + kLevelVariance;
        found.segment(begin, end - begin) = roots.rowwise().squaredNorm() - explained(with_sites);
      });
  return (found.array() + kLevelVariance - 1 / weight()).max(0);
}

// That is the smoother's degrees of freedom, but for the level's, over the weight.
double StagePrior::mean_variance() const {
  const Vector unexplained =
      whitener_.colwise().squaredNorm().transpose().cwiseQuotient(weights_.cwiseMax(1e-12));
  return std::max((1 - unexplained.array()).sum() - 1, 0.0) / weight();
}

Vector StagePrior::slope_variances(const Matrix& queries, Index axis, Workers& workers) const {
  Vector found = Vector::Zero(queries.cols());
  if (categorical_[axis] || scales_.row(axis).maxCoeff() == 0) return found;
  const double nudge = kNudge / scales_.row(axis).maxCoeff();
  const Vector alike = (-(nudge * scales_.row(axis).array()).square() / 2).exp();
  for_blocks(workers, queries.cols(), kBlock, flops(sites_.cols(), sites_.cols()),
             [&](Index begin, Index end) {
               Matrix moved = queries.middleCols(begin, end - begin), below, above;
               moved.row(axis).array() -= nudge / 2;
               const Matrix lower = covariances(moved, below);
               moved.row(axis).array() += nudge;
               const Matrix difference = covariances(moved, above) - lower;
               found.segment(begin, end - begin) =
                   below.rowwise().squaredNorm() + above.rowwise().squaredNorm() -
                   2 * below.cwiseProduct(above) * alike - explained(difference);
             });
  return found.cwiseMax(0) / (nudge * nudge);
}

}  // namespace loofit::kernel
