#include "data/source.hpp"

#include <cmath>
#include <utility>

#include "data/dominance.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

constexpr Index kMaxRows = 2'000'000'000;
constexpr Index kMaxColumns = std::numeric_limits<std::int32_t>::max();
// Dense tall data needs the Gram matrix, which at this size takes 20 GB.
constexpr Index kMaxGramFeatures = 50'000;
constexpr Index kMaxSparseGramFeatures = 500;

/// The share of a column's sum of squares that is left in `rest`.
double share_left(const Moments& all, const Moments& rest, Index column) {
  if (all.scale[column] == 0) return 1;
  return std::pow(rest.scale[column] / all.scale[column], 2) * (rest.weight / all.weight);
}

/// A sparse table earns a Gram matrix if that is small in itself, or beside its many short rows.
bool suits_moments(const Table& x) {
  return x.cols() <= x.rows() && (!x.is_sparse() || x.cols() <= kMaxSparseGramFeatures ||
                                  (x.has_short_rows() && x.cols() * x.cols() <= 3 * x.rows()));
}

FeatureView within_limits(const FeatureView& x) {
  check_linear_size(shape_of(x).first, shape_of(x).second, storage_of(x));
  return x;
}

}  // namespace

void check_linear_size(Index rows, Index columns, Storage storage) {
  require(rows <= kMaxRows, "X has ", rows, " rows; the limit is ", kMaxRows);
  require(columns <= kMaxColumns, "X has ", columns, " columns; the limit is ", kMaxColumns);
  require(storage == Storage::sparse || columns > rows || columns <= kMaxGramFeatures, "X has ",
          columns, " columns and even more rows; the limit for such dense data is ",
          kMaxGramFeatures);
}

Vector checked_weights(const LinearData& data, const Table& x, Extent extent) {
  const bool is_block = extent == Extent::block;
  if (!is_block) require_not_empty("X", x.rows(), x.cols());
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
    : x("X", within_limits(data.x), workers),
      y(data.y),
      weights(checked_weights(data, x, Extent::all_rows)),
      centred_(fit_intercept) {
  const WeightedRows rows(weights);
  total_weight = rows.total;
  if (suits_moments(x)) {
    moments_ = std::make_shared<Moments>(moments_of(x, Table("y", y), rows, centred_, workers));
  } else {
    scaling_ = scaling_of(x, rows, centred_, workers);
    store_ = ColumnStore::of(x, scaling_, rows.spread(x.rows()), workers);
  }
}

Source::Source(const LinearData& block, std::shared_ptr<const Moments> all, const RowsApart& apart,
               Workers& workers)
    : x("X", within_limits(block.x), workers),
      y(block.y),
      weights(checked_weights(block, x, Extent::block)),
      total_weight(all->weight),
      centred_(all->centred),
      apart_(&apart),
      moments_(std::move(all)) {
  require(x.cols() == moments_->n_features && y.cols == moments_->n_targets,
          "a block of X and y has other columns than the moments");
  require(block.groups.empty(), "groups cannot be left out blockwise: a group may span blocks");
}

std::shared_ptr<const Problem> Source::problem(Index target, const Vector& reweighted,
                                               Workers& workers) const {
  if (moments_) {
    auto gram = std::make_shared<Problem>(moments_, target);
    if (apart_ == nullptr) gram->rows = (reweighted.array() > 0).count();
    return gram;
  }
  return std::make_shared<Problem>(*store_, scaling_, y_column(target), WeightedRows(reweighted),
                                   centred_, workers);
}

std::shared_ptr<const Problem> Source::problem_on(Index target, const WeightedRows& rows,
                                                  Workers& workers) const {
  require(!rows.ids.empty(), "sample_weight is zero on all the rows of a refit");
  if (store_) {
    return std::make_shared<Problem>(*store_, scaling_of(x, rows, centred_, workers),
                                     y_column(target), rows, centred_, workers);
  }
  return std::make_shared<Problem>(std::make_shared<Moments>(moments_of(
                                       x, Table("y", y_column(target)), rows, centred_, workers)),
                                   0);
}

std::shared_ptr<const Problem> Source::problem_without(Index target, const Ids& rows,
                                                       const Vector& reweighted,
                                                       Workers& workers) const {
  if (apart_ != nullptr && !apart_->records.empty() && !dominant_among(rows, workers).empty()) {
    return std::make_shared<Problem>(
        std::make_shared<Moments>(moments_without_dominant(rows[0], workers)), target);
  }
  if (moments_) {
    const Moments part =
        moments_of(x, Table("y", y), WeightedRows(reweighted, rows), centred_, workers);
    auto rest = std::make_shared<Moments>(pooled(*moments_, part, -1));
    double least = rest->weight / moments_->weight;
    for (Index j = 0; j < length(rest->scale); ++j) {
      const double left = share_left(*moments_, *rest, j);
      least = std::min(least, left);
      if (left < 1e3 * kEpsilon) rest->scale[j] = 0;
    }
    // Subtraction cancels where little is left. A block has nothing better to offer.
    if (least > 0.05 || apart_ != nullptr) {
      require(least >= 0 && rest->weight > 0, "sample_weight is almost all on a single row");
      return std::make_shared<Problem>(std::move(rest), target);
    }
  }
  Vector others = reweighted;
  for (const Index row : rows) others[row] = 0;
  return problem_on(target, WeightedRows(others), workers);
}

Ids Source::dominant_among(const Ids& rows, Workers& workers) const {
  return Dominance(apart_ != nullptr ? moments_->extremes
                                     : extremes_of(x, WeightedRows(weights).ids, workers))
      .among(x, rows);
}

std::vector<double> Source::record_of(Index row) const {
  Vector record(1 + x.cols() + y.cols);
  record << weights[row], x.row(row), Table("y", y).row(row);
  return as_std(record);
}

Moments Source::moments_without_dominant(Index row, Workers& workers) const {
  const std::vector<double> own = record_of(row);
  const Index width = length(own), count = length(apart_->records) / width;
  require(apart_->others.correlations.size() == moments_->correlations.size(),
          "the request belongs to another search");
  const double* records = apart_->records.data();
  const Vector kept = Vector::NullaryExpr(count, [&](Index i) {
    return std::equal(own.begin(), own.end(), records + i * width) ? 0 : records[i * width];
  });
  const Table features("X", MatrixView{records + 1, count, x.cols(), width, 1});
  const Table targets("y", MatrixView{records + 1 + x.cols(), count, y.cols, width, 1});
  return pooled(apart_->others,
                moments_of(features, targets, WeightedRows(kept), centred_, workers), 1);
}

}  // namespace loofit
