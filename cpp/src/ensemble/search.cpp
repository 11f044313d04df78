#include "ensemble/search.hpp"

#include "ensemble/survey.hpp"

namespace loofit::ensemble {
namespace {

/// The published start keeps to exact sums up to this many rows.
constexpr Index kMostPublishedRows = 4096;
/// Beyond this many rows, a pilot search on a sample decides how to merge them.
constexpr Index kMostUnmergedRows = 16384;
constexpr Index kPilotRows = 6144;
constexpr Index kPilotTestRows = 2048;
constexpr Index kRowsPerExtraSite = 64;
constexpr Index kFewRows = 1000;
constexpr Index kFewFeatures = 24;
/// A larger plan has more chances to fit the noise, so it must win by a margin.
constexpr double kClearGain = 0.99;
constexpr double kLittleExplained = 0.95;
constexpr double kShrinkForUniform = 0.6;
constexpr int kMostSearches = 6;
constexpr int kMostFailedSearches = 2;

/// A sample of the training rows, and enough of each fold's test rows.
std::vector<Index> pilot_rows(const Rows& rows, const std::vector<Fold>& folds) {
  std::vector<Index> chosen = sample_indices(rows.training(), kPilotRows);
  for (const Fold& fold : folds) {
    const Index share = block_count(kPilotTestRows, length(folds));
    for (const Index i : sample_indices(length(fold.test), share)) chosen.push_back(fold.test[i]);
  }
  std::sort(chosen.begin(), chosen.end());
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  return chosen;
}

/// The features that residuals have shown structure in. The others were admitted by chance if they
/// explained so little.
Plan confirmed(const Plan& plan) {
  std::vector<Index> kept;
  for (Index j = 0; j < length(plan.features); ++j) {
    if (plan.least_scales[j] > 0) kept.push_back(j);
  }
  return {picked(plan.features, kept), picked(plan.least_scales, kept)};
}

double loss_of(const Ensemble& ensemble) { return ensemble.stages.losses.back(); }

class Search {
 public:
  Search(const Rows& rows, const FeatureMaps& maps, const Validation& validation,
         const KernelEnsembleOptions& options, Workers& workers)
      : rows_(rows),
        maps_(maps),
        validation_(validation),
        shrinks_(options.shrink),
        workers_(workers) {
    rules_.from_range = options.start == KernelEnsembleOptions::Start::range;
    rules_.exact = options.exact || (rules_.from_range && rows.training() <= kMostPublishedRows);
    rules_.form.kernel = options.kernel;
    rules_.form.truncated =
        options.kernel == Kernel::gaussian && !rules_.exact && options.damping > 0;
    rules_.patience = options.patience;
    rules_.damping = options.damping;
    rules_.max_stages = options.max_stages;
    // A kernel with a sharp edge reverses some waves, which many similar stages then amplify.
    if (options.kernel == Kernel::uniform && !options.patience) {
      const double least = *std::min_element(shrinks_.begin(), shrinks_.end());
      if (least > kShrinkForUniform) shrinks_.push_back(kShrinkForUniform);
    }
  }

  Ensemble run() {
    const bool merging = !rules_.exact && rows_.count() > kMostUnmergedRows;
    const std::vector<Index> all = first_indices(rows_.count());
    const std::vector<Index> chosen = merging ? pilot_rows(rows_, validation_.folds) : all;
    Plan plan = first_plan();
    Plan best_plan = plan;
    Ensemble best = build(plan, chosen);
    const auto attempt = [&](const Plan& next_plan) {
      Ensemble next = build(next_plan, chosen);
      if (!(loss_of(next) < kClearGain * loss_of(best))) return false;
      best = std::move(next);
      best_plan = next_plan;
      return true;
    };
    if (const Plan whole = whole_plan(); deserves_trial(whole, plan) && attempt(whole))
      plan = whole;
    const int most_searches = rules_.from_range && rules_.patience ? 1 : kMostSearches;
    for (int searches = 1, failures = 0; searches < most_searches && failures < kMostFailedSearches;
         ++searches) {
      const HeldOut& held_out = best.stages.held_out;
      if (!widen(plan, rows_, maps_, held_out.rows, held_out.errors, workers_)) break;
      if (loss_of(best) > kLittleExplained * best.stages.losses.front() && !rules_.from_range) {
        plan = confirmed(plan);
      }
      if (!attempt(plan)) ++failures;
    }
    if (!merging) return best;
    const std::vector<double>& scales = best.stages.model.scales;
    std::vector<double> metric(scales.end() - length(best_plan.features), scales.end());
    for (Index j = 0; j < length(metric); ++j) {
      metric[j] = std::max(
          metric[j], rules_.first_scale(rows_.categorical[best_plan.features[j]], length(metric)));
    }
    return build(best_plan, all, metric);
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

  /// Tests on few rows miss weak features. Where many others matter, those probably do too.
  [[nodiscard]] bool deserves_trial(const Plan& whole, const Plan& screened) const {
    const Index all = length(whole.features);
    const Index kept = length(screened.features);
    return rows_.training() <= kFewRows && kept < all && all <= std::min(2 * kept, kFewFeatures);
  }

  Plan first_plan() {
    if (rules_.from_range) return whole_plan();
    Plan plan;
    const std::vector<Index> sample = sample_indices(rows_.training(), kMostUnmergedRows);
    std::vector<double> residuals(sample.size());
    for (Index i = 0; i < length(sample); ++i)
      residuals[i] = validation_.baselines.back().residual(rows_, sample[i]);
    widen(plan, rows_, maps_, sample, residuals, workers_);
    if (plan.features.empty()) plan.features = {0};

    // What y shows of one feature is often explained by others, so only residuals set least scales.
    plan.least_scales.assign(plan.features.size(), 0);
    return plan;
  }

  Ensemble build(const Plan& plan, const std::vector<Index>& chosen,
                 const std::vector<double>& metric = {}) {
    const Sites sites(rows_, maps_, validation_, chosen, plan.features, workers_, metric,
                      kMostUnmergedRows + rows_.count() / kRowsPerExtraSite);
    Ensemble best;
    for (const double shrink : shrinks_) {
      workers_.begin_stage("adding stages");
      rules_.shrink = shrink;
      Ensemble next{build_stages(sites, rules_, plan.least_scales, workers_), shrink};
      if (best.shrink == 0 || loss_of(next) < loss_of(best)) best = std::move(next);
    }
    KernelModel& model = best.stages.model;
    model.features = plan.features;
    model.kernel = rules_.form.kernel;
    model.truncated = rules_.form.truncated;
    model.damping = rules_.damping;
    return best;
  }

  const Rows& rows_;
  const FeatureMaps& maps_;
  const Validation& validation_;
  std::vector<double> shrinks_;
  Workers& workers_;
  StageRules rules_;
};

}  // namespace

Ensemble search_ensemble(const Rows& rows, const FeatureMaps& maps, const Validation& validation,
                         const KernelEnsembleOptions& options, Workers& workers) {
  return Search(rows, maps, validation, options, workers).run();
}

}  // namespace loofit::ensemble
