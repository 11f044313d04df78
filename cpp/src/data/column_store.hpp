#pragma once

#include <memory>

#include "data/moments.hpp"

namespace loofit {

/// The columns of X, for data whose Gram matrix is too large to form. They are roughly
/// standardized, as `scaling` says, and unweighted, so refits on other rows can share them.
class ColumnStore {
 public:
  /// Dense input is copied. Sparse input is read in place, so `x` must outlive the store.
  static std::unique_ptr<ColumnStore> of(const Table& x, const Scaling& scaling,
                                         const Vector& shares, Workers& workers);
  virtual ~ColumnStore() = default;

  /// out = X[:, columns] * weights, for weights of one or two columns.
  virtual void combine(IdSpan columns, In weights, Out out) const = 0;
  /// out = X[:, columns]' * vectors
  virtual void products(IdSpan columns, In vectors, Out out, Workers& workers) const = 0;
  /// out = X[:, left]' diag(roots^2) X[:, right], but only if that is cheaper than `products`.
  /// `left` has no repeats.
  virtual bool try_sparse_gram(IdSpan /*left*/, IdSpan /*right*/, const Vector& /*roots*/,
                               Out& /*out*/) const {
    return false;
  }

  Scaling scaling;
};

}  // namespace loofit
