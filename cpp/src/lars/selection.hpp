// From error curves to a choice of penalties. Nothing here sees the data.
#pragma once

#include "lars/l1_grid.hpp"
#include "lars/losses.hpp"

namespace loofit {

/// A path and its error curve, in the standardized units of y.
class Candidate {
 public:
  /// A `careful` curve has fewer points, and the exact residual of every row of high leverage.
  Candidate(const std::shared_ptr<const Problem>& problem, const ElasticNetOptions& options,
            double l2, bool careful, Workers& workers);

  /// Appends measurements until the curve is over.
  void record(VectorView l1, const std::vector<Losses>& losses, const UnitWeights& weights);
  /// Smooths, once all is recorded.
  void finish();

  [[nodiscard]] bool is_over() const { return state_ != State::open; }
  /// Whether it must be measured again, carefully. Where features rest on a few rows each, as in
  /// sparse data, the closed form can double the error and hide all that the path gains.
  [[nodiscard]] bool is_inflated() const { return state_ == State::inflated; }
  [[nodiscard]] bool is_careful() const { return careful_; }
  /// Rows this close to leverage 1 get their exact residual; see ClosedForm.
  [[nodiscard]] double caution() const { return careful_ ? 0.9 : 0.2; }
  [[nodiscard]] L1Grid grid();
  [[nodiscard]] Index best_point() const;
  /// The least smoothed error, or infinity if no l1 was within reach.
  [[nodiscard]] double score() const;

  PathSolver path;
  LooCurve curve;

 private:
  enum class State { open, risen, flat, inflated };

  /// So many points clearly above the minimum end the curve.
  [[nodiscard]] Index points_past() const { return careful_ ? 2 : 3; }
  [[nodiscard]] bool last_is_inflated(const UnitWeights& weights) const;
  [[nodiscard]] bool has_flattened() const;

  const ElasticNetOptions& options_;
  bool careful_;
  double least_error_ = kInfinity;
  Index size_at_least_ = 0;
  int points_above_ = 0;
  State state_ = State::open;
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

/// The best point of all curves; before it that of the lasso, if exact LOO is to decide between
/// them. Except on very tall data the closed form is harder on the lasso than on a ridge.
std::vector<Choice> finalists(const Candidates& candidates, const ElasticNetOptions& options);

/// Whether the ridge of the second finalist earns its place, given their exact losses.
bool ridge_wins(const Losses& lasso, const Losses& ridge, const UnitWeights& weights);

/// Applies the rule to the winner's curve.
Choice choose(const Candidate& best, const ElasticNetOptions& options);

/// The chosen model, its path and all the curves, in the units of the data.
ElasticNetFit describe(const Candidates& candidates, const Choice& choice,
                       const ElasticNetOptions& options, Workers& workers);

/// The curve that chooses when there is no `cv`.
inline LooMethod curve_method(const ElasticNetOptions& options) {
  return options.relax ? LooMethod::exact : options.loo;
}

}  // namespace loofit
