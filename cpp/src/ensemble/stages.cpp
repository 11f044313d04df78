#include "ensemble/stages.hpp"

#include <cmath>
#include <limits>
#include <memory>

#include "ensemble/choice.hpp"
#include "ensemble/partition.hpp"

namespace loofit::ensemble {
namespace {

/// The most that the variance within a cell may be, in squared Gaussian bandwidths.
constexpr double kCellSpread = 0.2;
/// A small table gains from finer cells, which are cheap up to this many pairs of cell and site.
constexpr double kFineSpread = 0.02;
constexpr Index kFewPairs = 250'000;
/// Cells are drawn anew once a bandwidth has shrunk by this factor.
constexpr double kRegroupFactor = 1.4;
/// Cells stop multiplying when a query meets about this many, which keeps a stage linear in time.
constexpr double kMostInReach = 2048;
constexpr Index kMostTrialChecks = 4096;
/// Single precision resolves a hundredth of a bandwidth at this scale.
constexpr double kLargestScale = 1e5;
/// A fall in the loss by a smaller share is not progress to an automatic patience.
constexpr double kLeastProgress = 1e-4;
/// An automatic patience, as the logarithm of the narrowing to try, unless the loss rises this
/// much.
constexpr double kPatience = 0.6;
constexpr double kPatiencePerFeature = 0.15;
constexpr double kClearlyWorse = 1.05;
/// Candidates within this many standard errors of the best count as equally good.
constexpr double kDoubtfulErrors = 2;
/// With more features than this, each opens at a wider bandwidth.
constexpr double kRoomyFeatures = 6;

template <class T>
class Builder {
 public:
  Builder(const Sites& sites, const StageRules& rules, const std::vector<double>& least_scales,
          Workers& workers)
      : sites_(sites),
        rules_(rules),
        least_scales_(least_scales),
        workers_(workers),
        dims_(length(sites.categorical)),
        width_(2 * sites.columns),
        scales_(dims_),
        fitted_(sites.count() * sites.columns),
        masses_(fitted_.size()) {
    for (Index j = 0; j < dims_ && rules.from_range; ++j) scales_[j] = narrowed(j);
  }

  Stages run() {
    double best = std::numeric_limits<double>::infinity();
    double milestone = best;
    Index kept = 0;
    Index stale = 0;
    // Where structure is known to be, a rising loss is no reason to give up early.
    const bool hasty =
        !rules_.patience && *std::max_element(least_scales_.begin(), least_scales_.end()) == 0;
    for (Index stage = 0; stage < rules_.max_stages; ++stage) {
      regroup();
      sum_cells();
      if (stage > 0) {
        const Index feature = choose();
        if (feature < 0) break;
        scales_[feature] = narrowed(feature);
      }
      add_stage();
      const double loss = result_.losses.back();
      if (loss < best) {
        best = loss;
        kept = stage + 1;
        record_probes();
      }
      const bool progress = loss < milestone * (1 - (rules_.patience ? 0 : kLeastProgress));
      if (progress) milestone = loss;
      stalled_ = !progress;
      stale = progress || most_behind() >= 0 ? 0 : stale + 1;
      const bool hopeless = hasty && stale > 2 && loss > kClearlyWorse * best;
      if (loss == 0 || stale > patience() || hopeless) break;
      workers_.advance();
    }
    cut_back(kept);
    return std::move(result_);
  }

 private:
  [[nodiscard]] double narrowed(Index j) const {
    if (scales_[j] == 0) return rules_.first_scale(sites_.categorical[j], dims_);
    return std::min(scales_[j] / rules_.shrink, kLargestScale);
  }

  [[nodiscard]] Index patience() const {
    if (rules_.patience) return *rules_.patience;
    const double narrowing = kPatience + kPatiencePerFeature * static_cast<double>(dims_);
    return static_cast<Index>(std::min(narrowing / -std::log(rules_.shrink), 1e6)) + 1;
  }

