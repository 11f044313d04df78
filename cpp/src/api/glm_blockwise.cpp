#include "loofit/glm_blockwise.hpp"

#include <utility>

#include "api/glm_options.hpp"
#include "api/linear_options.hpp"
#include "linear/glm/block_model.hpp"
#include "linear/glm/glm_fit.hpp"
#include "linear/model/knots.hpp"
#include "linear/model/linear_intervals.hpp"
#include "linear/model/query_leverage.hpp"
#include "support/validation.hpp"
#include "tuning/glm_policy.hpp"

namespace loofit {
namespace {

using Model = BlockModel<const double>;

/// Each block returns a Hessian for every fold, which at this size take 256 MB.
constexpr Index kMostFeatures = 2000;
constexpr int kMostPasses = 60;
/// A step that lowers the deviance by this share leaves an error of about its square.
constexpr double kLastStep = 1e-8;

Vector checked_block(const GlmData& block, Family family, const Table& x) {
  require(block.groups.empty(), "groups cannot be left out blockwise: a group may span blocks");
  require_valid(block, family, x.rows());
  require(family != Family::logistic || x.rows() == 0 || as_eigen(block.y).maxCoeff() <= 1,
          "y has more than two classes, which cannot be fitted blockwise");
  return checked_weights(as_linear(block), x, Extent::block);
}

Vector point_of(const GlmFit& fit, const GlmPass& request) {
  Vector point(length(fit.coef) + 1);
  point << fit.intercept[0] + as_eigen(fit.coef).dot(as_eigen(request.centres)),
      as_eigen(fit.coef).cwiseProduct(as_eigen(request.scales));
  return point;
}

/// The point on the last step with the least objective, unless its end will do.
Index best_stop(const GlmPass& request, const Model& model, const Penalty& penalty, double l1) {
  Vector objective(Model::kStops);
  for (Index stop = 0; stop < Model::kStops; ++stop) {
    const Vector point =
        as_eigen(request.previous) +
        Model::share_of_step(stop) * (as_eigen(request.point) - as_eigen(request.previous));
    const Vector size = point.tail(point.size() - 1).cwiseAbs();
    objective[stop] = model.deviances()(stop) / 2 + l1 / penalty.unit * penalty.lasso.dot(size) +
                      penalty.ridge.dot(size.cwiseAbs2()) / 2;
  }
  if (objective[0] <= objective[Model::kStops - 1] * (1 + 1e-9)) return 0;
  Index best = 0;
  objective.head(Model::kStops - 1).minCoeff(&best);
  return best;
}

/// Puts a later solution in the place of the chosen one, and of all below it on the path.
void replace_choice(GlmFit& fit, const GlmFit& later) {
  fit.l1 = later.l1;
  fit.coef = later.coef;
  fit.intercept = later.intercept;
  ElasticNetPath& path = fit.paths[0];
  keep_knots(path,
             std::count_if(path.l1.begin(), path.l1.end(), [&](double l1) { return l1 > fit.l1; }));
  path.intercept.resize(path.l1.size());
  const Ids all = id_range(0, path.n_features);
  append_knot(path, fit.l1, all, as_eigen(fit.coef));
  path.intercept.push_back(fit.intercept[0]);
}

void prepare_last_pass(GlmPass& request, const Matrix& hessian, const Penalty& penalty,
                       Centring centring, Workers& workers) {
  Solution solution;
  for (const Index j : penalty.allowed) {
    if (request.point[j + 1] != 0) solution.features.push_back(j);
  }
  solution.coef = gather(as_eigen(request.point).tail(hessian.rows() - 1), solution.features);
  const Index size = length(solution.features);
  const auto place = [&](Index i) { return i < size ? solution.features[i] + 1 : 0; };
  request.last = true;
  request.curvature = std::max(hessian(0, 0), 1e-100);
  const Matrix products = Matrix::NullaryExpr(size + 1, size + 1, [&](Index a, Index b) {
    return hessian(place(a), place(b)) / request.curvature;
  });
  request.leverage =
      leverage_from_products(scaling_of(request), solution.features, products,
                             penalty.ridge / request.curvature, request.n_rows, centring, workers);
  request.noise_inputs = noise_inputs(solution, penalty.allowed, request.n_rows);
}

}  // namespace

void require_blockwise(const GlmOptions& options, Index n_features) {
  require(options.family == Family::logistic || options.family == Family::poisson,
          "only two classes and counts can be fitted blockwise");
  require(n_features <= kMostFeatures, "X has ", n_features,
          " columns; the limit for a blockwise fit of classes or counts is ", kMostFeatures);
  require(!has_cv(options.search),
          "cv cannot be used blockwise: its splits need the rows in memory");
  require(options.search.loo == LooMethod::closed_form,
          "loo='exact' cannot be used blockwise: its refits need the rows in memory");
  require_valid(options, n_features);
}

Moments moments_of(const GlmData& block, const GlmOptions& options, const Execution& execution) {
  require_blockwise(options, shape_of(block.x).second);
  Workers workers(execution);
  const Table x("X", block.x, workers);
  const Vector weights = checked_block(block, options.family, x);
  Matrix outcome = Matrix::Zero(x.rows(), 2);
  outcome.col(0) = as_eigen(block.y);
  if (!block.offset.empty()) outcome.col(1) = as_eigen(block.offset);
  // Centred whatever the model, since the start needs the means.
  return moments_of(x, Table("y", view_of(outcome)), WeightedRows(weights), true, workers);
}

GlmBlock measure(const GlmPass& request, const GlmData& block, const Execution& execution) {
  Workers workers(execution);
  const Table x("X", block.x, workers);
  const Index size = x.cols();
  require(length(request.centres) == size && length(request.scales) == size &&
              length(request.point) == size + 1 && length(request.previous) == size + 1 &&
              all_within(request.noise_inputs, Index{0}, size - 1) && request.n_rows > 0,
          "a block of X has other columns than the request");
  require_blockwise(GlmOptions{request.family}, size);
  check(request.leverage, size);
  const Vector weights = checked_block(block, request.family, x);
  return x.rows() > 0 ? measure_block(request, block, x, weights, workers) : GlmBlock();
}

BlockwiseGlm::BlockwiseGlm(const Moments& moments, GlmOptions options)
    : options_(std::move(options)) {
  const Index features = moments.n_features;
  require_usable(moments, true);
  require(moments.n_targets == 2, "moments were not taken for a fit of classes or counts");
  require_blockwise(options_, features);
  require_two_units(moments.n_rows, {});
  const Scaling x = scaling_in(moments, 0, features), outcome = scaling_in(moments, features, 2);
  const Vector means = outcome.origin + outcome.mean;
  const bool counts = options_.family == Family::poisson;
  require_variety(options_.family, means[0], outcome.scale[0]);
  request_.family = options_.family;
  request_.n_rows = moments.n_rows;
  request_.weight = moments.weight;
  request_.centres = as_std(x.origin + x.mean);
  request_.scales = as_std(x.scale);
  request_.point.resize(features + 1);
  if (options_.search.model.fit_intercept) {
    // The mean of exp(offset), were it normal with a moderate spread.
    const double log_exposure = means[1] + outcome.scale[1] * std::min(outcome.scale[1] / 2, 2.0);
    request_.point[0] = std::log(means[0]) - (counts ? log_exposure : std::log1p(-means[0]));
  } else {
    for (Index j = 0; j < features; ++j)
      request_.scales[j] = std::hypot(x.scale[j], std::exchange(request_.centres[j], 0));
  }
  request_.previous = request_.point;
}

void BlockwiseGlm::update(const LooSums& all_blocks, const Execution& execution) {
  const Index size = length(request_.point);
  require(!has_chosen() && length(all_blocks.values) == Model::length_for(size),
          "the sums belong to another search");
  if (passes_ == kMostPasses)
    give_up("Newton's steps did not converge in ", kMostPasses,
            " passes; a larger l1 or l2 would help");
  Workers workers(execution);
  BlockwiseGlm next = *this;
  ++next.passes_;
  const Model model(all_blocks.values.data(), size);
  const ModelOptions& given = options_.search.model;
  const Scaling scaling = scaling_of(request_);
  const auto penalty = [&] {
    return Penalty(scaling, request_.n_rows, 1, given, scaling.scale, next.fit_.l2);
  };
  const Vector from = as_eigen(request_.previous), at = as_eigen(request_.point);
  if (const Index stop = best_stop(request_, model, penalty(), fit_.l1); stop > 0) {
    next.request_.point = as_std(from + Model::share_of_step(stop) * (at - from));
    *this = std::move(next);
    return;
  }
  Matrix hessian = Matrix::Zero(size, size);
  double surplus = 0;
  for (Index fold = 0; fold < model.folds(); ++fold) {
    hessian += model.hessian(fold);
    surplus += model.descent(fold)[0];
  }
  mirror_lower(hessian);
  double null_error = fit_.null_error;
  if (passes_ == 0) {
    // With an offset the start may miss the total count. Putting that right has a closed form.
    const double missed =
        given.fit_intercept
            ? (surplus + hessian(0, 0)) * std::log1p(surplus / hessian(0, 0)) - surplus
            : 0;
    null_error = model.deviances()(0) - 2 * missed;
  }
  if (penalties_settled_) {
    ElasticNetOptions fixed = options_.search;
    fixed.rule = Rule::min;
    fixed.l1 = {fit_.l1};
    fixed.l2 = {fit_.l2};
    // The end of the path moves a little with each step.
    for (int power = -6; given.max_features && power <= 0; ++power)
      fixed.l1.push_back(fit_.l1 * (1 + std::pow(3, power)));
    replace_choice(next.fit_, minimize_model(request_, model, fixed, Penalties::fixed, workers));
  } else {
    next.fit_ = minimize_model(request_, model, options_.search, Penalties::chosen, workers);
  }
  next.fit_.null_error = null_error;
  const Vector point = point_of(next.fit_, request_);
  const double fall =
      (point - at).dot(hessian * (point - at)) / std::max(model.deviances()(0), 1e-6 * null_error);
  next.request_.previous = request_.point;
  next.request_.point = as_std(point);
  next.penalties_settled_ |=
      fall < kGlmPolicy.settled_step || next.passes_ >= kGlmPolicy.choosing_passes;
  if (!(fall > kLastStep))
    prepare_last_pass(next.request_, hessian, penalty(),
                      given.fit_intercept ? Centring::mean : Centring::none, workers);
  *this = std::move(next);
}

GlmFit BlockwiseGlm::finish(const LooSums& all_blocks, const Execution& execution) const {
  const std::vector<double>& values = all_blocks.values;
  require(has_chosen() && values.size() == 6 &&
              all_blocks.records.size() == (has_intervals(fit_.family) ? 1U : 0U),
          "the sums belong to another search");
  Workers workers(execution);
  GlmFit fit = fit_;
  const ErrorSums errors{{values[0], values[1], values[2]}};
  const UnitWeights weights{values[3], values[4], values[5]};
  fit.loo_error = weights.error(errors);
  fit.loo_standard_error = weights.standard_error(errors);
  fit.loo_engine = Engine::closed_form;
  if (has_intervals(fit.family))
    fit.intervals = IntervalSampler(request_.leverage, request_.noise_inputs)
                        .calibrate(all_blocks.records[0], workers, interval_responses(fit.family));
  return fit;
}

}  // namespace loofit
