#include "linear/glm/glm_problem.hpp"

#include "data/source.hpp"
#include "linear/model/penalty.hpp"
#include "resampling/copies.hpp"
#include "support/validation.hpp"

namespace loofit {

GlmProblem::GlmProblem(const GlmData& data, const ModelOptions& model, Workers& workers)
    : centred(model.fit_intercept),
      x("X", data.x, workers),
      weights(checked_weights(as_linear(data), x, Extent::all_rows)),
      rows(weights),
      shares(rows.spread(x.rows())),
      scaling(scaling_of(x, rows, centred, workers)),
      originals(data.groups.empty() ? find_originals(x, as_linear(data).y, shares, {}, workers)
                                    : Ids()),
      units(shares, originals.empty() ? data.groups : IdSpan(originals)),
      exact_design(x, scaling,
                   Penalty(scaling, length(rows.ids), 1, model, scaling.scale, 0).allowed, shares,
                   workers),
      design(exact_design, workers) {
  require_two_units(units.weighted, data.groups);
  require(design.fits(), "sample_weight spans too many orders of magnitude for these values of X");
}

}  // namespace loofit
