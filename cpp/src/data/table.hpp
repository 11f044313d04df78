// The caller's matrix, in whatever form it came, read as standardized dense blocks.
#pragma once

#include <cstdint>
#include <cstring>

#include "data/sparse.hpp"
#include "linalg/matrix.hpp"

namespace loofit {

/// A standardized value is ((x - origin) - mean) / scale, or 0 where the scale is 0.
struct Scaling {
  Vector origin;
  Vector mean;
  Vector scale;

  [[nodiscard]] double inverse(Index j) const { return scale[j] > 0 ? 1 / scale[j] : 0; }
  /// Centring such a column after a product with it would cancel digits. Few of its entries are 0.
  [[nodiscard]] bool is_off_centre(Index j) const {
    return scale[j] > 0 && std::abs(origin[j] + mean[j]) > 2 * scale[j];
  }
  [[nodiscard]] double standardize(Index j, double x) const {
    return ((x - origin[j]) - mean[j]) * inverse(j);
  }
  [[nodiscard]] ColumnScales columns() const { return {as_std(origin + mean), as_std(scale)}; }

  /// A standardized coefficient in the units of X, given the unit of its predictor. The next takes
  /// what such coefficients give at the means from `level`. Both throw on overflow.
  [[nodiscard]] double coefficient(Index j, double standardized, double predictor_unit) const;
  template <class Id>
  [[nodiscard]] double intercept(double level, const Id* features, const double* coef,
                                 Index size) const;
};

/// Zero hashes to 0, so that sparse and dense rows agree.
inline std::uint64_t hash_entry(Index column, double value) {
  if (value == 0) return 0;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  bits = (bits ^ (bits >> 32U)) * 0x9E3779B97F4A7C15U + static_cast<std::uint64_t>(column);
  bits = (bits ^ (bits >> 29U)) * 0xBF58476D1CE4E5B9U;
  return bits ^ (bits >> 32U);
}

template <class View>
constexpr bool kIsSparse = false;
template <class Id>
constexpr bool kIsSparse<BasicSparseView<Id>> = true;

inline std::pair<Index, Index> shape_of(const FeatureView& view) {
  return std::visit([](const auto& x) { return std::pair(x.rows, x.cols); }, view);
}

inline Storage storage_of(const FeatureView& view) {
  return std::visit(
      [](const auto& x) {
        return kIsSparse<std::decay_t<decltype(x)>> ? Storage::sparse : Storage::dense;
      },
      view);
}

/// Views a dense matrix, or holds a sparse one both by rows and by columns.
class Table {
 public:
  /// Checks sparse input in full. Dense values are left for require_finite.
  Table(const char* name, const FeatureView& view, Workers& workers);
  Table(const char* name, MatrixView view);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] bool is_sparse() const { return is_sparse_; }
  /// How many entries a row has, where the longer rows count for more.
  [[nodiscard]] double row_size() const { return row_size_; }
  /// Whether work on the pairs of a row's entries is cheaper than dense products with the row.
  [[nodiscard]] bool has_short_rows() const {
    return 50 * (row_size_ + 1) <= static_cast<double>(cols_);
  }
  [[nodiscard]] const Compressed& by_rows() const { return by_rows_; }
  [[nodiscard]] const Compressed& by_columns() const { return by_columns_; }

  void require_finite() const;
  [[nodiscard]] Vector row(Index i) const;
  /// Equal rows have equal hashes.
  [[nodiscard]] std::uint64_t hash_row(Index i) const;
  [[nodiscard]] bool rows_equal(Index a, Index b) const;

 private:
  friend class Reader;

  const char* name_;
  FeatureView view_;
  Index rows_;
  Index cols_;
  bool is_sparse_ = false;
  double row_size_ = static_cast<double>(cols_);
  Compressed by_rows_;
  Compressed by_columns_;
};

/// Reads a fixed choice of a table's columns.
class Reader {
 public:
  Reader(const Table& table, const Scaling& scaling, IdSpan columns);

  /// Reads the values as they are.
  Reader(const Table& table, IdSpan columns);

  /// Fills `out`, rows x columns. Each row is multiplied by its entry of `factors`, if given.
  void read(IdSpan rows, Out out, const double* factors = nullptr) const;
  /// The same into columns x rows.
  void read_transposed(IdSpan rows, Out out, const double* factors = nullptr) const;

 private:
  struct Column {
    Index index;
    double origin, mean, inverse;
    [[nodiscard]] double standardize(double x) const { return ((x - origin) - mean) * inverse; }
  };

  void fill(IdSpan rows, const double* factors, double* out, Index row_step, Index col_step) const;

  const Table& table_;
  std::vector<Column> columns_;
  std::vector<std::int32_t> slots_;  // Sparse only: where each column of the table goes, or -1.
};

/// For each of `rows`, the sum of its standardized `features` times `coef`.
Vector combined(const Table& x, const Scaling& scaling, const Ids& features, const Vector& coef,
                IdSpan rows, Workers& workers);

}  // namespace loofit
