#pragma once

#include "data/source.hpp"
#include "linear/model/penalty.hpp"
#include "resampling/units.hpp"

namespace loofit {

/// One target of a source, arranged for leaving rows out.
struct Dataset {
  /// `reweighted` is the source's weights, except that weight may move among identical rows.
  Dataset(const Source& from, Index column, Vector reweighted, IdSpan groups, Workers& workers);

  /// A refit of the corrected variant has a rescaling of its own, since it has fewer rows.
  struct Correction {
    /// The refit's residual, given `rescale` times that of the naive refit at l1 / `rescale`.
    [[nodiscard]] double residual(double response, double rescaled_naive) const {
      return rescale == 1 ? rescaled_naive : (1 - rescale) * (response - mean) + rescaled_naive;
    }

    double rescale = 1;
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
