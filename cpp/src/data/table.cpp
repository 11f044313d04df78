#include "data/table.hpp"

#include <algorithm>
#include <array>

#include "support/validation.hpp"

namespace loofit {
namespace {

// A tile of rows uses up each cache line that it touches, in either layout.
constexpr Index kTile = 8;

/// Calls `visit` with the view, which must not be sparse.
template <class Visit>
auto visit_dense(const FeatureView& view, const Visit& visit) {
  if (const auto* doubles = std::get_if<MatrixView>(&view)) return visit(*doubles);
  if (const auto* floats = std::get_if<BasicMatrixView<float>>(&view)) return visit(*floats);
  return visit(std::get<ConvertedView>(view));
}

template <class T>
double value_at(const BasicMatrixView<T>& /*view*/, const T* address) {
  return *address;
}
double value_at(const ConvertedView& view, const char* address) { return view.convert(address); }

}  // namespace

double Scaling::coefficient(Index j, double standardized, double predictor_unit) const {
  const double unit = predictor_unit / scale[j];
  require(std::isnormal(unit) && std::isfinite(standardized * unit), "y and column ", j,
          " of X differ too much in scale for a coefficient to be stored");
  return standardized * unit;
}

template <class Id>
double Scaling::intercept(double level, const Id* features, const double* coef, Index size) const {
  double shift = 0;
  for (Index i = 0; i < size; ++i) shift += coef[i] * (origin[features[i]] + mean[features[i]]);
  require(std::isfinite(level - shift), "X and y are too large for the intercept to be stored");
  return level - shift;
}

template double Scaling::intercept(double, const Index*, const double*, Index) const;
template double Scaling::intercept(double, const std::int32_t*, const double*, Index) const;

Table::Table(const char* name, MatrixView view)
    : name_(name), view_(view), rows_(view.rows), cols_(view.cols) {}

Table::Table(const char* name, const FeatureView& view, Workers& workers)
    : name_(name), view_(view), rows_(shape_of(view).first), cols_(shape_of(view).second) {
  constexpr Index kMost = std::numeric_limits<std::int32_t>::max();
  require(rows_ >= 0 && cols_ > 0, name, " has no columns");
  require(cols_ <= kMost, name, " has ", cols_, " columns; the limit is ", kMost);
  std::visit(
      [&](const auto& x) {
        if constexpr (kIsSparse<std::decay_t<decltype(x)>>) {
          require(rows_ <= kMost, name, " has ", rows_, " rows; the limit is ", kMost);
          is_sparse_ = true;
          Compressed& given = x.by_rows ? by_rows_ : by_columns_;
          given = Compressed(name, x, workers);
          (x.by_rows ? by_columns_ : by_rows_) =
              given.transposed(x.by_rows ? cols_ : rows_, workers);
          row_size_ = by_rows_.typical_size();
        }
      },
      view);
}

void Table::require_finite() const {
  if (is_sparse()) return;
  visit_dense(view_, [&](const auto& x) { loofit::require_finite(name_, x); });
}

Vector Table::row(Index i) const {
  Vector values(cols_);

  const Ids all = id_range(0, cols_);
  Reader(*this, all).read_transposed({&i, 1}, values);
  return values;
}

std::uint64_t Table::hash_row(Index i) const {
  std::uint64_t hash = 0;
  if (is_sparse()) {
    const auto [columns, values, size] = by_rows_.line(i);
    for (Index at = 0; at < size; ++at) hash += hash_entry(columns[at], values[at]);
  } else {
    visit_dense(view_, [&](const auto& x) {
      for (Index j = 0; j < cols_; ++j) hash += hash_entry(j, x(i, j));
    });
  }
  return hash;
}

bool Table::rows_equal(Index a, Index b) const {
  if (is_sparse()) {
    const Compressed::Line u = by_rows_.line(a), v = by_rows_.line(b);
    return u.size == v.size && std::equal(u.indices, u.indices + u.size, v.indices) &&
           std::equal(u.values, u.values + u.size, v.values);
  }
  return visit_dense(view_, [&](const auto& x) {
    for (Index j = 0; j < cols_; ++j) {
      if (x(a, j) != x(b, j)) return false;
    }
    return true;
  });
}

Reader::Reader(const Table& table, IdSpan columns) : table_(table) {
  columns_.reserve(columns.size);
  if (table.is_sparse()) slots_.assign(table.cols(), -1);
  for (const Index j : columns) {
    if (table.is_sparse()) slots_[j] = static_cast<std::int32_t>(columns_.size());
    columns_.push_back({j, 0, 0, 1});
  }
}

Reader::Reader(const Table& table, const Scaling& scaling, IdSpan columns)
    : Reader(table, columns) {
  for (Column& column : columns_) {
    const Index j = column.index;
    column = {j, scaling.origin[j], scaling.mean[j], scaling.inverse(j)};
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
    const auto fill_tile = [&](const auto& raw, const auto& look_ahead) {
      double* to = tile;
      for (const Column column : columns_) {
        look_ahead(column.index);
        const auto write = [&](Index i) {
          to[i * row_step] = column.standardize(raw(i, column.index)) * factor[i];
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
          start[i] = x.data + rows[std::min(first + i, rows.size - 1)] * x.row_stride;
          next[i] = x.data + rows[std::min(first + kTile + i, rows.size - 1)] * x.row_stride;
        }
        // The processor cannot foresee short interleaved rows, so the next tile is asked for.
        const Index step = x.col_stride;
        fill_tile(
            [&x, &start, step](Index i, Index j) { return value_at(x, start[i] + j * step); },
            [&next, step](Index j) { Eigen::internal::prefetch(next[j % kTile] + j * step); });
      });
      continue;
    }
    fill_tile([](Index, Index) { return 0.0; }, [](Index) {});

    for (Index i = 0; i < size; ++i) {
      const Compressed::Line entries = table_.by_rows_.line(rows[first + i]);
      for (Index at = 0; at < entries.size; ++at) {
        const Index slot = slots_[entries.indices[at]];
        if (slot < 0) continue;
        tile[i * row_step + slot * col_step] =
            columns_[slot].standardize(entries.values[at]) * factor[i];
      }
    }
  }
}

Vector combined(const Table& x, const Scaling& scaling, const Ids& features, const Vector& coef,
                IdSpan rows, Workers& workers) {
  Ids read;
  Vector sums = Vector::Zero(rows.size);
  if (x.is_sparse()) {
    Vector by_row = Vector::Zero(x.rows());
    for (Index i = 0; i < coef.size(); ++i) {
      const Index j = features[i];
      if (scaling.is_off_centre(j)) {
        read.push_back(i);
        continue;
      }
      const auto [ids, values, size] = x.by_columns().line(j);
      if (size > 4096) workers.checkpoint();
      for (Index at = 0; at < size; ++at)
        by_row[ids[at]] += coef[i] * (values[at] * scaling.inverse(j));
      sums[0] += coef[i] * scaling.standardize(j, 0);
    }
    sums = gather(by_row, rows).array() + double{sums[0]};
  } else {
    read = id_range(0, coef.size());
  }
  if (read.empty()) return sums;
  const Ids columns = picked(features, read);
  const Vector weights = gather(coef, read);
  const Reader reader(x, scaling, columns);
  for_blocks(workers, rows.size, 64, flops(weights.size(), 10), [&](Index begin, Index end) {
    Matrix values(weights.size(), end - begin);
    reader.read_transposed(slice(rows, begin, end - begin), values);
    add_product(sums.segment(begin, end - begin), values, weights, Transposed::left);
  });
  return sums;
}

}  // namespace loofit
