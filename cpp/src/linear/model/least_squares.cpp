#include "linear/model/least_squares.hpp"

#include <cmath>

#include "linear/model/knots.hpp"
#include "linear/model/tableau.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

/// A ridge that is above the rounding in a Gram matrix, and hides only what that would blur.
constexpr double kShift = 1e-13;
/// Of sparse data, so many features are looked at.
constexpr Index kMostFromColumns = 500;
/// Smaller penalties, as a share of the first knot, are lost in the rounding of such coefficients.
constexpr double kLeastResolved = 1e-10;

/// Of sparse features, the fullest: only those can nearly cancel each other and still matter.
Ids features_to_look_at(const Table* x, Ids features, Index rows) {
  if (x == nullptr || !x->is_sparse() || length(features) <= kMostFromColumns) return features;
  const Compressed& columns = x->by_columns();
  std::stable_sort(features.begin(), features.end(),
                   [&](Index a, Index b) { return columns.line(a).size > columns.line(b).size; });
  features.resize(std::min(kMostFromColumns, rows / 4));
  return features;
}

}  // namespace

FarEnd look_at_far_end(const Problem& problem, const ModelOptions& model, const Table* x,
                       Workers& workers) {
  const Ids allowed = Penalty(problem, model, problem.x_scaling.scale, 0).allowed;
  const Ids features = features_to_look_at(x, allowed, problem.rows);
  const auto rows = static_cast<double>(problem.rows);
  const double freedom = rows - static_cast<double>(features.size() + 1);
  if (freedom < 1 || features.empty()) return {};
  const Matrix gram = system_of(problem, Vector::Zero(problem.size()), features, workers);
  const UpdatableCholesky factor = UpdatableCholesky::regularized(gram, kShift, workers);
  const Vector marginal = gather(problem.marginal, features);
  Vector coef = marginal;
  factor.solve(coef);
  // What the shift holds back. That is next to nothing along a direction that the Gram resolves.
  Vector held_back = kShift * coef;
  factor.solve(held_back);
  const double variance = std::max(1 - marginal.dot(coef), 0.0) * rows / freedom;
  return {variance * (1 + 2 * std::sqrt(2 / freedom)),
          features.size() == allowed.size() &&
              held_back.lpNorm<Eigen::Infinity>() > 0.1 * (1 + coef.lpNorm<Eigen::Infinity>())};
}

// Shifted Cholesky QR, twice. The first pass leaves columns that a second Gram matrix resolves.
OrthonormalBasis::OrthonormalBasis(const Source& source, const Problem& problem,
                                   const Ids& features, Workers& workers)
    : scaling_(problem.x_scaling), features_(features) {
  const Index size = length(features);
  const Matrix gram = system_of(problem, Vector::Zero(problem.size()), features, workers);
  const Matrix first =
      UpdatableCholesky::regularized(gram, kShift, workers).lower_inverse(workers).transpose();
  const Ids all_rows = id_range(0, source.x.rows());
  const Reader reader(source.x, scaling_, features_);
  const auto transformed = [&](const Matrix& transform) {
    Matrix out(length(all_rows), transform.cols());
    for_blocks(workers, out.rows(), 256, flops(size, size), [&](Index begin, Index end) {
      Matrix block(end - begin, size);
      reader.read(slice(all_rows, begin, end - begin), block);
      out.middleRows(begin, end - begin) = product(block, transform);
    });
    return out;
  };
  values_ = transformed(first);
  const Vector roots = WeightedRows(source.weights).spread(values_.rows()).cwiseSqrt();
  Matrix second = Matrix::Zero(size, size);
  for (Index at = 0; at < values_.rows(); at += 256) {
    workers.checkpoint();
    const Index count = std::min<Index>(256, values_.rows() - at);
    add_square(second, roots.segment(at, count).asDiagonal() * values_.middleRows(at, count),
               Transposed::left);
  }
  // A column is dropped if what is new in it could be the rounding of the values behind it.
  const Vector rounding = 16 * kEpsilon *
                          (1 + gather(scaling_.origin + scaling_.mean, features).array().abs() /
                                   gather(scaling_.scale, features).array());
  UpdatableCholesky factor;
  Ids kept;
  for (Index j = 0; j < size; ++j) {
    workers.checkpoint();
    const bool independent =
        factor.append(gather(second.row(j).transpose(), kept), second(j, j)).independent;
    if (independent && factor.pivot(length(kept)) > first.col(j).cwiseAbs().dot(rounding)) {
      kept.push_back(j);
    } else {
      factor.remove(length(kept));
    }
  }
  if (kept.empty()) give_up("no column of X varies by more than its rounding");
  Matrix chosen(size, length(kept));
  for (Index k = 0; k < length(kept); ++k) chosen.col(k) = first.col(kept[k]);
  transform_ = product(chosen, factor.lower_inverse(workers), Transposed::right);
  values_.resize(0, 0);
  values_ = transformed(transform_);
}

void OrthonormalBasis::restate(std::vector<double>& coef, double& intercept) const {
  const Vector standardized = product(transform_, as_eigen(coef));
  coef.assign(scaling_.scale.size(), 0);
  for (Index i = 0; i < length(features_); ++i) {
    const Index j = features_[i];
    coef[j] = standardized[i] / scaling_.scale[j];
    intercept -= coef[j] * (scaling_.origin[j] + scaling_.mean[j]);
  }
  require(std::isfinite(intercept) && are_finite(coef),
          "X and y differ too much in scale for the coefficients to be stored");
}

void set_far_end(ElasticNetPath& path, const std::vector<double>& coef, double intercept) {
  const double least = kLeastResolved * path.l1.front();
  if (least == 0) {
    keep_knots(path, 0);
  } else if (path.l1.back() < least) {
    const Solution last = solution_at(path, least);
    const double last_intercept = path.intercept_at(least);
    keep_knots(
        path, std::count_if(path.l1.begin(), path.l1.end(), [&](double l1) { return l1 > least; }));
    path.intercept.resize(path.l1.size());
    append_knot(path, least, last.features, last.coef);
    path.intercept.push_back(last_intercept);
  } else if (path.stop_reason != StopReason::noise_floor) {
    path.sampled_below = path.l1.back();
  }
  const Ids all = id_range(0, path.n_features);
  path.intercept.resize(path.l1.size());
  append_knot(path, 0, all, as_eigen(coef));
  path.intercept.push_back(intercept);
  path.stop_reason = StopReason::complete;
}

}  // namespace loofit