  /// The feature that is farthest from its least scale, or -1 if all have reached theirs.
  [[nodiscard]] Index most_behind() const {
    Index feature = -1;
    double least = 1;
    for (Index j = 0; j < dims_ && !rules_.patience; ++j) {
      const double reached = scales_[j] * rules_.form.width();
      if (reached < least * least_scales_[j] && scales_[j] < kLargestScale) {
        least = reached / least_scales_[j];
        feature = j;
      }
    }
    return feature;
  }

  /// Keeps the cells small beside the bandwidths of every candidate for the next stage.
  void regroup() {
    std::vector<double> metric(dims_);
    bool outgrown = !cells_;
    for (Index j = 0; j < dims_; ++j) {
      metric[j] = narrowed(j) * rules_.form.width();
      outgrown = outgrown || (!rules_.exact && metric[j] > kRegroupFactor * metric_[j]);
    }
    if (!outgrown) return;
    metric_ = metric;
    const double share_in_reach =
        cells_ ? std::max(reach_, 1.0) / static_cast<double>(cells_->size()) : 1;
    cells_ =
        std::make_unique<Partition>(sites_.points(), sites_.masses, sites_.categorical, workers_);
    if (rules_.exact) {
      cells_->refine(metric, 0, sites_.count());
    } else {
      cells_->refine(metric, kFineSpread, kFewPairs / sites_.count());
      cells_->refine(metric, kCellSpread, static_cast<Index>(kMostInReach / share_in_reach));
    }
    first_centre_ = -1;
    if (dims_ > 1) order_trial_checks();
  }

  /// Lists a sample of the checks by column, and within a column in the order of the cells.
  void order_trial_checks() {
    std::vector<Index> position(sites_.count());
    for (Index i = 0; i < sites_.count(); ++i) position[cells_->order()[i]] = i;
    const Index all = length(sites_.checks);
    std::vector<std::pair<Index, Index>> keyed;
    for (const Index c : sample_indices(all, rules_.exact ? all : kMostTrialChecks)) {
      const Check& check = sites_.checks[c];
      keyed.emplace_back(check.column * sites_.count() + position[check.site], c);
    }
    std::sort(keyed.begin(), keyed.end());
    trial_checks_.clear();
    trial_sites_.clear();
    for (Index k = 0; k < length(keyed); ++k) {
      Check check = sites_.checks[keyed[k].second];
      const bool last =
          k + 1 == length(keyed) || sites_.checks[keyed[k + 1].second].column != check.column;
      // A tile serves one column, so the last of each is filled with checks of no weight.
      do {
        trial_checks_.push_back(check);
        trial_sites_.push_back(check.site);
        check.weight = 0;
      } while (last && length(trial_checks_) % kLanes != 0);
    }
  }

  void sum_cells() {
    sums_.resize(cells_->size() * width_);
    const Index cells = cells_->size();
    const auto flops = static_cast<double>(16 * width_ * block_count(sites_.count(), cells));
    for_blocks(workers_, cells, block_count(cells, 16), flops, [&](Index begin, Index end) {
      std::vector<double> sums(width_);
      for (Index c = begin; c < end; ++c) {
        std::fill(sums.begin(), sums.end(), 0.0);
        for (const Index site : cells_->members(c)) {
          const double* totals = sites_.totals.data() + site * width_;
          const double* fitted = fitted_.data() + site * sites_.columns;
          for (Index k = 0; k < sites_.columns; ++k) {
            sums[2 * k] += totals[2 * k];
            sums[2 * k + 1] += totals[2 * k + 1] - totals[2 * k] * fitted[k];
          }
        }
        for (Index k = 0; k < width_; ++k) sums_[c * width_ + k] = static_cast<T>(sums[k]);
      }
    });
  }

  [[nodiscard]] Points centres() const { return {cells_->centres().data(), cells_->size(), dims_}; }

  [[nodiscard]] double error(const Check& check) const {
    return check.residual - fitted_[check.site * sites_.columns + check.column];
  }

  /// The estimate from a row of weights and, after it, a row of weighted residuals.
  [[nodiscard]] T estimate(const T* sums, Index lane) const {
    const T total = sums[lane] + damping_;
    return sums[kLanes + lane] / std::max(total, std::numeric_limits<T>::min());
  }

