// Descent against the exact path, and against the optimality conditions of another loss.

#include "fixtures.hpp"
#include "linear/descent/fold_lanes.hpp"
#include "linear/descent/newton.hpp"
#include "linear/descent/polish.hpp"
#include "linear/fit/candidate.hpp"
#include "linear/fit/dual_folds.hpp"
#include "linear/model/independent.hpp"
#include "loss/families.hpp"

namespace {

using namespace loofit;
using namespace loofit::testing;

struct Fit {
  Fit(Matrix features, double l2)
      : x(std::move(features)),
        y(x.leftCols(5).rowwise().sum() + gaussian(x.rows(), 1, 2)),
        source({view_of(x), view_of(y)}, true, workers),
        data(source, 0, source.weights, {}, workers),
        candidate(data.problem, options, {l2}, workers),
        l(kL1 / candidate.path.penalty().unit) {
    candidate.path.require_reach(kL1, workers);
  }

  [[nodiscard]] Vector dense(const Solution& solution) const {
    Vector all = Vector::Zero(x.cols());
    for (Index i = 0; i < solution.coef.size(); ++i) all[solution.features[i]] = solution.coef[i];
    return all;
  }
  [[nodiscard]] const Penalty& penalty() const { return candidate.path.penalty(); }
  template <class T>
  Design<T> design() {
    return {source.x, data.problem->x_scaling, penalty().allowed, source.weights, workers};
  }

  static constexpr double kL1 = 0.1;
  Workers workers{{2, {}}};
  Matrix x, y;
  ElasticNetOptions options;
  Source source;
  Dataset data;
  Candidate candidate;
  double l;
};

void polishing_reaches_the_path() {
  for (const double l2 : {0.0, 0.3}) {
    Fit fit(gaussian(61, 83, 1), l2);
    const auto found = polished(fit.data, fit.penalty(), fit.l, {}, fit.workers);
    CHECK(found &&
          near(fit.dense(*found), fit.dense(fit.candidate.path.solution_at(Fit::kL1)), 1e-5));
  }
}

// With a fold for each row, every lane is a leave-one-out refit. The tall shape gets narrow lanes.
void lanes_match_exact_residuals() {
  for (const Index columns : {40, 5}) {
    Fit fit(gaussian(columns == 5 ? 251 : 70, columns, 3), 0.01);
    const Design<float> design = fit.design<float>();
    FoldPlan plan{&fit.source.weights, fit.source.total_weight, {}, {}, LanePenalty{}};
    for (Index row = 0; row < fit.x.rows(); ++row) plan.tests.push_back({row});
    const auto loss = squared_loss(fit.data.y);
    const FoldFits fits =
        FoldLanes({design, fit.penalty(), *loss, true}, plan, 400)
            .around(fit.l, {{fit.candidate.path.solution_at(Fit::kL1)}}, 1, 1e-6, fit.workers);
    const Vector found = Vector::NullaryExpr(
        fit.x.rows(), [&](Index row) { return fit.data.y[row] - fits.held_out[row](0, 0); });
    CHECK(fits.converged);
    CHECK(near(found, HeldOutResiduals(fit.candidate.on(fit.data), Fit::kL1, fit.workers).values,
               2e-3));
  }
}

// It continues the folds that descent has solved, and at l = 0 its closed form is exact.
void dual_folds_continue_the_lanes() {
  Fit fit(gaussian(30, 900, 6), 2);
  const Design<float> design = fit.design<float>();
  FoldPlan plan{&fit.source.weights, fit.source.total_weight, {}, {}, LanePenalty{}};
  for (Index row = 0; row < 30; row += 2) plan.tests.push_back({row, row + 1});
  const auto loss = squared_loss(fit.data.y);
  const auto by_lanes = [&](double l) {
    return FoldLanes({design, fit.penalty(), *loss, true}, plan, 4000)
        .around(l, {{}}, 1, 1e-7, fit.workers);
  };
  const double l = fit.l / 10;
  const auto form = dual_form_of(*fit.data.problem, fit.penalty());
  if (!form) throw std::logic_error("the problem has no dual form");
  DualFolds dual(*form->columns, fit.penalty(), plan, by_lanes(l), l, fit.workers);
  for (const auto& [next, tolerance] : {std::pair(l, 1e-9), {l / 2, 0.1}, {0, 1e-3}}) {
    const FoldFits found = dual.step_to(next, fit.workers), refitted = by_lanes(next);
    for (Index fold = 0; fold < length(plan.tests); ++fold)
      CHECK((found.held_out[fold] - refitted.held_out[fold]).norm() < tolerance);
  }
}

void newton_steps_solve_another_loss() {
  Fit fit(gaussian(150, 30, 4), 0);
  const Vector outcome = (fit.y.col(0).array() > 1).cast<double>();
  const Design<double> design = fit.design<double>();
  const Vector shares = Vector::Constant(150, 1.0 / 150);
  const GlmData data{view_of(fit.x), {outcome.data(), 150}};
  const auto loss = logistic_loss({data, shares, true});
  const double l = 0.03;
  Newton<double, 1> newton({design, fit.penalty(), *loss, true}, shares.transpose(), LanePenalty{},
                           fit.workers);
  CHECK(newton.solve(l, {kInfinity, 1e-9}, 1000, fit.workers));

  const Vector residual = Vector::NullaryExpr(150, [&](Index row) {
    return outcome[row] - 1 / (1 + std::exp(-newton.predictor(0, 0, row)));
  });
  const Matrix z = (fit.x.rowwise() - fit.x.colwise().mean()).colwise().normalized();
  const Vector slope = z.transpose() * residual / std::sqrt(150.0),
               coef = fit.dense(newton.mean_of(1)[0].solution);
  CHECK(std::abs(residual.mean()) < 1e-7 && (coef.array() != 0).count() >= 5);
  for (Index j = 0; j < coef.size(); ++j) {
    CHECK(coef[j] == 0 ? std::abs(slope[j]) < l + 1e-7
                       : std::abs(slope[j] - std::copysign(l, coef[j])) < 1e-7);
  }
}

void dependent_features_hand_over_their_effects() {
  Matrix x = gaussian(40, 7, 5);
  x.col(5) = x.col(0);
  x.col(6) = -x.col(1);
  Fit fit(x, 0);
  Vector coef(5), merged = Vector::Zero(7);
  coef << 0.3, 0.1, 0.2, 0.25, -0.4;
  merged << 0.55, 0, 0.2, 0, 0, 0, -0.5;
  CHECK(near(
      fit.dense(on_independent_features(*fit.data.problem, {{0, 1, 2, 5, 6}, coef}, fit.workers)),
      merged));
}

/// A loss on equal shares, with the same predictors in every lane.
template <class T, int L>
struct Expanded {
  Expanded(const Loss& of, const Vector& eta) : descent(L, eta.size()), curvature(L, eta.size()) {
    const ByLaneOf<T, L> shares = ByLaneOf<T, L>::Constant(L, eta.size(), T(1) / T(eta.size()));
    const std::vector<ByLaneOf<T, L>> predictors{eta.transpose().cast<T>().replicate(L, 1)};
    loss = of.expand(Expansion<T, L>{shares, predictors, 0, descent, curvature})[0];
  }

