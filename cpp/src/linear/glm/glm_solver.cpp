#include "linear/glm/glm_solver.hpp"

#include <utility>

#include "support/validation.hpp"

namespace loofit {
namespace {

/// Of the gradients, as shares of l. The first is asked for while it comes cheaply.
constexpr double kFirstAccuracy = 2e-9, kLeastAccuracy = 2e-7;
/// A smaller l counts as this share of the empty model's typical gradient.
constexpr double kLeastScale = 1e-3;
/// A gradient of the empty model under this share of the typical one is rounding.
constexpr double kNoSlope = 1e-10;
constexpr Index kFirstSweeps = 200, kMostSweeps = 60'000, kMostFoldSweeps = 4000;

/// The c that minimizes the sum of lasso |v - c| + ridge (v - c)^2 / 2. Where the lasso leaves a
/// range, as between the two middle values of an even number, it is the centre of that range.
double least_penalty_shift(Vector values, double lasso, double ridge) {
  std::sort(values.begin(), values.end());
  const Index count = values.size();
  if (lasso == 0) return values.mean();
  if (ridge == 0) return (values[(count - 1) / 2] + values[count / 2]) / 2;
  double shift = -kInfinity;
  for (Index below = 0; below <= count; ++below) {
    const double stationary =
        values.mean() +
        lasso / ridge * (1 - 2 * static_cast<double>(below) / static_cast<double>(count));
    shift = std::max(shift, below < count ? std::min(stationary, values[below]) : stationary);
  }
  return shift;
}

}  // namespace

Ids selected_features(const Coefficients& coefficients) {
  Ids all;
  for (const Affine& output : coefficients)
    all.insert(all.end(), output.solution.features.begin(), output.solution.features.end());
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

GlmSolver::GlmSolver(const GlmProblem& on, const Loss& of, const ElasticNetOptions& with,
                     Workers& workers)
    : problem(on), loss(of), options(with) {
  const Penalty penalty = penalty_at(0);
  empty_model = unpenalized_fit(penalty.unpenalized, workers);
  empty_predictors = predictors(empty_model, workers);

  const Ids positions = id_range(0, problem.exact_design.size());
  const auto columns = problem.exact_design.list(positions);
  const auto outputs = static_cast<double>(loss.traits.outputs);
  for (Index k = 0; k < loss.traits.outputs; ++k) {
    workers.checkpoint();
    const LossAt at(loss, empty_predictors, problem.shares, k);
    curvature_ += at.curvature.sum() / outputs;
    const double scale = gradient_scale(at);
    gradient_scale_ += scale / outputs;
    empty_deviance = at.deviance;
    empty_error_scale += error_scale(at) / outputs;
    Vector slopes(length(columns.columns));
    simd::descent_loops().one_lane.products(columns.view(), at.descent.data(), slopes.data());
    for (Index i = 0; i < slopes.size(); ++i) {
      if (columns.positions[i] < 0) continue;
      const Index j = problem.design.features()[columns.positions[i]];
      const auto [lowest, highest] = penalty.range(j);
      const double push = (slopes[i] > 0 ? highest > 0 : lowest < 0) ? std::abs(slopes[i]) : 0;
      if (penalty.lasso[j] == 0 || push <= kNoSlope * std::sqrt(scale)) continue;
      first_l1 = std::max(first_l1, push / penalty.lasso[j] * penalty.unit);
      strongest_slope_ = std::max(strongest_slope_, push / std::sqrt(scale));
    }
  }
}

Coefficients GlmSolver::unpenalized_fit(const Ids& features, Workers& workers) const {
  const Penalty penalty = penalty_at(0);
  const Design<double> design(problem.x, problem.scaling, features, problem.shares, workers);
  return solved_on(design, penalty, 0, kLeastScale, Coefficients(loss.traits.outputs), workers);
}

Matrix GlmSolver::null_predictors(Workers& workers) const {
  return selected_features(empty_model).empty() ? empty_predictors
                                                : predictors(unpenalized_fit({}, workers), workers);
}

Penalty GlmSolver::penalty_at(double l2) const {
  const Loss::Traits& traits = loss.traits;
  const ModelOptions& model = options.model;
  const Vector& scales = problem.scaling.scale;
  const double gradient_unit = traits.loss_unit / traits.eta_unit;
  require(std::isnormal(traits.loss_unit), "y is too large or too small for its loss to be stored");
  Penalty penalty(problem.scaling, length(problem.rows.ids), gradient_unit, model, scales,
                  l2 * (traits.eta_unit / gradient_unit));
  if (!has_bounds(model)) return penalty;
  const auto in_standard_form = [&](const std::vector<double>& bounds, double absent) -> Vector {
    return Vector::NullaryExpr(scales.size(), [&](Index j) {
      return scales[j] > 0 ? entry_for(bounds, j, absent) * (scales[j] / traits.eta_unit) : 0;
    });
  };
  penalty.lowest =
      in_standard_form(model.lower, -kInfinity).cwiseMax(model.positive ? 0 : -kInfinity);
  penalty.highest = in_standard_form(model.upper, kInfinity);
  return penalty;
}

FoldLanes GlmSolver::lanes(const Penalty& penalty, const FoldPlan& plan) const {
  return {{problem.design, penalty, loss, problem.centred}, plan, kMostFoldSweeps};
}

Coefficients GlmSolver::solved(const Penalty& penalty, double l1, Coefficients start,
                               Workers& workers) const {
  if (l1 >= first_l1) return empty_model;
  const double scale = std::max(l1 / penalty.unit, kLeastScale * std::sqrt(gradient_scale_));
  return solved_on(problem.exact_design, penalty, l1, scale, std::move(start), workers);
}

Coefficients GlmSolver::solved_on(const Design<double>& design, const Penalty& penalty, double l1,
                                  double scale, Coefficients start, Workers& workers) const {
  const double l = l1 / penalty.unit;
  double accuracy = kFirstAccuracy, objective = kInfinity;
  Newton<double, 1> newton({design, penalty, loss, problem.centred}, problem.shares.transpose(),
                           LanePenalty{}, workers);
  for (Index sweeps = kFirstSweeps; sweeps < kMostSweeps; sweeps *= 2) {
    newton.start_from(balanced(penalty, l1, std::move(start)), workers);
    const Tolerance tolerance{kInfinity, accuracy * scale};
    const bool converged = newton.solve(l, tolerance, sweeps, workers);
    start = newton.mean_of(1);
    // Under extreme weights, rounding can keep the gradients astir at the least objective.
    const double before = std::exchange(objective, newton.objective(l)[0]);
    const bool at_rounding =
        accuracy == kLeastAccuracy && before - objective <= 16 * kEpsilon * (1 + objective);
    if (converged || at_rounding) return balanced(penalty, l1, std::move(start));
    accuracy = std::min(4 * accuracy, kLeastAccuracy);
  }
  give_up("descent did not converge at l1 = ", l1, "; a larger l1 or l2 would help");
}

Coefficients GlmSolver::balanced(const Penalty& penalty, double l1,
                                 Coefficients coefficients) const {
  const Index outputs = length(coefficients);
  if (outputs == 1 || !loss.traits.ignores_level) return coefficients;
  const Ids features = selected_features(coefficients);
  Matrix all = Matrix::Zero(outputs, length(features));
  for (Index k = 0; k < outputs; ++k) {
    const auto& [own, coef] = coefficients[k].solution;
    for (Index i = 0; i < coef.size(); ++i)
      all(k, std::lower_bound(features.begin(), features.end(), own[i]) - features.begin()) =
          coef[i];
  }
  for (Index i = 0; i < all.cols(); ++i) {
    const Index j = features[i];
    const auto [lowest, highest] = penalty.range(j);
    const double shift =
        least_penalty_shift(all.col(i), l1 / penalty.unit * penalty.lasso[j], penalty.ridge[j]);
    all.col(i).array() -=
        std::min(std::max(shift, all.col(i).maxCoeff() - highest), all.col(i).minCoeff() - lowest);
  }
  for (Index k = 0; k < outputs; ++k) {
    Ids kept;
    for (Index i = 0; i < all.cols(); ++i) {
      if (all(k, i) != 0) kept.push_back(i);
    }
    coefficients[k].solution = {picked(features, kept), gather(all.row(k).transpose(), kept)};
  }
  return coefficients;
}

Matrix GlmSolver::predictors(const Coefficients& coefficients, Workers& workers) const {
  const Ids rows = id_range(0, problem.x.rows());
  Matrix eta(length(rows), length(coefficients));
  for (Index k = 0; k < eta.cols(); ++k) {
    const auto& [solution, intercept] = coefficients[k];
    eta.col(k) = intercept + combined(problem.x, problem.scaling, solution.features, solution.coef,
                                      rows, workers)
                                 .array();
  }
  require(eta.allFinite(), "X has values so large that a prediction overflows");
  return eta;
}

double GlmSolver::gradient_scale(const LossAt& at) const {
  return (at.descent.array().square() /
          problem.shares.array().max(std::numeric_limits<double>::min()))
      .sum();
}

double GlmSolver::added_variance(const Penalty& penalty, const Coefficients& coefficients) const {
  double squares = 0;
  for (const Affine& output : coefficients)
    squares += penalty.squared_norm(output.solution) / static_cast<double>(coefficients.size());
  return loss.traits.typical_curvature || squares == 0
             ? squares
             : squares * curvature_ * curvature_ / gradient_scale_;
}

SearchSpace GlmSolver::search_space() const {
  const Loss::Traits& traits = loss.traits;
  const Penalty penalty = penalty_at(0);
  SearchSpace space;
  space.rows = problem.originals.empty() ? length(problem.rows.ids) : problem.units.weighted;
  space.features = length(penalty.allowed) * traits.outputs;
  space.l2_unit = penalty.l2_unit * traits.typical_curvature.value_or(curvature_) *
                  (traits.loss_unit / traits.eta_unit / traits.eta_unit);
  space.outputs = traits.outputs;
  space.l1 = options.l1;
  space.l2 = options.l2;
  space.smoothing = options.smoothing;
  space.rule = options.rule;
  space.units = static_cast<double>(problem.units.weighted);
  space.sampled = true;
  space.strongest_correlation = strongest_slope_;
  return space;
}

}  // namespace loofit
