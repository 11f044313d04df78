// The engines against each other. A refit shares nothing with the others but the path solver.

#include "fixtures.hpp"
#include "linear/fit/candidate.hpp"

namespace {

using namespace loofit;
using namespace loofit::testing;

struct Fit {
  Fit(Matrix features, double penalty, double l2, Variant variant = Variant::naive, Ids labels = {})
      : x(std::move(features)),
        y(x.leftCols(3).rowwise().sum() + gaussian(x.rows(), 1, 2)),
        groups(std::move(labels)),
        l1(penalty),
        options(options_of(variant)),
        source({view_of(x), view_of(y)}, options.model.fit_intercept, workers),
        data(source, 0, source.weights, groups, workers),
        candidate(data.problem, options, {l2}, workers) {
    candidate.path.require_reach(l1, workers);
  }

  static ElasticNetOptions options_of(Variant variant) {
    ElasticNetOptions made;
    made.model.variant = variant;
    return made;
  }

  [[nodiscard]] LooProblem loo() const { return candidate.on(data); }

  /// Declined rows keep a residual of 0.
  Vector residuals(const std::unique_ptr<LooEngine>& engine) {
    Vector all = Vector::Zero(x.rows());
    const auto sink = [&](Index, const LooTask& task, const double* values) {
      std::copy_n(values, data.units.rows_of(task.first, task.last).size,
                  &all[data.units.start(task.first)]);
    };
    declined = engine->run({&l1, 1}, {{0, 0, data.units.size()}}, sink, workers);
    return all;
  }

  Workers workers{{2, {}}};
  Matrix x, y;
  Ids groups;
  double l1;
  ElasticNetOptions options;
  Source source;
  Dataset data;
  Candidate candidate;
  LooTasks declined;
};

void pivots_match_refits() {
  for (const Variant variant : {Variant::naive, Variant::corrected}) {
    for (const Index columns : {8, 40}) {
      Ids pairs(24);
      for (Index i = 0; i < 24; ++i) pairs[i] = i / 2;
      for (const Ids& groups : {Ids(), pairs}) {
        Fit fit(gaussian(24, columns, 1), 0.2, 0.1, variant, groups);
        const Vector refitted = fit.residuals(refit_engine(fit.loo()));
        CHECK(near(fit.residuals(pivot_engine(fit.loo())), refitted) && fit.declined.empty());
      }
    }
  }
}

void the_dual_engine_matches_refits() {
  Fit fit(gaussian(10, 260, 3), 0.02, 5);
  CHECK(dual_engine(fit.loo())->cost(fit.l1, UnitKind::single) < kInfinity);
  const Vector refitted = fit.residuals(refit_engine(fit.loo()));
  CHECK(near(fit.residuals(dual_engine(fit.loo())), refitted, 1e-7) && fit.declined.empty());
}

void the_closed_form_is_exact_for_a_ridge() {
  Fit fit(gaussian(30, 6, 4), 0, 0.5);
  CHECK(near(fit.residuals(closed_form_engine(fit.loo(), std::nullopt)),
             fit.residuals(refit_engine(fit.loo()))));
}

void a_declined_row_goes_to_the_next_engine() {
  Matrix x = gaussian(30, 6, 5);
  x.col(5) = Vector::Unit(30, 7);
  Fit fit(x, 1e-3, 0);
  fit.residuals(closed_form_engine(fit.loo(), std::nullopt));
  CHECK(fit.declined.size() == 1 && fit.declined[0].first == 7 && fit.declined[0].last == 8);

  LooRouter router(fit.loo());
  router.admit_closed_form(std::nullopt);
  const double routed = router.residuals({&fit.l1, 1}, fit.workers)(7, 0);
  CHECK(std::abs(routed - fit.residuals(refit_engine(fit.loo()))[7]) < 1e-8);
  CHECK(router.engines_used() == std::set{Engine::closed_form, Engine::pivots});
}

void large_groups_are_refitted() {
  Ids halves(120);
  std::fill_n(halves.begin(), 60, 1);
  Fit fit(gaussian(120, 5, 6), 0.1, 0, Variant::naive, halves);
  CHECK(HeldOutResiduals(fit.loo(), fit.l1, fit.workers).engines == std::set{Engine::refit});
}

}  // namespace

int main() {
  return run(pivots_match_refits, the_dual_engine_matches_refits,
             the_closed_form_is_exact_for_a_ridge, a_declined_row_goes_to_the_next_engine,
             large_groups_are_refitted);
}