  Gains trial_gains() {
    std::vector<Axis> axes = open_axes(scales_.data(), sites_.categorical);
    const Index open = length(axes);
    for (Index j = 0; j < dims_; ++j) {
      if (scales_[j] == 0) axes.push_back({j, narrowed(j), sites_.categorical[j]});
    }
    std::vector<simd::Trial<T>> trials(dims_);
    for (Index a = 0; a < dims_; ++a) {
      const double factor = narrowed(axes[a].column) / axes[a].scale;
      trials[axes[a].column] = {a, T(a < open), static_cast<T>(factor * factor)};
    }
    const Smoother<T> smoother(rules_.form, axes, open, centres());
    Gains gains{length(trial_checks_), std::vector<double>(dims_ * trial_checks_.size())};
    const auto try_tile = [&](auto& tile, Index first, Index lanes) {
      const Check* checks = trial_checks_.data() + first;
      const T* sums = tile.sums(sums_.data() + 2 * checks->column, width_, 0, trials);
      for (Index lane = 0; lane < lanes; ++lane) {
        const double before = error(checks[lane]);
        for (Index j = 0; j < dims_; ++j) {
          const double step = estimate(sums + 2 * j * kLanes, lane);
          gains.values[j * gains.checks + first + lane] =
              checks[lane].weight * step * (2 * before - step);
        }
      }
    };
    smoother.for_tiles(workers_, sites_.points(), trial_sites_, {}, 12 * dims_, try_tile);
    return gains;
  }

  /// The feature to narrow next, or -1 if none can be.
  Index choose() {
    std::vector<Index> candidates;
    for (Index j = 0; j < dims_; ++j) {
      if (scales_[j] < kLargestScale) candidates.push_back(j);
    }
    if (candidates.size() < 2) return candidates.empty() ? -1 : candidates.front();
    if (const Index behind = most_behind(); behind >= 0 && stalled_) return behind;
    return choose_feature(trial_gains(), candidates, scales_,
                          rules_.from_range ? 0 : kDoubtfulErrors);
  }

  void add_stage() {
    const std::vector<Axis> axes = open_axes(scales_.data(), sites_.categorical);
    const Smoother<T> smoother(rules_.form, axes, length(axes), centres());
    const std::vector<Index>& order = cells_->order();
    std::vector<double> reaches(block_count(sites_.count(), kLanes));
    smoother.for_tiles(workers_, sites_.points(), order, {}, 2 * dims_ + width_ + 8,
                       [&](auto& tile, Index first, Index lanes) {
                         const T* sums = tile.sums(sums_.data(), width_, width_);
                         reaches[first / kLanes] = static_cast<double>(tile.reach());
                         for (Index lane = 0; lane < lanes; ++lane) {
                           const Index at = order[first + lane] * sites_.columns;
                           for (Index k = 0; k < sites_.columns; ++k) {
                             fitted_[at + k] += estimate(sums + 2 * k * kLanes, lane);
                             masses_[at + k] = sums[2 * k * kLanes + lane];
                           }
                         }
                       });
    reach_ =
        std::accumulate(reaches.begin(), reaches.end(), 0.0) / static_cast<double>(reaches.size());
    result_.losses.push_back(loss());
    record_stage();
  }

  [[nodiscard]] double loss() const {
    constexpr Index kBlock = 8192;
    std::vector<double> parts(block_count(length(sites_.checks), kBlock));
    for_blocks(workers_, length(sites_.checks), kBlock, 20, [&](Index begin, Index end) {
      double squares = 0;
      for (Index c = begin; c < end; ++c) {
        const Check& check = sites_.checks[c];
        squares += check.weight * error(check) * error(check);
      }
      parts[begin / kBlock] = squares;
    });
    return std::accumulate(parts.begin(), parts.end(), sites_.scatter) / sites_.check_weight;
  }

