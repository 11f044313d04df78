#include "kernel/joint/stages.hpp"

#include <limits>

#include "kernel/joint/cells.hpp"
#include "kernel/joint/choice.hpp"
#include "loss/squared.hpp"
#include "tuning/kernel_policy.hpp"

namespace loofit::kernel {
namespace {

/// The sum of the stages so far, at every site and for every column, in the precision T.
template <class T>
class RunningFit {
 public:
  RunningFit(const Sites& sites, const StageRules& rules)
      : cells(sites, rules),
        sites_(sites),
        form_(rules.form),
        damping_(static_cast<T>(std::min(rules.damping, 1e30))),
        dims_(length(sites.categorical)),
        width_(2 * sites.columns),
        fitted_(sites.count() * sites.columns),
        masses_(fitted_.size()) {}

  /// Sums the residuals for the next stage. Returns whether the cells changed.
  bool prepare(const Schedule& schedule, Workers& workers) {
    const bool changed = cells.regroup(schedule, reach_, workers);
    if (changed && schedule.has_choice()) trial_checks_ = cells.trial_checks();
    cells.sum(fitted_, sums_, workers);
    return changed;
  }

  /// What narrowing each feature would do for the checks.
  [[nodiscard]] Reductions trial_reductions(const Schedule& schedule, Workers& workers) const {
    std::vector<Axis> axes = open_axes(schedule.scales().data(), sites_.categorical);
    const Index open = length(axes);
    for (Index j = 0; j < dims_; ++j) {
      if (schedule.scales()[j] == 0)
        axes.push_back({j, schedule.narrowed(j), sites_.categorical[j]});
    }
    std::vector<simd::Trial<T>> trials(dims_);
    for (Index a = 0; a < dims_; ++a) {
      const double factor = schedule.narrowed(axes[a].column) / axes[a].scale;
      trials[axes[a].column] = {a, T(a < open), static_cast<T>(factor * factor)};
    }
    if (schedule.narrows_together()) trials.push_back({0, 0, 0});
    Ids at;
    at.reserve(trial_checks_.size());
    for (const Check& check : trial_checks_) at.push_back(check.site);
    Reductions found{length(at), std::vector<double>(trials.size() * at.size())};
    const auto try_tile = [&](auto& tile, Index first, Index lanes) {
      const Check* checks = trial_checks_.data() + first;
      const T* sums = tile.sums(sums_.data() + 2 * checks->column, width_, 0, trials);
      for (Index lane = 0; lane < lanes; ++lane) {
        const double before = error(checks[lane]);
        for (Index j = 0; j < length(trials); ++j) {
          found.values[j * found.checks + first + lane] = SquaredError::reduction(
              before, estimate(sums + 2 * j * kLanes, lane), checks[lane].weight);
        }
      }
    };
    Smoother<T>(form_, axes, open, cells.centres())
        .for_tiles(workers, sites_.points(), at, {}, 12 * dims_, try_tile);
    return found;
  }

  void add_stage(const std::vector<double>& scales, Workers& workers) {
    const std::vector<Axis> axes = open_axes(scales.data(), sites_.categorical);
    std::vector<double> reaches(block_count(sites_.count(), kLanes));
    const auto add_tile = [&](auto& tile, Index first, Index lanes) {
      const T* sums = tile.sums(sums_.data(), width_, width_);
      reaches[first / kLanes] = static_cast<double>(tile.reach());
      for (Index lane = 0; lane < lanes; ++lane) {
        const Index at = cells.order()[first + lane] * sites_.columns;
        for (Index k = 0; k < sites_.columns; ++k) {
          fitted_[at + k] += estimate(sums + 2 * k * kLanes, lane);
          masses_[at + k] = sums[2 * k * kLanes + lane];
        }
      }
    };
    Smoother<T>(form_, axes, length(axes), cells.centres())
        .for_tiles(workers, sites_.points(), cells.order(), {}, 2 * dims_ + width_ + 8, add_tile);
    reach_ =
        std::accumulate(reaches.begin(), reaches.end(), 0.0) / static_cast<double>(reaches.size());
  }

