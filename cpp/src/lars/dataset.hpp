#pragma once

#include "lars/penalty.hpp"
#include "lars/source.hpp"

namespace loofit {

/// The sets of rows that leave together: single rows, or groups.
///
/// They are ordered by kind: single rows, small groups, large groups, then those without weight.
/// Per-row results are kept by position in `rows`.
struct Units {
  /// A larger group is cheaper to refit than to take out of the factor.
  static constexpr Index kLargestSmall = 48;

  Units(const Vector& shares, IdSpan groups);

  [[nodiscard]] Index size() const { return singles + count(starts) - 1; }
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

/// One target of a source, arranged for leaving rows out.
struct Dataset {
  /// `reweighted` is the source's weights, except that weight may move among identical rows.
  Dataset(const Source& from, Index column, Vector reweighted, IdSpan groups, Workers& workers);

  /// A refit of the corrected variant has its own gain, so its residual is
  /// (1 - gain) (y - mean) + gain * (the naive residual at l1 / gain).
  struct Correction {
    double gain = 1;
    double mean = 0;  ///< Of y on the other rows.
  };
  [[nodiscard]] Correction correction(const Penalty& penalty, Index unit) const;
  [[nodiscard]] double share_of(Index unit) const {
    return shares.segment(units.start(unit), units.rows_of(unit).size).sum();
  }

  const Source& source;
  Index target;
  Vector weights;  ///< By row.
  std::shared_ptr<const Problem> problem;
  Units units;
  Vector shares;  ///< Of the total weight, by position.
  Vector y;       ///< Standardized, by position.
};

}  // namespace loofit
