#include "data/column_store.hpp"

#include <algorithm>

namespace loofit {
namespace {

constexpr Index kPanel = 128;
// With this many vectors or fewer, a product is bound by reading the columns.
constexpr Index kFewVectors = 4;

class DenseStore : public ColumnStore {
 public:
  DenseStore(const Table& x, const Scaling& standard, const Vector& shares, Workers& workers)
      : values_(x.rows(), x.cols()) {
    scaling = standard;
    const Ids rows = id_range(0, x.rows()), columns = id_range(0, x.cols());
    Ids unweighted;
    std::copy_if(rows.begin(), rows.end(), std::back_inserter(unweighted),
                 [&](Index row) { return shares[row] == 0; });
    workers.parallel_for(block_count(x.cols(), kPanel), flops(x.rows(), x.cols(), 30),
                         [&](Index i) {
                           const IdSpan some = slice(columns, i * kPanel, kPanel);
                           auto panel = values_.middleCols(i * kPanel, some.size);
                           Reader(x, scaling, some).read(rows, panel);
                           for (const Index row : unweighted)
                             panel.row(row).setZero();  // They may have overflowed.
                         });
  }

  void combine(IdSpan columns, In weights, Out out) const override {
    loofit::combine(out, values_, columns, weights);
  }

  void products(IdSpan columns, In vectors, Out out, Workers& workers) const override {
    const double cost = flops(values_.rows(), columns.size, 6 + 2 * vectors.cols());
    workers.parallel_for(block_count(columns.size, kPanel), cost, [&](Index i) {
      const IdSpan some = slice(columns, i * kPanel, kPanel);
      Out part = out.middleRows(i * kPanel, some.size);
      if (vectors.cols() <= kFewVectors) {
        simd::linear_loops().dots(input(values_), some.data, input(vectors), output(part));
        return;
      }
      part.setZero();
      if (std::is_sorted(some.begin(), some.end()) && some[some.size - 1] - some[0] < some.size) {
        add_product(part, values_.middleCols(some[0], some.size), vectors, Transposed::left);
        return;
      }
      Matrix panel(values_.rows(), some.size);
      for (Index j = 0; j < some.size; ++j) panel.col(j) = values_.col(some[j]);
      add_product(part, panel, vectors, Transposed::left);
    });
  }

 private:
  Matrix values_;
};

class SparseStore : public ColumnStore {
 public:
  SparseStore(const Table& x, const Scaling& standard, const Vector& shares, Workers& workers)
      : x_(x), inverse_(x.cols()), full_slot_(x.cols(), -1) {
    scaling = standard;
    // An off-centre column is stored centred and in full.
    for (Index j = 0; j < x.cols(); ++j) {
      inverse_[j] = scaling.inverse(j);
      if (scaling.is_off_centre(j)) {
        full_slot_[j] = length(full_columns_);
        full_columns_.push_back(j);
      } else {
        scaling.origin[j] = scaling.mean[j] = 0;
      }
    }
    for (Index row = 0; row < x.rows(); ++row) {
      if (shares[row] == 0) weightless_.push_back(row);
    }
    full_.resize(x.rows(), length(full_columns_));
    for (const Index j : full_columns_) {
      workers.checkpoint();
      auto column = full_.col(full_slot_[j]);
      column.setConstant(scaling.standardize(j, 0));
      const auto [rows, values, size] = x.by_columns().line(j);
      for (Index at = 0; at < size; ++at) column[rows[at]] = scaling.standardize(j, values[at]);
      for (const Index row : weightless_) column[row] = 0;
    }
  }