  ByLaneOf<T, L> descent, curvature;
  double loss;
};

std::unique_ptr<Loss> loss_of_deaths_at(const Vector& times) {
  const Vector ones = Vector::Ones(times.size()), shares = ones / ones.sum();
  GlmData data;
  data.y = {times.data(), times.size()};
  data.event = {ones.data(), ones.size()};
  return cox_loss({data, shares, true}, Ties::efron);
}

// A step is kept or undone by the last digits of the loss.
void losses_keep_their_digits_on_many_rows() {
  constexpr Index kRows = 100'000;
  const auto has_its_digits = [](const Loss& loss, double exact) {
    const Vector eta = Vector::Constant(kRows, 0.25);
    const double single = std::numeric_limits<float>::epsilon();
    return std::abs(Expanded<double, 1>(loss, eta).loss - exact) < 8 * kEpsilon * exact &&
           std::abs(Expanded<float, 4>(loss, eta).loss - exact) < 8 * single * exact;
  };
  CHECK(has_its_digits(*logistic_loss(Vector::Ones(kRows), 2), std::log1p(std::exp(-0.25))));
  // With equal risks, the death of one among k has the chance 1 / k.
  const Vector times = Vector::LinSpaced(kRows, 1, kRows);
  CHECK(has_its_digits(*loss_of_deaths_at(times), std::lgamma(kRows + 1.0) / kRows));
}

void an_unexpected_death_asks_for_a_bounded_step() {
  const Expanded<double, 1> at(*loss_of_deaths_at(Vector::LinSpaced(3, 1, 3)),
                               Vector::LinSpaced(3, -35, 35));
  CHECK(at.descent[0] > 0.33 && at.descent[0] / at.curvature[0] < 1.01 * kLongestStep);
}

}  // namespace

int main() {
  return run(polishing_reaches_the_path, lanes_match_exact_residuals, dual_folds_continue_the_lanes,
             newton_steps_solve_another_loss, dependent_features_hand_over_their_effects,
             losses_keep_their_digits_on_many_rows, an_unexpected_death_asks_for_a_bounded_step);
}
