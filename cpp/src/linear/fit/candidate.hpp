// Between the search and the solver: what both fits do alike.
#pragma once

#include <set>

#include "linear/lars/l1_grid.hpp"
#include "linear/loo/router.hpp"
#include "linear/model/least_squares.hpp"
#include "linear/model/linear_intervals.hpp"
#include "tuning/search.hpp"

namespace loofit {

Measure measure_of(const ElasticNetOptions& options);
SearchSpace search_space(const Problem& problem, const ElasticNetOptions& options,
                         const FarEnd& far_end);

/// A sampled curve skips steps of the grid, and measures each point afresh.
enum class Points { all, sampled };

/// The path behind one curve.
struct Candidate {
  /// `chosen_by` must outlive it.
  Candidate(const std::shared_ptr<const Problem>& problem, const ElasticNetOptions& chosen_by,
            CurveKey curve, Workers& workers, Points points = Points::all);

  [[nodiscard]] LooProblem on(const Dataset& data) const {
    return {data, path, options.model, options.relax};
  }
  /// Measures the errors of the curve.
  [[nodiscard]] LooRouter curve_router(const Dataset& data) const;
  [[nodiscard]] IntervalSampler interval_sampler(double l1, Workers& workers) const;
  void tell(ErrorCurve& curve, double l1, const ErrorSums& errors,
            const UnitWeights& weights) const;

  const ElasticNetOptions& options;
  CurveKey key;
  PathSolver path;
  L1Grid grid;
};

/// Standardized and by position. They are exact, unless a `guard` admits the closed form.
struct HeldOutResiduals {
  HeldOutResiduals(LooProblem loo, double l1, Workers& workers, std::optional<Guard> guard = {});

  Vector values;
  std::set<Engine> engines;
  std::optional<Vector> leverage;  ///< If the engines came by that of every row.
};

/// Of these `rows` of a target, given their held-out `errors`.
IntervalSampler::Outcomes outcomes_of(const Dataset& data, const Ids& rows, Vector errors);

/// The search's choice. Throws if there is none.
Choice choice_of(const Search::Result& result, const ElasticNetOptions& options);

/// The chosen model, its path and all the curves, in the units of the data.
ElasticNetFit describe(const Candidate& chosen, Search::Result result, Workers& workers);

/// Sets the fit's LOO error from the errors of all units.
void report_error(const ErrorSums& errors, const UnitWeights& weights, double y_unit,
                  ElasticNetFit& fit);

}  // namespace loofit
