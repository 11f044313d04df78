// The far end of the path, l1 = l2 = 0, reached directly.
#pragma once

#include "data/source.hpp"
#include "linear/model/penalty.hpp"

namespace loofit {

struct FarEnd {
  /// The variance of the noise according to least squares, on the high side, as a share of that of
  /// y. Infinite where too few rows are left to tell.
  double noise = kInfinity;
  /// Whether least squares needs a direction so weak that a Gram matrix holds no digit of it.
  bool beyond_gram = false;
};

/// `x` is the table behind `problem`, if that is at hand.
FarEnd look_at_far_end(const Problem& problem, const ModelOptions& model, const Table* x,
                       Workers& workers);

/// An orthonormal basis for the allowed columns of X, found from the rows themselves. Least squares
/// on it is well conditioned, whatever they are. It takes as much memory as they do when dense.
class OrthonormalBasis {
 public:
  OrthonormalBasis(const Source& source, const Problem& problem, const Ids& features,
                   Workers& workers);

  [[nodiscard]] MatrixView values() const { return view_of(values_); }
  /// Restates a model of the basis as one of X.
  void restate(std::vector<double>& coef, double& intercept) const;

 private:
  Scaling scaling_;
  Ids features_;
  Matrix transform_;  // From the standardized features.
  Matrix values_;
};

/// Ends `path` with the given least-squares fit. What it had below the level of rounding goes.
void set_far_end(ElasticNetPath& path, const std::vector<double>& coef, double intercept);

}  // namespace loofit