  [[nodiscard]] double loss(Workers& workers) const {
    constexpr Index kBlock = 8192;
    std::vector<double> parts(block_count(length(sites_.checks), kBlock));
    for_blocks(workers, length(sites_.checks), kBlock, 20, [&](Index begin, Index end) {
      double sum = 0;
      for (Index c = begin; c < end; ++c)
        sum += SquaredError::of(error(sites_.checks[c]), sites_.checks[c].weight);
      parts[begin / kBlock] = sum;
    });
    return std::accumulate(parts.begin(), parts.end(), sites_.scatter) / sites_.check_weight;
  }

  [[nodiscard]] double error(const Check& check) const {
    return check.residual - fitted_[place(check)];
  }
  [[nodiscard]] const std::vector<double>& fitted() const { return fitted_; }
  /// The last stage's sum of weights.
  [[nodiscard]] double mass(const Check& check) const { return masses_[place(check)]; }
  /// Of a cell, in the column for all rows.
  [[nodiscard]] double weight_of(Index cell) const { return sums_[(cell + 1) * width_ - 2]; }
  [[nodiscard]] double residual_of(Index cell) const { return sums_[(cell + 1) * width_ - 1]; }

  Cells cells;

 private:
  [[nodiscard]] Index place(const Check& check) const {
    return check.site * sites_.columns + check.column;
  }

  /// The estimate from a row of weights and, after it, a row of weighted residuals.
  [[nodiscard]] T estimate(const T* sums, Index lane) const {
    const T total = sums[lane] + damping_;
    return sums[kLanes + lane] / std::max(total, std::numeric_limits<T>::min());
  }

  const Sites& sites_;
  KernelForm form_;
  T damping_;
  Index dims_;
  Index width_;
  std::vector<double> fitted_;  // Sites x columns.
  std::vector<T> masses_;
  std::vector<T> sums_;  // Cells x columns x (weight, weighted residual).
  double reach_ = 0;
  std::vector<Check> trial_checks_;
};

/// Writes stages down, and can go back to the last one that was marked.
class Recorder {
 public:
  Recorder(const Sites& sites, const StageRules& rules, const Plan& plan) : sites_(sites) {
    JointComponent& joint = result_.component;
    joint.kernel = rules.form.kernel;
    joint.gaussian = rules.form.gaussian;
    joint.damping = rules.damping;
    joint.features = plan.features;
    result_.held_out.rows = sites.probe_rows;
    for (const Check& probe : sites.probes) result_.held_out.folds.push_back(probe.column);
  }

  template <class Fit>
  void add_centres(const Fit& fit) {
    JointComponent& joint = result_.component;
    const Points centres = fit.cells.centres();
    first_centre_ = length(joint.weights);
    joint.centres.insert(joint.centres.end(), centres[0], centres[centres.count]);
    for (Index c = 0; c < centres.count; ++c) joint.weights.push_back(fit.weight_of(c));
  }

  template <class Fit>
  void add_stage(const Fit& fit, const std::vector<double>& scales, double loss) {
    JointComponent& joint = result_.component;
    joint.scales.insert(joint.scales.end(), scales.begin(), scales.end());
    joint.stage_spans.insert(joint.stage_spans.end(), {first_centre_, fit.cells.size()});
    for (Index c = 0; c < fit.cells.size(); ++c) joint.values.push_back(fit.residual_of(c));
    result_.losses.push_back(loss);
    result_.probe_sums.emplace_back(
        Eigen::VectorXf::NullaryExpr(length(sites_.probes), [&](Index p) {
          return static_cast<float>(sites_.probes[p].residual - fit.error(sites_.probes[p]));
        }));
  }

