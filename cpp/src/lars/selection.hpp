// From error curves to a choice of penalties. Nothing here sees the data.
#pragma once

#include "lars/losses.hpp"
#include "lars/path_solver.hpp"

namespace loofit {

/// A path and its error curve, in the standardized units of y.
class Candidate {
 public:
  Candidate(const std::shared_ptr<const Problem>& problem, const ElasticNetOptions& options,
            double l2, Workers& workers);

  /// Appends measurements, up to where the curve is clearly past its minimum.
  void record(VectorView l1, const std::vector<Losses>& losses, const UnitWeights& weights);
  /// Smooths, once all is recorded.
  void finish();

  [[nodiscard]] bool past_minimum() const { return past_minimum_; }
  /// Whether the grid should end where the fit would interpolate.
  [[nodiscard]] bool stops_at_saturation() const { return curve.l2 == 0 || options_.relax; }
  /// The least smoothed error, or infinity if no l1 was within reach.
  [[nodiscard]] double score() const;

  PathSolver path;
  LooCurve curve;

 private:
  const ElasticNetOptions& options_;
  double least_error_ = kInfinity;
  int points_above_ = 0;
  bool past_minimum_ = false;
};

/// In ascending order of l2.
using Candidates = std::vector<std::unique_ptr<Candidate>>;

void insert_in_order(Candidates& candidates, std::unique_ptr<Candidate> candidate);

/// The values of l2 to try next, given the finished candidates; none once the search is over. With
/// `all_at_once`, every value that later rounds could ask for.
std::vector<double> next_l2(const Problem& problem, const ElasticNetOptions& options,
                            const Candidates& tried, bool all_at_once = false);

struct Choice {
  const Candidate* candidate;
  double l1;
};

Choice choose(const Candidates& candidates, const ElasticNetOptions& options);

/// The chosen model, its path and all the curves, in the units of the data.
ElasticNetFit describe(const Candidates& candidates, const Choice& choice,
                       const ElasticNetOptions& options, Workers& workers);

/// The curve that chooses when there is no `cv`.
inline LooMethod curve_method(const ElasticNetOptions& options) {
  return options.relax ? LooMethod::exact : options.loo;
}

/// On that curve, rows this close to leverage 1 get their exact residual; see ClosedForm.
constexpr double kCurveCaution = 0.2;

}  // namespace loofit
