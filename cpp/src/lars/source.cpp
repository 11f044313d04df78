#include "lars/source.hpp"

#include <cmath>
#include <utility>

#include "support/validation.hpp"

namespace loofit {
namespace {

constexpr Index kMaxRows = 2'000'000'000;
// Dense tall data needs the Gram matrix, which at this size takes 20 GB.
constexpr Index kMaxGramFeatures = 50'000;
constexpr Index kMaxSparseGramFeatures = 500;

/// The share of a column's sum of squares that is left in `rest`.
double share_left(const Moments& all, const Moments& rest, Index column) {
  if (all.scale[column] == 0) return 1;
  return std::pow(rest.scale[column] / all.scale[column], 2) * (rest.weight / all.weight);
}

}  // namespace

Vector checked_weights(const LinearData& data, const Table& x, bool is_block) {
  if (!is_block) require_not_empty("X", x.rows(), x.cols());
  require(x.rows() <= kMaxRows, "X has ", x.rows(), " rows; the limit is ", kMaxRows);
  require(x.is_sparse() || x.cols() > x.rows() || x.cols() <= kMaxGramFeatures, "X has ", x.cols(),
          " columns and even more rows; the limit for such dense data is ", kMaxGramFeatures);
  require_length("y", data.y.rows, x.rows());
  require(data.y.cols > 0, "y has no columns");
  if (!data.groups.empty()) require_length("groups", data.groups.size, x.rows());
  require_weights(data.sample_weight, x.rows(), is_block);
  require_finite("y", data.y);
  if (data.sample_weight.empty()) return Vector::Ones(x.rows());
  Vector weights = as_eigen(data.sample_weight);
  require(weights.sum() <= kLargestValue, "sample_weight sums to more than ", kLargestValue);
  // Nothing else will look at the rows without weight.
  if (weights.minCoeff() <= weights.maxCoeff() * kLeastShare) x.require_finite();
  return weights;
}

Source::Source(const LinearData& data, bool fit_intercept, Workers& workers)
    : x("X", data.x),
      y(data.y),
      weights(checked_weights(data, x, false)),
      centred_(fit_intercept),
      is_block_(false) {
  const WeightedRows rows(weights);
  total_weight = rows.total;
  if (x.cols() <= x.rows() && (!x.is_sparse() || x.cols() <= kMaxSparseGramFeatures)) {
    moments_ = std::make_shared<Moments>(moments_of(x, Table("y", y), rows, centred_, workers));
  } else {
    scaling_ = scaling_of(x, rows, centred_, workers);
    store_ = ColumnStore::of(x, scaling_, rows.spread(x.rows()), workers);
  }
}

Source::Source(const LinearData& block, std::shared_ptr<const Moments> all)
    : x("X", block.x),
      y(block.y),
      weights(checked_weights(block, x, true)),
      total_weight(all->weight),
      centred_(all->centred),
      is_block_(true),
      moments_(std::move(all)) {
  require(x.cols() == moments_->n_features && y.cols == moments_->n_targets,
          "a block of X and y has other columns than the moments");
}

std::shared_ptr<const Problem> Source::problem(Index target, const Vector& reweighted,
                                               Workers& workers) const {
  if (moments_) {
    auto gram = std::make_shared<GramProblem>(moments_, target);
    if (!is_block_) gram->rows = (reweighted.array() > 0).count();
    return gram;
  }
  return std::make_shared<ColumnProblem>(*store_, scaling_, y_column(target),
                                         WeightedRows(reweighted), centred_, workers);
}

std::shared_ptr<const Problem> Source::problem_on(Index target, const WeightedRows& rows,
                                                  Workers& workers) const {
  require(!rows.ids.empty(), "sample_weight is zero on all the rows of a refit");
  if (store_) {
    return std::make_shared<ColumnProblem>(*store_, scaling_of(x, rows, centred_, workers),
                                           y_column(target), rows, centred_, workers);
  }
  return std::make_shared<GramProblem>(
      std::make_shared<Moments>(
          moments_of(x, Table("y", y_column(target)), rows, centred_, workers)),
      0);
}

std::shared_ptr<const Problem> Source::problem_without(Index target, IdSpan rows,
                                                       const Vector& reweighted,
                                                       Workers& workers) const {
  if (moments_) {
    const Moments part =
        moments_of(x, Table("y", y), WeightedRows(reweighted, rows), centred_, workers);
    auto rest = std::make_shared<Moments>(pooled(*moments_, part, -1));
    double least = rest->weight / moments_->weight;
    for (Index j = 0; j < count(rest->scale); ++j) {
      const double left = share_left(*moments_, *rest, j);
      least = std::min(least, left);
      if (left < 1e3 * kEpsilon) rest->scale[j] = 0;
    }
    // Subtraction cancels where little is left. A block has nothing better to offer.
    if (least > 0.05 || is_block_) {
      require(least >= 0 && rest->weight > 0, "sample_weight is almost all on a single row");
      return std::make_shared<GramProblem>(std::move(rest), target);
    }
  }
  Vector others = reweighted;
  for (const Index row : rows) others[row] = 0;
  return problem_on(target, WeightedRows(others), workers);
}

}  // namespace loofit
