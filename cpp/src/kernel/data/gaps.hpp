// Missing values in X, as the features that the rest of the kernel code sees.
#pragma once

#include "linalg/matrix.hpp"
#include "loofit/kernel.hpp"
#include "support/workers.hpp"

namespace loofit::kernel {

/// From the rows that have weight. The shapes must have been checked.
Gaps gaps_of(const KernelData& data, Workers& workers);

/// X with its gaps filled and marked. It is a copy only if it differs.
class Filled {
 public:
  Filled() = default;
  /// Rejects infinity and huge values. X has a column for each of the fills.
  Filled(const char* name, MatrixView X, const Gaps& gaps, Workers& workers);

  [[nodiscard]] MatrixView view() const { return copy_.size() > 0 ? view_of(copy_) : given_; }

  /// A gap in a numeric column that has no mark.
  struct Unknown {
    Index row;
    Index feature;
  };
  std::vector<Unknown> unknown;  ///< In order of the rows.

 private:
  MatrixView given_;
  Matrix copy_;
};

/// The column of X that a feature is, or marks.
inline Index column_of(const Gaps& gaps, Index feature) {
  return feature < length(gaps.fills) ? feature : gaps.marked[feature - length(gaps.fills)];
}

}  // namespace loofit::kernel