  void record_stage() {
    KernelModel& model = result_.model;
    const Index cells = cells_->size();
    if (first_centre_ < 0) {
      first_centre_ = length(model.weights);
      model.centres.insert(model.centres.end(), cells_->centres().begin(), cells_->centres().end());
      for (Index c = 1; c <= cells; ++c) model.weights.push_back(sums_[c * width_ - 2]);
    }
    model.scales.insert(model.scales.end(), scales_.begin(), scales_.end());
    model.stage_spans.insert(model.stage_spans.end(), {first_centre_, cells});
    for (Index c = 1; c <= cells; ++c) model.values.push_back(sums_[c * width_ - 1]);
  }

  void record_probes() {
    const Index count = length(sites_.probes);
    HeldOut& held_out = result_.held_out;
    held_out.errors.resize(count);
    held_out.masses.resize(count);
    double excess = 0;
    double weight = 0;
    for (Index p = 0; p < count; ++p) {
      Check probe = sites_.probes[p];
      const double own = held_out.errors[p] = error(probe);
      held_out.masses[p] = masses_[probe.site * sites_.columns + probe.column];
      probe.site = sites_.probe_homes[p];
      excess += probe.weight * (error(probe) * error(probe) - own * own);
      weight += probe.weight;
    }
    merging_loss_ = excess / weight;
  }

  void cut_back(Index stages) {
    KernelModel& model = result_.model;
    model.scales.resize(stages * dims_);
    model.stage_spans.resize(2 * stages);
    const Index centres = model.stage_spans[2 * stages - 2] + model.stage_spans.back();
    model.centres.resize(centres * dims_);
    model.weights.resize(centres);
    Index values = 0;
    for (Index s = 0; s < stages; ++s) values += model.stage_spans[2 * s + 1];
    model.values.resize(values);
    result_.held_out.rows = sites_.probe_rows;
    result_.losses.resize(stages);
    if (merging_loss_ == 0) return;
    // Checks treat merged rows as if they stood at their site, which the model itself does not.
    // Where that accounts for most of the loss, the probes alone measure it better.
    double squares = 0;
    double weight = 0;
    for (Index p = 0; p < length(sites_.probes); ++p) {
      squares += sites_.probes[p].weight * std::pow(result_.held_out.errors[p], 2);
      weight += sites_.probes[p].weight;
    }
    const double last = result_.losses.back();
    const double excess = 2 * merging_loss_ < last ? merging_loss_ : last - squares / weight;
    for (double& loss : result_.losses) loss -= excess;
  }

  const Sites& sites_;
  const StageRules& rules_;
  const std::vector<double>& least_scales_;
  Workers& workers_;
  Index dims_;
  Index width_;
  T damping_ = static_cast<T>(std::min(rules_.damping, 1e30));

  bool stalled_ = false;  // The last stage made no progress.
  std::vector<double> scales_;
  std::vector<double> fitted_;  // Sites x columns: the sum of the stages so far.
  std::vector<T> masses_;       // Sites x columns: the last stage's sum of weights.

  std::unique_ptr<Partition> cells_;
  std::vector<double> metric_;
  double reach_ = 0;         // The mean number of cells that a site met in the last stage.
  Index first_centre_ = -1;  // Where the model holds these cells, once it does.
  std::vector<T> sums_;      // Cells x columns x (weight, weighted residual).
  std::vector<Check> trial_checks_;
  std::vector<Index> trial_sites_;

  Stages result_;
  double merging_loss_ = 0;
};

}  // namespace

double StageRules::first_scale(bool categorical, Index features) const {
  double scale = form.kernel == Kernel::gaussian ? std::sqrt(5.0) : 1;
  if (categorical) scale = 1 / form.width();
  if (from_range) return scale;
  // Squared distances add up, and a kernel on all the features must still reach some rows.
  return scale * std::min(1.0, std::sqrt(kRoomyFeatures / static_cast<double>(features)));
}

Stages build_stages(const Sites& sites, const StageRules& rules,
                    const std::vector<double>& least_scales, Workers& workers) {
  // Without damping, the faintest weights decide an estimate far from the rows.
  if (rules.exact || rules.damping == 0)
    return Builder<double>(sites, rules, least_scales, workers).run();
  return Builder<float>(sites, rules, least_scales, workers).run();
}

}  // namespace loofit::ensemble
