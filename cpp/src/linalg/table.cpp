#include "linalg/table.hpp"

#include <algorithm>
#include <array>

#include "support/validation.hpp"

namespace loofit {
namespace {

constexpr Index kMaxColumns = std::numeric_limits<std::int32_t>::max();
// A tile of rows uses up each cache line that it touches, in either layout.
constexpr Index kTile = 8;

/// Calls `visit` with the view, which must not be sparse.
template <class Visit>
auto visit_dense(const FeatureView& view, const Visit& visit) {
  if (const auto* doubles = std::get_if<MatrixView>(&view)) return visit(*doubles);
  return visit(std::get<BasicMatrixView<float>>(view));
}

void sum_repeats_and_drop_zeros(Compressed& sorted) {
  Index kept = 0, at = 0;
  for (Index line = 1; line < count(sorted.offsets); ++line) {
    while (at < sorted.offsets[line]) {
      const Index index = sorted.indices[at];
      double sum = 0;
      while (at < sorted.offsets[line] && sorted.indices[at] == index) sum += sorted.values[at++];
      if (sum == 0) continue;
      sorted.indices[kept] = index;
      sorted.values[kept++] = sum;
    }
    sorted.offsets[line] = kept;
  }
  sorted.indices.resize(kept);
  sorted.values.resize(kept);
}

}  // namespace

Compressed transposed(IdSpan offsets, IdSpan indices, VectorView values, Index lines) {
  Compressed out{Ids(lines + 1), Ids(offsets[offsets.size - 1]), {}};
  out.values.resize(out.indices.size());
  for (Index at = 0; at < count(out.indices); ++at) ++out.offsets[indices[at] + 1];
  std::partial_sum(out.offsets.begin(), out.offsets.end(), out.offsets.begin());
  Ids next = out.offsets;
  for (Index line = 0; line + 1 < offsets.size; ++line) {
    for (Index at = offsets[line]; at < offsets[line + 1]; ++at) {
      out.indices[next[indices[at]]] = line;
      out.values[next[indices[at]]++] = values[at];
    }
  }
  return out;
}

void require_valid(const char* name, const SparseView& sparse) {
  const Index lines = sparse.by_rows ? sparse.rows : sparse.cols;
  const Index length = sparse.by_rows ? sparse.cols : sparse.rows;
  require(lines >= 0 && sparse.offsets.size == lines + 1 && sparse.offsets[0] == 0 &&
              std::is_sorted(sparse.offsets.begin(), sparse.offsets.end()) &&
              sparse.offsets[lines] <= std::min(sparse.indices.size, sparse.values.size),
          name, " is a malformed sparse matrix: its offsets do not match its entries");
  for (Index line = 0; line < lines; ++line) {
    for (Index at = sparse.offsets[line]; at < sparse.offsets[line + 1]; ++at) {
      const Index index = sparse.indices[at];
      require(index >= 0 && index < length, name, " is a malformed sparse matrix: index ", index,
              " is out of range");
      require_finite(name, sparse.values[at], sparse.by_rows ? line : index,
                     sparse.by_rows ? index : line);
    }
  }
}

Table::Table(const char* name, const FeatureView& view)
    : name_(name),
      view_(view),
      rows_(std::visit([](const auto& x) { return x.rows; }, view)),
      cols_(std::visit([](const auto& x) { return x.cols; }, view)) {
  require(rows_ >= 0 && cols_ > 0, name, " has no columns");
  require(cols_ <= kMaxColumns, name, " has ", cols_, " columns; the limit is ", kMaxColumns);
  const auto* sparse = std::get_if<SparseView>(&view);
  if (sparse == nullptr) return;
  require_valid(name, *sparse);
  Compressed& same = sparse->by_rows ? by_rows_ : by_columns_;
  Compressed& other = sparse->by_rows ? by_columns_ : by_rows_;
  other =
      transposed(sparse->offsets, sparse->indices, sparse->values, sparse->by_rows ? cols_ : rows_);
  sum_repeats_and_drop_zeros(other);
  same = transposed(other.offsets, other.indices, other.values, sparse->offsets.size - 1);
}

void Table::require_finite() const {
  if (is_sparse()) return;
  visit_dense(view_, [&](const auto& x) { loofit::require_finite(name_, x); });
}

Vector Table::row(Index i) const {
  Vector values(cols_);
  const Scaling raw{Vector::Zero(cols_), Vector::Zero(cols_), Vector::Ones(cols_)};
  Reader(*this, raw, id_range(0, cols_)).read_transposed({&i, 1}, values);
  return values;
}

std::uint64_t Table::hash_row(Index i) const {
  std::uint64_t hash = 0;
  if (is_sparse()) {
    for (Index at = by_rows_.offsets[i]; at < by_rows_.offsets[i + 1]; ++at) {
      hash += hash_entry(by_rows_.indices[at], by_rows_.values[at]);
    }
  } else {
    visit_dense(view_, [&](const auto& x) {
      for (Index j = 0; j < cols_; ++j) hash += hash_entry(j, x(i, j));
    });
  }
  return hash;
}

bool Table::rows_equal(Index a, Index b) const {
  if (is_sparse()) {
    const auto equal = [&](const auto& entries) {
      const auto start = [&](Index row) { return entries.begin() + by_rows_.offsets[row]; };
      return std::equal(start(a), start(a + 1), start(b), start(b + 1));
    };
    return equal(by_rows_.indices) && equal(by_rows_.values);
  }
  return visit_dense(view_, [&](const auto& x) {
    for (Index j = 0; j < cols_; ++j) {
      if (x(a, j) != x(b, j)) return false;
    }
    return true;
  });
}

Reader::Reader(const Table& table, const Scaling& scaling, IdSpan columns) : table_(table) {
  columns_.reserve(columns.size);
  if (table.is_sparse()) slots_.assign(table.cols(), -1);
  for (const Index j : columns) {
    if (table.is_sparse()) slots_[j] = static_cast<std::int32_t>(columns_.size());
    columns_.push_back({j, scaling.origin[j], scaling.mean[j], scaling.inverse(j)});
  }
}

void Reader::read(IdSpan rows, Out out, const double* factors) const {
  fill(rows, factors, out.data(), 1, out.outerStride());
}

void Reader::read_transposed(IdSpan rows, Out out, const double* factors) const {
  fill(rows, factors, out.data(), out.outerStride(), 1);
}

void Reader::fill(IdSpan rows, const double* factors, double* out, Index row_step,
                  Index col_step) const {
  for (Index first = 0; first < rows.size; first += kTile) {
    const Index size = std::min(kTile, rows.size - first);
    std::array<double, kTile> factor{};
    for (Index i = 0; i < size; ++i) factor[i] = factors != nullptr ? factors[first + i] : 1;
    double* const tile = out + first * row_step;
    const auto fill_tile = [&](const auto& value_at, const auto& look_ahead) {
      double* to = tile;
      for (const Column column : columns_) {
        look_ahead(column.index);
        const auto write = [&](Index i) {
          to[i * row_step] = column.standardize(value_at(i, column.index)) * factor[i];
        };
        if (size == kTile) {
          for (Index i = 0; i < kTile; ++i) write(i);  // A fixed count unrolls.
        } else {
          for (Index i = 0; i < size; ++i) write(i);
        }
        to += col_step;
      }
    };
    if (!table_.is_sparse()) {
      visit_dense(table_.view_, [&](const auto& x) {
        std::array<decltype(x.data), kTile> start{}, next{};
        for (Index i = 0; i < kTile; ++i) {
          start[i] = &x(rows[std::min(first + i, rows.size - 1)], 0);
          next[i] = &x(rows[std::min(first + kTile + i, rows.size - 1)], 0);
        }
        // The processor cannot foresee short interleaved rows, so the next tile is asked for.
        const Index step = x.col_stride;
        fill_tile(
            [&start, step](Index i, Index j) { return start[i][j * step]; },
            [&next, step](Index j) { Eigen::internal::prefetch(next[j % kTile] + j * step); });
      });
      continue;
    }
    fill_tile([](Index, Index) { return 0.0; }, [](Index) {});
    const Compressed& entries = table_.by_rows_;
    for (Index i = 0; i < size; ++i) {
      const Index row = rows[first + i];
      for (Index at = entries.offsets[row]; at < entries.offsets[row + 1]; ++at) {
        const Index slot = slots_[entries.indices[at]];
        if (slot < 0) continue;
        tile[i * row_step + slot * col_step] =
            columns_[slot].standardize(entries.values[at]) * factor[i];
      }
    }
  }
}

}  // namespace loofit
