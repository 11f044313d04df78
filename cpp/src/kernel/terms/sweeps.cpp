#include "kernel/terms/sweeps.hpp"

#include "kernel/terms/snapshot.hpp"
#include "tuning/term_policy.hpp"

namespace loofit::kernel {
namespace {

/// Folds that between them train on every row alike are averaged with the fit to all rows, which
/// steadies it. Any others, such as those of a time series, only validate.
TermLanes lane_shares(const Rows& rows, const Validation& validation) {
  Ids uses(rows.training());
  for (const Fold& fold : validation.folds) {
    for (const Index row : fold.train) ++uses[row];
  }
  const bool alike =
      std::adjacent_find(uses.begin(), uses.end(), std::not_equal_to<>()) == uses.end();
  const Index folds = length(validation.folds);
  TermLanes shares = TermLanes::Zero();
  if (alike && folds > 2) shares.head(folds).setOnes();
  shares[folds] = 1;
  return shares / shares.sum();
}

/// It is told what each sweep found, and sets the next one's price or ends the sweeps.
class Pace {
 public:
  explicit Pace(const KernelEnsembleOptions& options)
      : patience_(options.patience ? kTermPolicy.sweeps_per_stage * *options.patience
                                   : kTermPolicy.patience) {}

  /// `promise` is the most that a degree of freedom would have gained, and `noise` what it would
  /// by chance.
  void tell(double promise, double loss, double noise) {
    const bool progress = loss < milestone_ * (1 - kTermPolicy.least_progress);
    if (progress) milestone_ = loss;
    // A new pair that stands out deserves a few sweeps.
    stale_ = progress || promise * kTermPolicy.lowest_price > price_ ? 0 : stale_ + 1;
    const double haste = promise > kTermPolicy.plain_signal * noise ? kTermPolicy.haste : 1;
    price_ = std::clamp(price_ * kTermPolicy.price_fall * haste, promise * kTermPolicy.lowest_price,
                        promise * kTermPolicy.highest_price * haste);
  }

  [[nodiscard]] double price() const { return price_; }
  [[nodiscard]] bool is_over() const { return price_ == 0 || stale_ > patience_; }

 private:
  Index patience_, stale_ = 0;
  double price_ = kInfinity, milestone_ = kInfinity;
};

/// Returns the most that any term promised.
double sweep_all(std::vector<TermSet>& sets, Index sweep, double price, Residuals& residuals,
                 Workers& workers) {
  TermSpace space;
  double promise = 0;
  for (Index output = 0; output < length(sets); ++output) {
    residuals.take_up(output, workers);
    if (sweep % kTermPolicy.sweeps_per_stage == 1) sets[output].add_pairs(residuals, workers);
    sets[output].sweep(residuals, price, space, workers);
    promise = std::max(promise, sets[output].promise());
  }
  return promise;
}

}  // namespace

FittedTerms fit_terms(const Rows& rows, const Validation& validation, const LossOfRows& loss_of,
                      const KernelEnsembleOptions& options, Workers& workers) {
  workers.begin_stage("adding terms", kTermPolicy.usual_sweeps);
  Residuals residuals(rows, validation, loss_of, workers);
  GridAxes axes(rows, residuals, workers);
  std::vector<TermSet> sets(residuals.outputs(), TermSet(axes, options.damping));
  const TermLanes shares = lane_shares(rows, validation);
  std::vector<Snapshot> stages;
  Snapshot best;
  Index stages_before_best = 0;
  Pace pace(options);
  for (Index sweep = 0;
       sweep < kTermPolicy.most_sweeps && !pace.is_over() && length(stages) < options.max_stages;
       ++sweep) {
    const double promise = sweep_all(sets, sweep, pace.price(), residuals, workers);
    const double loss = residuals.held_out_loss();
    pace.tell(promise, loss, residuals.reweighs() ? 1 : loss);
    if (sweep == 0 || loss < best.loss) {
      best = Snapshot(sets, residuals, shares, loss, validation.probes);
      stages_before_best = length(stages);
      for (TermSet& set : sets) set.mark();
    }
    if (sweep % kTermPolicy.sweeps_per_stage == 0)
      stages.emplace_back(sets, residuals, shares, loss, validation.probes);
    workers.advance();
  }
  for (Index output = 0; output < length(sets); ++output) {
    residuals.take_up(output, workers);
    sets[output].rewind(residuals, workers);
    residuals.reset_level(output, best.lane_levels[output]);
  }
  stages.resize(stages_before_best);
  stages.push_back(std::move(best));
  FittedTerms fitted = assembled(stages, sets, rows, residuals.lanes() - 1);
  fitted.held_out = residuals.held_out(id_range(0, length(validation.test_rows())));
  for (Index lane = 0; lane < residuals.lanes(); ++lane)
    fitted.predictors.push_back(residuals.predictors(lane));
  return fitted;
}

}  // namespace loofit::kernel
