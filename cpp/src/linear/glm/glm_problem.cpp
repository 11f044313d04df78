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
  // Without the heaviest row, something must be left in single precision.
  require(design.fits() && (shares.array() > 1e-15).count() > 1,
          "sample_weight spans too many orders of magnitude for a fit by descent");
}

Matrix weighted_products(const GlmProblem& problem, const Vector& weights, const Ids& features,
                         Workers& workers) {
  constexpr Index kBlock = 256;
  const Ids& rows = problem.rows.ids;
  const Index size = length(features),
              lanes = std::clamp<Index>(length(rows) / (8 * size + kBlock) * 2, 2, 8);
  std::vector<Matrix> partial(lanes, Matrix::Zero(size + 1, size + 1));
  const Reader reader(problem.x, problem.scaling, features);
  const Vector roots = gather(weights, rows).cwiseSqrt();
  workers.parallel_for(lanes, flops(length(rows), size, size + 20), [&](Index lane) {
    for (Index first = lane * kBlock; first < length(rows); first += lanes * kBlock) {
      workers.checkpoint();
      const IdSpan some = slice(rows, first, kBlock);
      Matrix values(size + 1, some.size);
      reader.read_transposed(some, values.topRows(size), &roots[first]);
      values.row(size) = roots.segment(first, some.size);
      add_square(partial[lane], values, Transposed::right);
    }
  });
  for (Index lane = 1; lane < lanes; ++lane) partial[0] += partial[lane];
  return std::move(partial[0]);
}

}  // namespace loofit
