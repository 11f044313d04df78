#include "linear/glm/block_model.hpp"

#include "linalg/cholesky.hpp"
#include "linear/glm/glm_fit.hpp"
#include "linear/model/knots.hpp"
#include "linear/model/linear_intervals.hpp"
#include "linear/model/query_leverage.hpp"
#include "support/random.hpp"
#include "tuning/glm_policy.hpp"

namespace loofit {
namespace {

constexpr Index kBlock = 256;

/// One block's rows under a loss of their own, seen in the user's units.
class BlockLoss {
 public:
  BlockLoss(const GlmPass& request, const GlmData& block, const Vector& weights)
      : shares_(weights / request.weight), own_shares_(weights.cwiseMax(1e-100 * request.weight)) {
    own_shares_ /= own_shares_.sum();
    GlmOptions options{request.family};
    options.search.model.fit_intercept = false;
    loss_ = loss_of(options, block, own_shares_);
  }

  /// Its terms are by row, and not weighted.
  [[nodiscard]] LossAt at(const Vector& eta) const {
    LossAt found(*loss_, eta, own_shares_);
    const double unit = loss_->traits.loss_unit;
    found.deviances *= unit;
    found.descent = unit * found.descent.cwiseQuotient(own_shares_);
    found.curvature = unit * found.curvature.cwiseQuotient(own_shares_);
    found.deviance = shares_.dot(found.deviances);
    return found;
  }
  /// Of the weight of all blocks.
  [[nodiscard]] const Vector& shares() const { return shares_; }