  bool try_sparse_gram(IdSpan left, IdSpan right, const Vector& roots, Out& out) const override {
    const Index columns = x_.cols(), entries = x_.by_rows().entries();
    const Index by_rows = (entries / columns + 1) * (entries / roots.size() + 1);
    const Index by_columns = (entries / columns + 1) * left.size + 2 * roots.size();
    if (columns / 8 > right.size * (by_columns - by_rows)) return false;
    std::vector<std::int32_t> slots(columns, -1);
    Ids full;
    for (Index i = 0; i < left.size; ++i) {
      if (full_slot_[left[i]] >= 0) {
        full.push_back(i);
      } else {
        slots[left[i]] = static_cast<std::int32_t>(i);
      }
    }
    out.setZero();
    for (Index j = 0; j < right.size; ++j) {
      for_entries(right[j], [&](Index row, double value) {
        if (roots[row] == 0) return;
        const double weight = roots[row] * roots[row] * value;
        const auto [others, values, size] = x_.by_rows().line(row);
        for (Index at = 0; at < size; ++at) {
          const Index slot = slots[others[at]];
          if (slot >= 0) out(slot, j) += weight * (values[at] * inverse_[others[at]]);
        }
        for (const Index i : full) out(i, j) += weight * full_(row, full_slot_[left[i]]);
      });
    }
    return true;
  }

  void combine(IdSpan columns, In weights, Out out) const override {
    out.setZero();
    for (Index v = 0; v < weights.cols(); ++v) {
      double* sums = out.col(v).data();
      for (Index j = 0; j < columns.size; ++j) {
        const double weight = weights(j, v);
        for_entries(columns[j], [=](Index row, double value) { sums[row] += weight * value; });
      }
      for (const Index row : weightless_) sums[row] = 0;  // They may have overflowed.
    }
  }

  void products(IdSpan columns, In vectors, Out out, Workers& workers) const override {
    const bool few = vectors.cols() <= kFewVectors;
    const Matrix by_rows = few ? Matrix() : vectors.transpose();
    const Index extent = x_.by_rows().entries() / x_.cols() + 1;
    const double cost = flops(extent, 1, 20 + 4 * vectors.cols());
    for_blocks(workers, columns.size, kPanel, cost, [&](Index begin, Index end) {
      Vector sums(vectors.cols());
      Ids rows;
      for (Index j = begin; j < end; ++j) {
        const Index column = columns[j];
        if (full_slot_[column] >= 0) {
          out.row(j) = product(full_.col(full_slot_[column]), vectors, Transposed::left);
          continue;
        }
        const auto [ids, values, size] = x_.by_columns().line(column);
        if (few) {
          for (Index v = 0; v < vectors.cols(); ++v) {
            double sum = 0;
            for (Index i = 0; i < size; ++i) sum += values[i] * vectors(ids[i], v);
            sums[v] = sum;
          }
        } else {
          rows.assign(ids, ids + size);
          loofit::combine(sums, by_rows, rows, as_eigen({values, size}));
        }
        out.row(j) = inverse_[column] * sums.transpose();
      }
    });
  }

 private:
  /// Calls visit(row, standardized value) for the stored entries of a column.
  template <class Visit>
  void for_entries(Index j, const Visit& visit) const {
    if (full_slot_[j] >= 0) {
      for (Index row = 0; row < x_.rows(); ++row) visit(row, full_(row, full_slot_[j]));
      return;
    }
    const auto [rows, values, size] = x_.by_columns().line(j);
    const double inverse = inverse_[j];
    for (Index at = 0; at < size; ++at) visit(rows[at], values[at] * inverse);
  }

  const Table& x_;
  Vector inverse_;
  Ids full_slot_;  // By column: its place in full_, or -1.
  Ids full_columns_;
  Matrix full_;
  Ids weightless_;
};

}  // namespace

std::unique_ptr<ColumnStore> ColumnStore::of(const Table& x, const Scaling& scaling,
                                             const Vector& shares, Workers& workers) {
  if (x.is_sparse()) return std::make_unique<SparseStore>(x, scaling, shares, workers);
  return std::make_unique<DenseStore>(x, scaling, shares, workers);
}

}  // namespace loofit
