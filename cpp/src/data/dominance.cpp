#include "data/dominance.hpp"

namespace loofit {
namespace {

constexpr Index kExtremes = 4;
/// Taking away a cell this many ranges from the others cancels six digits or more.
constexpr double kDominantGap = 1e3;
constexpr Index kBlock = 256;

void include_low(double* extremes, double value) {
  if (!(value < extremes[1])) return;
  extremes[1] = std::max(extremes[0], value);
  extremes[0] = std::min(extremes[0], value);
}

void include_high(double* extremes, double value) {
  if (!(value > extremes[2])) return;
  extremes[2] = std::min(extremes[3], value);
  extremes[3] = std::max(extremes[3], value);
}

}  // namespace

std::vector<double> extremes_of(const Table& x, const Ids& rows, Workers& workers) {
  std::vector<double> extremes;
  for (Index j = 0; j < x.cols(); ++j)
    extremes.insert(extremes.end(), {kInfinity, kInfinity, -kInfinity, -kInfinity});
  const auto include = [&](Index j, double value) {
    include_low(&extremes[kExtremes * j], value);
    include_high(&extremes[kExtremes * j], value);
  };
  if (x.is_sparse()) {
    Ids zeros(x.cols(), length(rows));
    for (const Index row : rows) {
      if (row % kBlock == 0) workers.checkpoint();
      const auto [columns, values, size] = x.by_rows().line(row);
      for (Index at = 0; at < size; ++at) {
        include(columns[at], values[at]);
        --zeros[columns[at]];
      }
    }
    for (Index j = 0; j < x.cols(); ++j) {
      for (Index i = 0; i < std::min<Index>(zeros[j], 2); ++i) include(j, 0);
    }
    return extremes;
  }
  const Ids all = id_range(0, x.cols());
  const Reader reader(x, all);
  Matrix values(x.cols(), std::min(kBlock, length(rows)));
  for (Index first = 0; first < length(rows); first += kBlock) {
    workers.checkpoint();
    const IdSpan some = slice(rows, first, kBlock);
    reader.read_transposed(some, values.leftCols(some.size));
    for (Index i = 0; i < some.size; ++i) {
      for (Index j = 0; j < x.cols(); ++j) include(j, values(j, i));
    }
  }
  return extremes;
}

std::vector<double> merged_extremes(const std::vector<double>& first,
                                    const std::vector<double>& second) {
  std::vector<double> both = first;
  for (Index at = 0; at < length(both); ++at) {
    (at % kExtremes < 2 ? include_low : include_high)(&both[at - at % kExtremes], second[at]);
  }
  return both;
}

Dominance::Dominance(const std::vector<double>& extremes) {
  for (Index j = 0; j < length(extremes) / kExtremes; ++j) {
    const double* ascending = &extremes[kExtremes * j];
    const auto consider = [&](double cell, double nearest, double farthest) {
      const double range = std::abs(nearest - farthest);
      if (!(range > 0 && std::abs(cell - nearest) / kDominantGap > range)) return;
      columns_.push_back(j);
      values_.push_back(cell);
    };
    consider(ascending[0], ascending[1], ascending[3]);
    consider(ascending[3], ascending[2], ascending[0]);
  }
}

Ids Dominance::among(const Table& x, IdSpan rows) const {
  Ids found;
  if (!any()) return found;
  const Reader reader(x, columns_);
  Vector cells(length(columns_));
  for (const Index row : rows) {
    reader.read_transposed({&row, 1}, cells);
    if ((cells.array() == as_eigen(values_).array()).any()) found.push_back(row);
  }
  return found;
}

}  // namespace loofit
