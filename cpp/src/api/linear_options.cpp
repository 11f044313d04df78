#include "api/linear_options.hpp"

#include <algorithm>
#include <cmath>

#include "support/indices.hpp"
#include "support/validation.hpp"

namespace loofit {

void require_penalties(const char* name, VectorView values) {
  for (const double value : values) {
    require(value >= 0 && std::isfinite(value), name, " must be finite and not negative, got ",
            value);
  }
}

void require_valid(const ModelOptions& model, Index features) {
  const VectorView factors = model.penalty_factor;
  require(factors.empty() || factors.size == features, "penalty_factor has ", factors.size,
          " entries, but X has ", features, " columns");
  for (const double factor : factors) {
    require(factor >= 0, "penalty_factor must not be negative or NaN, got ", factor);
  }
  for (const auto* side : {&model.lower, &model.upper}) {
    require(side->size() <= 1 || length(*side) == features, "bounds has ", side->size(),
            " entries on one side, but X has ", features, " columns");
    for (const double bound : *side) {
      require(side == &model.lower ? bound <= 0 : bound >= 0, "bounds must hold 0, but ",
              side == &model.lower ? "a lower" : "an upper", " one is ", bound);
    }
  }
  require(model.max_features.value_or(0) >= 0, "max_features must not be negative");
  if (model.variant == Variant::corrected) {
    require(model.standardize,
            "variant='corrected' assumes columns of unit scale, so it needs standardize");
    require(factors.empty(),
            "variant='corrected' assumes equal penalties, so it takes no penalty_factor");
  }
}

void require_valid(const ElasticNetOptions& options, Index features) {
  require_valid(options.model, features);
  require_penalties("l1", options.l1);
  require_penalties("l2", options.l2);
  require_penalties("smoothing", {&options.smoothing, 1});
  require(options.rule == Rule::min || options.l1.size() != 1,
          "rule='1se' chooses among values of l1, but l1 is fixed");
  require(options.cv.empty() || !options.n_folds,
          "cv and n_folds each give the splits; give only one of them");
  require((options.cv.empty() && !options.n_folds) || options.loo == LooMethod::closed_form,
          "loo='exact' and cv each name the curve that chooses; give only one of them");
}

void require_unbounded(const ModelOptions& model) {
  require(
      model.lower.empty() && model.upper.empty(),
      "bounds need a fit in memory; the exact path and a blockwise fit of squared error have none");
}

void require_valid(const Moments& moments) {
  const Index columns = moments.n_rows > 0 ? moments.n_features + moments.n_targets : 0;
  const auto holds = [](VectorView values, Index size) {
    return values.size == size &&
           std::all_of(values.begin(), values.end(), [](double x) { return std::isfinite(x); });
  };
  require(moments.n_features > 0 && moments.n_features <= kMaxBlockwiseFeatures &&
              moments.n_targets > 0 && (moments.n_rows > 0) == (moments.weight > 0) &&
              holds(moments.origin, columns) && holds(moments.mean, columns) &&
              holds(moments.scale, columns) &&
              holds(moments.correlations, columns * moments.n_features) &&
              (moments.extremes.empty() || length(moments.extremes) == 4 * moments.n_features),
          "moments are malformed");
}

void require_usable(const Moments& moments, bool fit_intercept) {
  require_valid(moments);
  require(moments.n_rows > 0, "X has no rows, or sample_weight is zero for all of them");
  require(moments.centred == fit_intercept, "moments were taken with another fit_intercept");
}

}  // namespace loofit
