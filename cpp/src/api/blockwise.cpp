#include "loofit/blockwise.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "api/linear_options.hpp"
#include "lars/leave_out.hpp"
#include "lars/search.hpp"
#include "lars/selection.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

// Intervals come from a histogram of the standardized errors, with bins 1% wide.
constexpr Index kBinsPerOctave = 64, kLowestOctave = -50, kBins = 64 * kBinsPerOctave;
constexpr Index kWeightSums = 3;

Index bin_of(double error) {
  const double bin = std::ceil((std::log2(std::abs(error)) - kLowestOctave) * kBinsPerOctave);
  return bin > 0 ? static_cast<Index>(std::min<double>(bin, kBins - 1)) : 0;
}

double top_of(Index bin) {
  return std::exp2(static_cast<double>(bin) / kBinsPerOctave + kLowestOctave);
}

void append(LooSums& sums, const Losses& losses) {
  sums.values.insert(sums.values.end(), losses.sums.begin(), losses.sums.end());
}

void set_weights(LooSums& sums, const Dataset& data) {
  const UnitWeights weights = unit_weights(data);
  sums.values = {weights.units, weights.total, weights.squares};
}

/// Reads sums back in the order in which they were appended.
class SumsReader {
 public:
  explicit SumsReader(const LooSums& sums) : values_(sums.values) {
    const double* first = take(kWeightSums);
    weights = {first[0], first[1], first[2]};
    require(std::abs(weights.total - 1) < 1e-6,
            "the blocks do not hold the rows that the moments were taken from");
  }

  const double* take(Index size) {
    require(used_ + size <= values_.size, "the sums belong to another search");
    return values_.data + std::exchange(used_, used_ + size);
  }
  Losses take_losses() {
    Losses losses;
    losses.merge(take(Losses::kSums));
    return losses;
  }
  void require_end() const { require(used_ == values_.size, "the sums belong to another search"); }

  UnitWeights weights;

 private:
  VectorView values_;
  Index used_ = 0;
};

/// A candidate whose whole grid is measured in one pass.
struct Pending {
  std::unique_ptr<Candidate> candidate;
  std::vector<double> l1;
};

struct Target {
  std::shared_ptr<const Problem> problem;
  Candidates tried;
  std::vector<Pending> pending;
  std::set<double> needs_care;  // Values of l2 whose plain curve was inflated.
  std::vector<Choice> rivals;   // Awaiting their exact errors.
  Choice choice{};
  ElasticNetFit fit;
};

}  // namespace

struct BlockwiseSearch::State {
  /// Prepares the next pass for one target, or makes its choice.
  void plan(Target& target, Workers& workers) const {
    const std::vector<double> l2 = next_l2(*target.problem, options, target.tried, true);
    target.pending.resize(l2.size());
    const Index size = moments->n_features;
    workers.parallel_for(count(l2), flops(size, size, 20 * size), [&](Index i) {
      Pending& pending = target.pending[i];
      pending.candidate = std::make_unique<Candidate>(target.problem, options, l2[i],
                                                      target.needs_care.count(l2[i]) > 0, workers);
      pending.l1 = pending.candidate->grid().next_batch(std::numeric_limits<Index>::max());
    });
    if (!l2.empty()) return;
    target.rivals = finalists(target.tried, options);
    if (target.rivals.size() == 1) settle(target, 0, workers);
  }

  void settle(Target& target, std::size_t winner, Workers& workers) const {
    target.choice = choose(*target.rivals[winner].candidate, options);
    target.rivals.clear();
    target.fit = describe(target.tried, target.choice, options, workers);
  }

  /// Adopts the measured candidates that a search one step at a time would have tried.
  void adopt_pending(Target& target) const {
    std::map<double, std::unique_ptr<Candidate>> sound;
    for (auto& [candidate, l1] : target.pending) {
      const double l2 = candidate->curve.l2;
      if (candidate->is_inflated()) {
        target.needs_care.insert(l2);
      } else {
        sound[l2] = std::move(candidate);
      }
    }
    for (std::vector<double> l2; !(l2 = next_l2(*target.problem, options, target.tried)).empty();) {
      if (!std::all_of(l2.begin(), l2.end(), [&](double x) { return sound.count(x) > 0; })) return;
      for (const double wanted : l2) insert_in_order(target.tried, std::move(sound[wanted]));
    }
  }

  [[nodiscard]] Source source_of(const LinearData& block) const {
    require(block.groups.empty(), "groups cannot be left out blockwise: a group may span blocks");
    return {block, moments};
  }

  std::shared_ptr<const Moments> moments;
  ElasticNetOptions options;
  std::vector<Target> targets;
};

void require_blockwise(const ElasticNetOptions& options, Index n_features) {
  require(n_features <= kMaxBlockwiseFeatures, "X has ", n_features,
          " columns, too many for a Gram matrix; the limit for a blockwise fit is ",
          kMaxBlockwiseFeatures);
  require(options.cv.empty(), "cv cannot be used blockwise: its splits need the rows in memory");
  require_valid(options, n_features);
}

Moments moments_of(const LinearData& block, bool fit_intercept, const Execution& execution) {
  const Table x("X", block.x);
  require_blockwise({}, x.cols());
  const Vector weights = checked_weights(block, x, true);
  Workers workers(execution);
  return moments_of(x, Table("y", block.y), WeightedRows(weights), fit_intercept, workers);
}

Moments merge(const Moments& first, const Moments& second) {
  require_valid(first);
  require_valid(second);
  require(first.n_features == second.n_features && first.n_targets == second.n_targets &&
              first.centred == second.centred,
          "moments of different columns or with different fit_intercept cannot be merged");
  require(first.weight + second.weight <= kLargestValue, "sample_weight sums to more than ",
          kLargestValue);
  return pooled(first, second, 1);
}