 private:
  Vector shares_, own_shares_;
  std::unique_ptr<Loss> loss_;
};

Vector predictors_at(const std::vector<double>& point, const Table& x, const Scaling& scaling,
                     Workers& workers) {
  const Ids features = id_range(0, x.cols()), rows = id_range(0, x.rows());
  return point[0] +
         combined(x, scaling, features, as_eigen(point).tail(x.cols()), rows, workers).array();
}

LooSums summed_model(const GlmPass& request, const BlockLoss& loss, const Table& x,
                     const Vector& eta, Workers& workers) {
  const Scaling scaling = scaling_of(request);
  const Index size = x.cols() + 1;
  LooSums sums;
  sums.values.resize(BlockModel<double>::length_for(size));
  const BlockModel model(sums.values.data(), size);
  const Vector start = predictors_at(request.previous, x, scaling, workers);
  for (Index stop = 0; stop < BlockModel<double>::kStops; ++stop) {
    workers.checkpoint();
    model.deviances()(stop) =
        loss.at(start + BlockModel<double>::share_of_step(stop) * (eta - start)).deviance;
  }
  const LossAt at = loss.at(eta);
  // Turned by the block's own data, or small blocks would fill only the first folds.
  const Ids dealt = dealt_at_random(x.rows(), model.folds(), 0), features = id_range(0, x.cols());
  const Index turn = random_below(model.folds(), x.hash_row(0));
  std::vector<Ids> folds(model.folds());
  for (Index row = 0; row < x.rows(); ++row) {
    if (loss.shares()[row] > 0) folds[(dealt[row] + turn) % model.folds()].push_back(row);
  }
  const Reader reader(x, scaling, features);
  workers.parallel_for(model.folds(), flops(x.rows(), size, size + 20), [&](Index fold) {
    for (Index first = 0; first < length(folds[fold]); first += kBlock) {
      workers.checkpoint();
      const IdSpan rows = slice(folds[fold], first, kBlock);
      const Vector shares = gather(loss.shares(), rows);
      Matrix values = Matrix::Ones(size, rows.size);
      reader.read_transposed(rows, values.bottomRows(x.cols()));
      add_product(model.descent(fold), values, shares.cwiseProduct(gather(at.descent, rows)));
      add_square(model.hessian(fold),
                 values * shares.cwiseProduct(gather(at.curvature, rows)).cwiseSqrt().asDiagonal(),
                 Transposed::right);
      model.deviance(fold) += shares.dot(gather(at.deviances, rows));
    }
  });
  return sums;
}

/// One Newton step from the fit to all rows stands in for each refit.
GlmBlock left_out(const GlmPass& request, const GlmData& block, const BlockLoss& loss,
                  const Table& x, Vector eta, Workers& workers) {
  const LossAt at = loss.at(eta);
  const Ids all_rows = id_range(0, x.rows());
  const Vector reach =
      leverage_at(request.leverage, x, all_rows, workers).cwiseProduct(loss.shares()) *
      (static_cast<double>(request.n_rows) / request.curvature);
  const Vector leverage = reach.cwiseProduct(at.curvature).cwiseMin(1);
  const Scaling scaling = scaling_of(request);
  for (Index row = 0; row < x.rows(); ++row) {
    double step = -reach[row] * at.descent[row] / std::max(1 - leverage[row], kEpsilon);
    if (leverage[row] > kGlmPolicy.trusted_leverage) {
      const Vector values = x.row(row);
      double largest = 0;
      for (Index j = 0; j < x.cols(); ++j)
        largest =
            std::max(largest, std::abs(scaling.standardize(j, values[j]) * request.point[j + 1]));
      step = std::clamp(step, -largest, largest);
    }
    eta[row] += step;
  }
  const LossAt held_out = loss.at(eta);
  if (!block.offset.empty()) eta += as_eigen(block.offset);
  ErrorSums errors;
  UnitWeights weights;
  const WeightedRows weighted(loss.shares());
  for (const Index row : weighted.ids) {
    errors.add_unit(loss.shares()[row] * held_out.deviances[row], loss.shares()[row]);
    weights.add(loss.shares()[row]);
  }
  GlmBlock out{
      {}, as_std(eta.cwiseMin(kLargestLogCount)), as_std(held_out.descent), as_std(leverage)};
  out.sums.values = {errors.sums[0], errors.sums[1], errors.sums[2],
                     weights.units,  weights.total,  weights.squares};
  if (!has_intervals(request.family)) return out;
  const Ids rows =
      picked(weighted.ids, block_sample(length(weighted.ids), request.n_rows, x.hash_row(0)));
  const auto [responses, misses] =
      interval_errors(request.family, gather(as_eigen(block.y), rows), gather(eta, rows));
  out.sums.records = {
      IntervalSampler(request.leverage, request.noise_inputs)
          .records(x, rows, {responses, misses, gather(loss.shares(), rows) * request.weight, {}},
                   workers)};
  return out;
}

/// Least squares with the same objective as the model, and a few rows for each of its folds.
struct StandIn {
  /// The coefficient of column j is that of the point over `units[j]`.
  StandIn(const GlmPass& request, const BlockModel<const double>& model, const Vector& units,
          Workers& workers)
      : x(Matrix::Zero(model.folds() * (units.size() + 1), units.size())), y(x.rows()) {
    const Index size = units.size();
    for (Index fold = 0; fold < model.folds(); ++fold) {
      const Index first = fold * (size + 1);
      Matrix root = model.hessian(fold).selfadjointView<Eigen::Lower>();
      const Matrix ridge =
          Matrix::Identity(size, size) * (1e-13 * root.diagonal().maxCoeff() + 1e-300);
      const UpdatableCholesky factor = UpdatableCholesky::regularized(root + ridge, 0, workers);
      Vector step = model.descent(fold);
      factor.solve_lower(root);
      factor.solve_lower(step);
      x.middleRows(first, size) = root * units.asDiagonal();
      y.segment(first, size) = product(root, as_eigen(request.point)) + step;
      y[first + size] = std::sqrt(std::max(model.deviance(fold) - step.squaredNorm(), 0.0));
      folds.push_back({joined<Index>({id_range(0, first), id_range(first + size + 1, x.rows())}),
                       id_range(first, first + size + 1)});
    }
    x *= std::sqrt(x.rows());
    y *= std::sqrt(x.rows());
  }

