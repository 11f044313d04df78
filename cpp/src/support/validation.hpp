// Checks of the caller's input. Each throws std::invalid_argument naming the argument.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>
#include <stdexcept>

#include "loofit/common.hpp"

namespace loofit {

/// Differences of larger values could overflow.
constexpr double kLargestValue = 1e305;

/// Whether values of this size that spread so little are one value, rounded in different ways.
inline bool is_rounding(double spread, double size) {
  return spread <= 16 * std::numeric_limits<double>::epsilon() * std::abs(size);
}

template <class... Parts>
[[noreturn]] void reject(const Parts&... message) {
  std::ostringstream text;
  (text << ... << message);
  throw std::invalid_argument(text.str());
}

template <class... Parts>
void require(bool holds, const Parts&... message) {
  if (!holds) reject(message...);
}

template <class... Parts>
[[noreturn]] void give_up(const Parts&... message) {
  std::ostringstream text;
  ((text << "the solver gave up: ") << ... << message);
  throw SolverError(text.str());
}

/// Rejects NaN, infinity and magnitudes above kLargestValue.
void require_finite(const char* name, double value, Index row, Index column);

template <class View>
void require_finite(const char* name, const View& values) {
  const bool by_rows = std::abs(values.col_stride) < std::abs(values.row_stride);
  const Index lines = by_rows ? values.rows : values.cols;
  const Index length = by_rows ? values.cols : values.rows;
  for (Index line = 0; line < lines; ++line) {
    for (Index at = 0; at < length; ++at) {
      const Index row = by_rows ? line : at, column = by_rows ? at : line;
      const double value = values(row, column);
      if (!(std::abs(value) <= kLargestValue)) require_finite(name, value, row, column);
    }
  }
}

void require_not_empty(const char* name, Index rows, Index columns);
void require_length(const char* name, Index length, Index rows_of_x);

/// Accepts no weights, or one finite, non-negative weight per row.
void require_weights(VectorView weights, Index rows, bool may_all_be_zero = false);

/// Requires training and test rows in every fold, all of them in range.
void require_folds(const std::vector<Fold>& folds, Index rows);

inline double finite_result(double value, Index row) {
  require(std::isfinite(value), "the result for row ", row, " of X overflows");
  return value;
}

// For a fitted model, which may come from a damaged file.

inline void require_intact(bool holds, const char* field) {
  require(holds, "the fitted model is corrupt: its ", field, " cannot come from a fit");
}

template <class T>
bool all_within(const std::vector<T>& values, T lowest, T highest) {
  return std::all_of(values.begin(), values.end(),
                     [=](T x) { return x >= lowest && x <= highest; });
}

/// Finite and not negative.
inline bool is_size(double value) { return value >= 0 && std::isfinite(value); }
inline bool are_sizes(const std::vector<double>& values) {
  return std::all_of(values.begin(), values.end(), is_size);
}
inline bool are_finite(const std::vector<double>& values) {
  return all_within(values, std::numeric_limits<double>::lowest(),
                    std::numeric_limits<double>::max());
}

}  // namespace loofit