LooSums merge(const LooSums& first, const LooSums& second) {
  require(first.values.size() == second.values.size(),
          "sums of different searches cannot be merged");
  return {as_std(as_eigen(first.values) + as_eigen(second.values))};
}

BlockwiseSearch::BlockwiseSearch(Moments moments, ElasticNetOptions options,
                                 const Execution& execution)
    : state_(std::make_unique<State>()) {
  require_usable(moments, options.model.fit_intercept);
  require_blockwise(options, moments.n_features);
  require_two_units(static_cast<double>(moments.n_rows), false);
  state_->targets.resize(moments.n_targets);
  state_->moments = std::make_shared<Moments>(std::move(moments));
  state_->options = std::move(options);
  Workers workers(execution);
  for (Index t = 0; t < count(state_->targets); ++t) {
    state_->targets[t].problem = std::make_shared<GramProblem>(state_->moments, t);
    state_->plan(state_->targets[t], workers);
  }
}

BlockwiseSearch::~BlockwiseSearch() = default;

bool BlockwiseSearch::has_chosen() const {
  return std::all_of(state_->targets.begin(), state_->targets.end(),
                     [](const Target& target) { return target.choice.candidate != nullptr; });
}

LooSums BlockwiseSearch::curve_sums(const LinearData& block, const Execution& execution) const {
  const ElasticNetOptions& options = state_->options;
  const Source source = state_->source_of(block);
  Workers workers(execution);
  LooSums sums;
  for (Index t = 0; t < count(state_->targets); ++t) {
    const Dataset data(source, t, source.weights, {}, workers);
    if (t == 0) set_weights(sums, data);
    for (const auto& [candidate, l1] : state_->targets[t].pending) {
      if (l1.empty()) continue;
      LeaveOut leave_out(data, candidate->path, options.model, curve_method(options), options.relax,
                         candidate->caution());
      for (const Losses& losses : leave_out.losses(l1, workers)) append(sums, losses);
    }
    for (const Choice& rival : state_->targets[t].rivals) {
      append(sums, losses_of(data, exact_residuals(data, rival, options, workers)));
    }
  }
  return sums;
}

void BlockwiseSearch::update(const LooSums& all_blocks, const Execution& execution) {
  Workers workers(execution);
  SumsReader reader(all_blocks);
  std::vector<std::vector<Losses>> measured;
  const auto take = [&](std::size_t size) {
    std::generate_n(std::back_inserter(measured.emplace_back()), size,
                    [&] { return reader.take_losses(); });
  };
  for (const Target& target : state_->targets) {
    for (const Pending& pending : target.pending) take(pending.l1.size());
    if (!target.rivals.empty()) take(target.rivals.size());
  }
  reader.require_end();
  auto next = measured.begin();
  for (Target& target : state_->targets) {
    if (!target.rivals.empty()) {
      const std::vector<Losses>& exact = *next++;
      state_->settle(target, ridge_wins(exact[0], exact[1], reader.weights) ? 1 : 0, workers);
    }
    if (target.pending.empty()) continue;
    for (const auto& [candidate, l1] : target.pending) {
      candidate->record(l1, *next++, reader.weights);
      candidate->finish();
    }
    state_->adopt_pending(target);
    target.pending.clear();
    state_->plan(target, workers);
  }
}

BlockResiduals BlockwiseSearch::leave_out(const LinearData& block,
                                          const Execution& execution) const {
  require(has_chosen(), "leave_out comes after the search has chosen");
  const ElasticNetOptions& options = state_->options;
  const Source source = state_->source_of(block);
  Workers workers(execution);
  const Index rows = source.x.rows(), targets = count(state_->targets);
  BlockResiduals out{std::vector<double>(rows * targets), std::vector<double>(rows * targets), {}};
  for (Index t = 0; t < targets; ++t) {
    const Dataset data(source, t, source.weights, {}, workers);
    const Choice& choice = state_->targets[t].choice;
    const Vector residuals = exact_residuals(data, choice, options, workers);
    const Vector leverage = leverage_of(data, choice, options, workers);
    std::vector<double> histogram(kBins);
    for (Index i = 0; i < rows; ++i) {
      out.loo_residuals[data.units.rows[i] * targets + t] = residuals[i] * data.problem->y_scale();
      out.leverage[data.units.rows[i] * targets + t] = leverage[i];
      histogram[bin_of(residuals[i])] += data.shares[i];
    }
    if (t == 0) set_weights(out.sums, data);
    append(out.sums, losses_of(data, residuals));
    out.sums.values.insert(out.sums.values.end(), histogram.begin(), histogram.end());
  }
  return out;
}

std::vector<ElasticNetFit> BlockwiseSearch::finish(const LooSums& all_blocks) const {
  require(has_chosen(), "finish comes after the search has chosen");
  SumsReader reader(all_blocks);
  std::vector<ElasticNetFit> fits;
  for (const Target& target : state_->targets) {
    ElasticNetFit& fit = fits.emplace_back(target.fit);
    const double unit = target.problem->y_scale();
    report_error(reader.take_losses(), reader.weights, unit, fit);
    const double* histogram = reader.take(kBins);
    for (Index bin = 0; bin < kBins; ++bin) {
      if (histogram[bin] == 0) continue;
      fit.held_out.errors.push_back(top_of(bin) * unit);
      fit.held_out.weights.push_back(histogram[bin]);
    }
  }
  reader.require_end();
  return fits;
}

}  // namespace loofit
