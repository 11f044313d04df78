#include "kernel/joint/search.hpp"

#include "kernel/data/pilot.hpp"
#include "kernel/data/survey.hpp"
#include "tuning/kernel_policy.hpp"

namespace loofit::kernel {
namespace {

/// The published start keeps to exact sums up to this many rows.
constexpr Index kMostPublishedRows = 4096;
/// Beyond this many rows, a pilot search on a sample decides how to merge them.
constexpr Index kMostUnmergedRows = 16384;
constexpr Index kPilotRows = 6144;
constexpr Index kPilotTestRows = 2048;
constexpr Index kRowsPerExtraSite = 64;
constexpr Index kSitesPerLabel = 4;
/// For each feature, as the total that progress is told.
constexpr Index kUsualStages = 25;

/// Adds enough of each fold's test rows.
Ids with_test_rows(Ids chosen, const std::vector<Fold>& folds) {
  for (const Fold& fold : folds) {
    const Index share = block_count(kPilotTestRows, length(folds));
    for (const Index i : sample_indices(length(fold.test), share)) chosen.push_back(fold.test[i]);
  }
  std::sort(chosen.begin(), chosen.end());
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  return chosen;
}

double loss_of(const Ensemble& ensemble) { return ensemble.stages.losses.back(); }

class Search {
 public:
  Search(const Rows& rows, const FeatureMaps& maps, const Validation& validation,
         const KernelEnsembleOptions& options)
      : rows_(rows), maps_(maps), validation_(validation), shrinks_(options.shrink) {
    rules_.from_range = options.start == KernelEnsembleOptions::Start::range;
    rules_.exact = options.exact || (rules_.from_range && rows.training() <= kMostPublishedRows);
    rules_.form.kernel = options.kernel;
    if (options.kernel == Kernel::gaussian && !rules_.exact && options.damping > 0)
      rules_.form.gaussian = GaussianForm::truncated;
    rules_.patience = options.patience;
    rules_.damping = options.damping;
    rules_.max_stages = options.max_stages;

    if (options.kernel == Kernel::uniform && !options.patience) {
      const double least = *std::min_element(shrinks_.begin(), shrinks_.end());
      if (least > kKernelPolicy.shrink_for_uniform)
        shrinks_.push_back(kKernelPolicy.shrink_for_uniform);
    }
  }

  /// With a `given` plan, no other is tried.
  Ensemble run(Workers& workers, const Plan* given = nullptr) {
    rules_.together = given != nullptr;
    const bool merging = !rules_.exact && rows_.count() > kMostUnmergedRows;
    const std::vector<Index> all = id_range(0, rows_.count());
    const std::vector<Index> chosen =
        merging ? with_test_rows(pilot_rows(rows_, maps_, kPilotRows, workers), validation_.folds)
                : all;
    Plan plan = given != nullptr ? *given : first_plan(workers);
    Plan best_plan = plan;
    Ensemble best = build(plan, chosen, workers);
    const auto attempt = [&](const Plan& next_plan) {
      Ensemble next = build(next_plan, chosen, workers);
      if (!(loss_of(next) < kKernelPolicy.clear_gain * loss_of(best))) return false;
      best = std::move(next);
      best_plan = next_plan;
      return true;
    };
    if (const Plan whole = whole_plan();
        given == nullptr && deserves_trial(whole, plan) && attempt(whole))
      plan = whole;
    const int most_searches = given != nullptr || (rules_.from_range && rules_.patience)
                                  ? 1
                                  : kKernelPolicy.most_searches;
    for (int searches = 1, failures = 0;
         searches < most_searches && failures < kKernelPolicy.most_failed_searches; ++searches) {
      const HeldOut& held_out = best.stages.held_out;
      if (!widen(plan, rows_, maps_, held_out.rows, held_out.errors, workers)) break;
      if (!attempt(plan)) ++failures;
    }
    if (!merging) return best;
    const std::vector<double>& scales = best.stages.component.scales;
    std::vector<double> metric(scales.end() - length(best_plan.features), scales.end());
    for (Index j = 0; j < length(metric); ++j) {
      metric[j] = std::max(
          metric[j], rules_.first_scale(rows_.categorical[best_plan.features[j]], length(metric)));
    }
    return build(best_plan, all, workers, metric);
  }

 private:
  [[nodiscard]] Plan whole_plan() const {
    Plan plan;
    for (Index j = 0; j < rows_.features(); ++j) {
      if (rules_.from_range || maps_.varies(j)) plan.features.push_back(j);
    }
    plan.least_scales.resize(plan.features.size());
    return plan;
  }

  [[nodiscard]] bool deserves_trial(const Plan& whole, const Plan& screened) const {
    const Index all = length(whole.features);
    const Index kept = length(screened.features);
    return rows_.training() <= kKernelPolicy.few_rows && kept < all && all <= 2 * kept;
  }

  Plan first_plan(Workers& workers) {
    if (rules_.from_range) return whole_plan();
    Plan plan;
    const std::vector<Index> sample = pilot_rows(rows_, maps_, kMostUnmergedRows, workers);
    std::vector<double> residuals(sample.size());
    for (Index i = 0; i < length(sample); ++i)
      residuals[i] = validation_.baselines.back().residual(rows_, sample[i]);
    widen(plan, rows_, maps_, sample, residuals, workers);
    if (plan.features.empty()) plan.features = {0};

    // What y shows of one feature is often explained by others, so only residuals set least scales.
    plan.least_scales.assign(plan.features.size(), 0);
    return plan;
  }

  Ensemble build(const Plan& plan, const std::vector<Index>& chosen, Workers& workers,
                 const std::vector<double>& metric = {}) {
    Index most_sites = kMostUnmergedRows + rows_.count() / kRowsPerExtraSite;
    for (const Index j : plan.features) most_sites += kSitesPerLabel * maps_.levels(j);
    const Sites sites(rows_, maps_, validation_, chosen, plan.features, workers, metric,
                      most_sites);
    Ensemble best;
    for (const double shrink : shrinks_) {
      if (!rules_.together)
        workers.begin_stage("adding stages", kUsualStages * length(plan.features));
      rules_.shrink = shrink;
      Ensemble next{build_stages(sites, rules_, plan, workers), shrink};
      if (best.shrink == 0 || loss_of(next) < loss_of(best)) best = std::move(next);
    }
    return best;
  }

  const Rows& rows_;
  const FeatureMaps& maps_;
  const Validation& validation_;
  std::vector<double> shrinks_;

  StageRules rules_;
};

}  // namespace

Ensemble search_ensemble(const Rows& rows, const FeatureMaps& maps, const Validation& validation,
                         const KernelEnsembleOptions& options, Workers& workers) {
  return Search(rows, maps, validation, options).run(workers);
}

Ensemble build_ensemble(const Rows& rows, const FeatureMaps& maps, const Validation& validation,
                        const KernelEnsembleOptions& options, const Plan& plan, Workers& workers) {
  return Search(rows, maps, validation, options).run(workers, &plan);
}

}  // namespace loofit::kernel
