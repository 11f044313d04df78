// Sparse matrices, read in place where their form allows.
#pragma once

#include <cstdint>

#include "loofit/elastic_net.hpp"
#include "support/indices.hpp"
#include "support/workers.hpp"

namespace loofit {

/// Sparse rows or columns, sorted and without repeats or zeros.
class Compressed {
 public:
  struct Line {
    const std::int32_t* indices;
    const double* values;
    Index size;
  };

  Compressed() = default;
  /// Refers to the arrays of `view` as far as it can, so they must outlive it.
  template <class Id>
  Compressed(const char* name, const BasicSparseView<Id>& view, Workers& workers);
  Compressed(Compressed&&) = default;
  Compressed& operator=(Compressed&&) = default;

  /// Turns rows into `lines` columns, or columns into rows.
  [[nodiscard]] Compressed transposed(Index lines, Workers& workers) const;

  [[nodiscard]] Index lines() const { return length(offsets_) - 1; }
  [[nodiscard]] Index entries() const { return offsets_.back(); }
  /// The root mean square of the lines' sizes.
  [[nodiscard]] double typical_size() const;
  [[nodiscard]] Line line(Index i) const {
    return {indices_ + offsets_[i], values_ + offsets_[i], offsets_[i + 1] - offsets_[i]};
  }

 private:
  void sum_repeats_and_drop_zeros(Workers& workers);

  Ids offsets_ = {0};
  const std::int32_t* indices_ = nullptr;
  const double* values_ = nullptr;
  std::unique_ptr<std::int32_t[]> own_indices_;  // Arrays, since clearing them would cost a pass.
  std::unique_ptr<double[]> own_values_;
};

/// Checks the structure of a sparse matrix, and that its values are finite. Returns whether it is
/// sorted and without repeats or zeros.
template <class Id>
bool require_valid(const char* name, const BasicSparseView<Id>& view, Workers& workers);

}  // namespace loofit
