#include "linear/model/dataset.hpp"

#include <utility>

namespace loofit {
namespace {

Vector without_negligible(Vector weights) {
  if (weights.size() == 0) return weights;
  return (weights.array() > weights.maxCoeff() * kLeastShare).select(weights, 0);
}

}  // namespace

Dataset::Dataset(const Source& from, Index column, Vector reweighted, IdSpan groups,
                 Workers& workers)
    : source(from),
      target(column),
      weights(without_negligible(std::move(reweighted))),
      problem(source.problem(target, weights, workers)),
      units(weights, groups),
      shares(gather(weights, units.rows) / source.total_weight),
      y(weights.size()) {
  const Scaling& scaling = problem->y_scaling;
  const double inverse = 1 / problem->y_scale();
  for (Index i = 0; i < y.size(); ++i) {
    y[i] = ((source.y(units.rows[i], target) - scaling.origin[0]) - scaling.mean[0]) * inverse;
  }
}

Dataset::Correction Dataset::correction(const Penalty& penalty, Index unit) const {
  if (!penalty.corrected) return {};
  const Index first = units.start(unit), size = units.rows_of(unit).size;
  const double rest = 1 - share_of(unit);
  const double mean = -shares.segment(first, size).dot(y.segment(first, size)) / rest;
  return {1 + penalty.l2 / rest, problem->centred ? mean : 0};
}

}  // namespace loofit