  Matrix x;
  Vector y;
  std::vector<Fold> folds;
};

/// With an unpenalized first column for the intercept, and no scaling of its own. `per_coef` is a
/// coefficient of the stand-in over the user's.
ModelOptions for_stand_in(const ModelOptions& given, const GlmPass& request,
                          const Vector& per_coef) {
  ModelOptions model;
  model.fit_intercept = model.standardize = false;
  if (given.max_features)
    model.max_features = *given.max_features + static_cast<Index>(given.fit_intercept);
  model.penalty_factor = {given.fit_intercept ? 0 : kInfinity};
  model.lower = {-kInfinity};
  model.upper = {kInfinity};
  for (Index j = 0; j < per_coef.size(); ++j) {
    model.penalty_factor.push_back(request.scales[j] > 0 ? entry_for(given.penalty_factor, j, 1)
                                                         : kInfinity);
    model.lower.push_back(given.positive ? 0 : entry_for(given.lower, j, -kInfinity) * per_coef[j]);
    model.upper.push_back(entry_for(given.upper, j, kInfinity) * per_coef[j]);
  }
  return model;
}

}  // namespace

GlmBlock measure_block(const GlmPass& request, const GlmData& block, const Table& x,
                       const Vector& weights, Workers& workers) {
  const BlockLoss loss(request, block, weights);
  Vector eta = predictors_at(request.point, x, scaling_of(request), workers);
  if (request.last) return left_out(request, block, loss, x, std::move(eta), workers);
  return {summed_model(request, loss, x, eta, workers), {}, {}, {}};
}

GlmFit minimize_model(const GlmPass& request, const BlockModel<const double>& model,
                      const ElasticNetOptions& options, Penalties penalties, Workers& workers) {
  const Index features = length(request.scales);
  const Vector scales = (as_eigen(request.scales).array() > 0).select(as_eigen(request.scales), 1);
  const Vector per_coef = options.model.standardize ? scales : Vector::Ones(features);
  Vector units(features + 1);
  units << 1, scales.cwiseQuotient(per_coef);
  const StandIn stand_in(request, model, units, workers);
  GlmOptions squared{Family::gaussian, options};
  squared.search.model = for_stand_in(options.model, request, per_coef);
  squared.search.cv = stand_in.folds;
  squared.search.loo = LooMethod::closed_form;
  const Ids singly = id_range(0, stand_in.y.size());
  const GlmData data{view_of(stand_in.x), {stand_in.y.data(), stand_in.y.size()}, {}, singly};
  const GlmProblem problem(data, squared.search.model, workers);
  const auto loss = loss_of(squared, data, problem.shares);
  const GlmSolver solver(problem, *loss, squared.search, workers);
  GlmSearch search(solver, solver.empty_predictors, workers, request.n_rows);
  if (penalties == Penalties::fixed)
    search.choice.l1 = search.chosen_trace().samples.rbegin()->first;
  GlmFit fit = describe({solver, search, workers}, workers);

  const Ids all = id_range(0, features);
  const auto restate = [&](const std::vector<double>& found, Vector& coef) {
    coef = as_eigen(found).tail(features).cwiseQuotient(per_coef);
    for (Index j = 0; j < features; ++j)
      coef[j] = std::clamp(coef[j], entry_for(options.model.lower, j, -kInfinity),
                           entry_for(options.model.upper, j, kInfinity));
    return found[0] - coef.dot(as_eigen(request.centres));
  };
  Vector coef;
  ElasticNetPath path{
      features, fit.l2, {}, {}, {0}, {}, {}, fit.paths[0].sampled_below, fit.paths[0].stop_reason};
  for (const double l1 : fit.paths[0].l1) {
    path.intercept.push_back(restate(fit.paths[0].coef_at(l1), coef));
    append_knot(path, l1, all, coef);
  }
  fit.paths = {std::move(path)};
  fit.intercept = {restate(fit.coef, coef)};
  fit.coef = as_std(coef);
  fit.family = request.family;
  fit.columns = {request.centres, request.scales};
  return fit;
}

}  // namespace loofit
