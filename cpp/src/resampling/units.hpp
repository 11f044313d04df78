#pragma once

#include "linalg/matrix.hpp"

namespace loofit {

enum class UnitKind { single, small_group, large_group, weightless };

/// The sets of rows that leave together: single rows, or groups.
///
/// They are ordered by kind: single rows, small groups, large groups, then those without weight.
/// Per-row results are kept by position in `rows`.
struct Units {
  /// A larger group is cheaper to refit than to take out of the factor.
  static constexpr Index kLargestSmall = 48;

  Units(const Vector& shares, IdSpan groups);

  [[nodiscard]] Index size() const { return singles + length(starts) - 1; }
  [[nodiscard]] UnitKind kind_of(Index unit) const {
    if (unit < small) return unit < singles ? UnitKind::single : UnitKind::small_group;
    return unit < weighted ? UnitKind::large_group : UnitKind::weightless;
  }
  [[nodiscard]] Index start(Index unit) const {
    return unit < singles ? unit : starts[unit - singles];
  }
  [[nodiscard]] IdSpan rows_of(Index first, Index last) const {
    return {rows.data() + start(first), start(last) - start(first)};
  }
  [[nodiscard]] IdSpan rows_of(Index unit) const { return rows_of(unit, unit + 1); }

  Ids rows;
  Ids starts;  ///< Of the units after the single rows, and then the end.
  Index singles = 0;
  Index small = 0;     ///< The single rows and the small groups.
  Index weighted = 0;  ///< All but the last kind.
};

/// Rejects data that has nothing left once a unit is left out.
void require_two_units(Index units, IdSpan groups);

}  // namespace loofit
