#include "linalg/column_store.hpp"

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
  SparseStore(const Table& x, const Scaling& standard, const Vector& shares) {
    scaling = standard;
    const Compressed& raw = x.by_columns();
    entries_.indices.reserve(raw.indices.size());
    entries_.values.reserve(raw.values.size());
    for (Index j = 0; j < x.cols(); ++j) {
      // Centring later would cancel where the mean dwarfs the scale. Few entries of such a column
      // are zero, so it is stored centred and in full.
      const bool full = std::abs(scaling.origin[j] + scaling.mean[j]) > 2 * scaling.scale[j];
      if (!full) scaling.origin[j] = scaling.mean[j] = 0;
      const auto add = [&](Index row, double value) {
        if (shares[row] == 0) return;
        entries_.indices.push_back(row);
        entries_.values.push_back(scaling.standardize(j, value));
      };
      Index row = 0;
      for (Index at = raw.offsets[j]; at < raw.offsets[j + 1]; ++at, ++row) {
        for (; full && row < raw.indices[at]; ++row) add(row, 0);
        add(raw.indices[at], raw.values[at]);
      }
      for (; full && row < x.rows(); ++row) add(row, 0);
      entries_.offsets.push_back(count(entries_.indices));
    }
    by_rows_ = transposed(entries_.offsets, entries_.indices, entries_.values, x.rows());
  }

  bool try_sparse_gram(IdSpan left, IdSpan right, const Vector& roots, Out& out) const override {
    const Index columns = count(entries_.offsets) - 1, entries = count(entries_.values);
    const Index by_rows = (entries / columns + 1) * (entries / roots.size() + 1);
    const Index by_columns = (entries / columns + 1) * left.size + 2 * roots.size();
    if (columns / 8 > right.size * (by_columns - by_rows)) return false;
    std::vector<std::int32_t> slots(columns, -1);
    for (Index i = 0; i < left.size; ++i) slots[left[i]] = static_cast<std::int32_t>(i);
    out.setZero();
    for (Index j = 0; j < right.size; ++j) {
      for (Index at = entries_.offsets[right[j]]; at < entries_.offsets[right[j] + 1]; ++at) {
        const Index row = entries_.indices[at];
        const double weight = roots[row] * roots[row] * entries_.values[at];
        for (Index other = by_rows_.offsets[row]; other < by_rows_.offsets[row + 1]; ++other) {
          const Index slot = slots[by_rows_.indices[other]];
          if (slot >= 0) out(slot, j) += weight * by_rows_.values[other];
        }
      }
    }
    return true;
  }

  void combine(IdSpan columns, In weights, Out out) const override {
    out.setZero();
    for (Index v = 0; v < weights.cols(); ++v) {
      for (Index j = 0; j < columns.size; ++j) {
        for (Index at = entries_.offsets[columns[j]]; at < entries_.offsets[columns[j] + 1]; ++at) {
          out(entries_.indices[at], v) += weights(j, v) * entries_.values[at];
        }
      }
    }
  }

  void products(IdSpan columns, In vectors, Out out, Workers& workers) const override {
    const bool few = vectors.cols() <= kFewVectors;
    const Matrix by_rows = few ? Matrix() : vectors.transpose();
    const Index length = count(entries_.values) / (count(entries_.offsets) - 1) + 1;
    const double cost = flops(length, columns.size, 20 + 4 * vectors.cols());
    workers.parallel_for(block_count(columns.size, kPanel), cost, [&](Index panel) {
      Vector sums(few ? 0 : vectors.cols());
      for (Index j = panel * kPanel; j < std::min((panel + 1) * kPanel, columns.size); ++j) {
        const Index first = entries_.offsets[columns[j]];
        const IdSpan rows(entries_.indices.data() + first,
                          entries_.offsets[columns[j] + 1] - first);
        const auto values = as_eigen({entries_.values.data() + first, rows.size});
        if (!few) {
          loofit::combine(sums, by_rows, rows, values);
          out.row(j) = sums.transpose();
          continue;
        }
        for (Index v = 0; v < vectors.cols(); ++v) {
          double sum = 0;
          for (Index i = 0; i < rows.size; ++i) sum += values[i] * vectors(rows[i], v);
          out(j, v) = sum;
        }
      }
    });
  }

 private:
  Compressed entries_;
  Compressed by_rows_;
};

}  // namespace

std::unique_ptr<ColumnStore> ColumnStore::of(const Table& x, const Scaling& scaling,
                                             const Vector& shares, Workers& workers) {
  if (x.is_sparse()) return std::make_unique<SparseStore>(x, scaling, shares);
  return std::make_unique<DenseStore>(x, scaling, shares, workers);
}

}  // namespace loofit
