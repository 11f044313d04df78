#pragma once

#include "lars/dataset.hpp"
#include "lars/selection.hpp"

namespace loofit {

/// Tunes and fits one target that is all in memory.
ElasticNetFit search(const Source& source, Index target, IdSpan groups,
                     const ElasticNetOptions& options, bool report_progress, Workers& workers);

/// Both are by position. The residuals are standardized.
Vector exact_residuals(const Dataset& data, const Choice& choice, const ElasticNetOptions& options,
                       Workers& workers);
Vector leverage_of(const Dataset& data, const Choice& choice, const ElasticNetOptions& options,
                   Workers& workers);

/// Sets the fit's LOO error from the losses of all units.
void report_error(const Losses& losses, const UnitWeights& weights, double y_unit,
                  ElasticNetFit& fit);

/// Rejects data that has nothing left once a unit is left out.
void require_two_units(double units, bool grouped);

}  // namespace loofit
