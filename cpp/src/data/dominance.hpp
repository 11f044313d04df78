// Rows with a cell that dwarfs the rest of its column. Sums over all rows then hold no digit of
// what the other rows give, so a fit without such a row cannot be had by subtraction.
#pragma once

#include "data/table.hpp"

namespace loofit {

/// For each column in turn: its two least and its two greatest values on `rows`, ascending.
std::vector<double> extremes_of(const Table& x, const Ids& rows, Workers& workers);
std::vector<double> merged_extremes(const std::vector<double>& first,
                                    const std::vector<double>& second);

class Dominance {
 public:
  explicit Dominance(const std::vector<double>& extremes);

  [[nodiscard]] bool any() const { return !columns_.empty(); }
  /// Those of `rows` that hold a dominant cell. A column that is constant but for one cell has
  /// none.
  [[nodiscard]] Ids among(const Table& x, IdSpan rows) const;

 private:
  Ids columns_;
  std::vector<double> values_;
};

}  // namespace loofit