  template <class Fit>
  void mark(const Fit& fit) {
    stages_ = length(result_.losses);
    centres_ = length(result_.component.weights);
    values_ = length(result_.component.values);
    fitted_ = fit.fitted();
    HeldOut& held_out = result_.held_out;
    held_out.errors.clear();
    held_out.masses.clear();
    double own = 0, merged = 0, weight = 0;
    for (Index p = 0; p < length(sites_.probes); ++p) {
      Check probe = sites_.probes[p];
      held_out.errors.push_back(fit.error(probe) + sites_.probe_excess[p]);
      held_out.masses.push_back(fit.mass(probe));
      own += SquaredError::of(fit.error(probe), probe.weight);
      probe.site = sites_.probe_homes[p];
      merged += SquaredError::of(fit.error(probe), probe.weight);
      weight += probe.weight;
    }
    // Checks treat merged rows as if they stood at their site, which the model itself does not.
    // Where that accounts for most of the loss, the probes alone measure it better.
    const double last = result_.losses.back(), merging = (merged - own) / weight;
    excess_ = merging == 0 || 2 * merging < last ? merging : last - own / weight;
  }

  Stages up_to_mark() && {
    JointComponent& joint = result_.component;
    joint.scales.resize(stages_ * joint.features.size());
    joint.stage_spans.resize(2 * stages_);
    joint.centres.resize(centres_ * joint.features.size());
    joint.weights.resize(centres_);
    joint.values.resize(values_);
    result_.losses.resize(stages_);
    result_.probe_sums.resize(stages_);
    result_.row_sums = Eigen::MatrixXf::NullaryExpr(
        length(sites_.site_of_row), sites_.columns, [&](Index row, Index column) {
          const Index site = sites_.site_of_row[row];
          return site < 0 ? 0 : static_cast<float>(fitted_[site * sites_.columns + column]);
        });
    for (double& loss : result_.losses) loss += sites_.beyond_reach / sites_.check_weight - excess_;
    return std::move(result_);
  }

 private:
  const Sites& sites_;
  Stages result_;
  std::vector<double> fitted_;
  Index first_centre_ = 0;
  Index stages_ = 0, centres_ = 0, values_ = 0;  // At the mark.
  double excess_ = 0;
};

template <class T>
void narrow(Schedule& schedule, const Ids& candidates, const RunningFit<T>& fit,
            const StageRules& rules, Workers& workers) {
  const std::vector<double>& scales = schedule.scales();
  if (rules.together) {
    const bool forced = !schedule.has_choice() || scales[0] == 0;
    std::vector<double> shares(scales.size(), 1);
    if (!forced) shares = shares_of_step(fit.trial_reductions(schedule, workers), length(scales));
    if (candidates.size() == 1) shares[candidates[0]] = 1;
    return schedule.narrow(shares);
  }
  if (candidates.size() == 1) return schedule.narrow(candidates[0]);
  schedule.narrow(choose_feature(fit.trial_reductions(schedule, workers), candidates, scales,
                                 rules.from_range ? 0 : kKernelPolicy.doubtful_errors));
}

template <class T>
Stages build(const Sites& sites, const StageRules& rules, const Plan& plan, Workers& workers) {
  Schedule schedule(rules, sites.categorical, plan.least_scales, kLargestScale<T>);
  RunningFit<T> fit(sites, rules);
  Recorder recorder(sites, rules, plan);
  for (bool first = true; !schedule.is_over(); first = false) {
    const Ids candidates = schedule.candidates();
    if (!first && candidates.empty()) break;
    if (fit.prepare(schedule, workers)) recorder.add_centres(fit);
    if (!first) narrow(schedule, candidates, fit, rules, workers);
    fit.add_stage(schedule.scales(), workers);
    const double loss = fit.loss(workers);
    recorder.add_stage(fit, schedule.scales(), loss);
    if (schedule.tell(loss)) recorder.mark(fit);
    workers.advance();
  }
  return std::move(recorder).up_to_mark();
}

}  // namespace

Stages build_stages(const Sites& sites, const StageRules& rules, const Plan& plan,
                    Workers& workers) {
  // Without damping, the faintest weights decide an estimate far from the rows.
  const bool needs_double =
      rules.exact || rules.damping == 0 ||
      *std::max_element(plan.least_scales.begin(), plan.least_scales.end()) > kFineScale;
  return (needs_double ? build<double> : build<float>)(sites, rules, plan, workers);
}

}  // namespace loofit::kernel
