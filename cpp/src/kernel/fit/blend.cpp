#include "kernel/fit/blend.hpp"

#include "kernel/data/pilot.hpp"
#include "support/validation.hpp"
#include "tuning/kernel_policy.hpp"
#include "tuning/term_policy.hpp"

namespace loofit::kernel {
namespace {

using Terms = KernelEnsembleOptions::Terms;

constexpr Index kSurveyedRows = 4096;

}  // namespace

Blend::Blend(const Rows& rows, const FeatureMaps& maps, const Validation& validation,
             const LossOfRows& loss_of, const KernelEnsembleOptions& options, Workers& workers)
    : rows_(rows),
      maps_(maps),
      validation_(validation),
      loss_of_(loss_of),
      test_rows_(validation.test_rows()),
      shrink_(options.shrink[0]) {
  for (Index fold = 0; fold < length(validation.folds); ++fold)
    test_folds_.resize(test_folds_.size() + validation.folds[fold].test.size(), fold);
  // The first stage of the terms is their level alone.
  KernelEnsembleOptions for_terms = options;
  if (options.terms == Terms::joint) for_terms.max_stages = 1;
  terms_ = fit_terms(rows, validation, loss_of, for_terms, workers);
  if (options.terms == Terms::additive || options.max_stages == 1) return;
  loss_ = loss_of(id_range(0, rows.count()));
  surveyed_ = pilot_rows(rows, maps, kSurveyedRows, workers);
  if (loss_->traits.quadratic)
    refitted_ = has_few_features(workers) ? 1 : kTermPolicy.refitted_share;
  // A round is one Newton step, and the terms leave room for no more.
  const Index rounds = options.terms == Terms::joint ? kTermPolicy.most_rounds : 1;
  while (length(rounds_) < rounds && add_joint_stages(options, workers)) continue;
}

double Blend::term_part(Index column, Index row, Index output) const {
  if (terms_.outputs[output].terms.empty()) return 0;
  return terms_.predictors[column](row, output) - terms_.outputs[output].levels.back() -
         validation_.baselines[column].predictor_in_reach(rows_, row);
}

bool Blend::has_few_features(Workers& workers) const {
  std::vector<double> residuals;
  for (const Index row : surveyed_)
    residuals.push_back(validation_.baselines.back().residual(rows_, row));
  Plan plan;
  widen(plan, rows_, maps_, surveyed_, residuals, workers);
  // Features that a strong one hides show in what the terms have gained from them.
  const double total = static_cast<double>(rows_.training() * length(terms_.predictors));
  const double chance = kTermPolicy.chance_gain * terms_.losses.back() *
                        static_cast<double>(length(terms_.predictors));
  for (Index j = 0; j < rows_.columns(); ++j) {
    const bool is_known = std::count(plan.features.begin(), plan.features.end(), j) > 0;
    if (!is_known && terms_.gains[j] > std::max(chance, kTermPolicy.least_gain_share * total))
      plan.features.push_back(j);
  }
  const auto has_many_labels = [&](Index j) { return maps_.levels(j) > kKernelPolicy.many_labels; };
  return length(plan.features) <= kTermPolicy.few_features &&
         std::none_of(plan.features.begin(), plan.features.end(), has_many_labels);
}

Plan Blend::leading_features() const {
  const Vector scores =
      as_eigen(terms_.gains) + kTermPolicy.pair_preference * as_eigen(terms_.pair_gains);
  Plan plan;
  for (const Index j : largest_first(as_std(scores), kTermPolicy.joint_features)) {
    if (scores[j] > kTermPolicy.least_gain_share * scores.sum()) plan.features.push_back(j);
  }
  plan.least_scales.resize(plan.features.size());
  return plan;
}

// On training rows, the stages see what a part of the terms leaves. On test rows, they are judged
// by what they would do for the whole prediction if they had the aimed share of it.
Validation Blend::targets(Index output, double aimed_share) const {
  Validation found = validation_;
  const Vector ones = Vector::Ones(rows_.count());
  const double largest = loss_->traits.quadratic ? kInfinity : kTermPolicy.largest_residual;
  for (Index column = 0; column < length(found.baselines); ++column) {
    Vector tested = Vector::Zero(rows_.count());
    for (Index i = 0; column < length(found.folds) && i < length(found.folds[column].test); ++i)
      tested[found.folds[column].test[i]] = 1;
    const Matrix refitted = Matrix::NullaryExpr(
        rows_.count(), loss_->traits.outputs,
        [&](Index row, Index k) { return refitted_ * term_part(column, row, k); });
    const Matrix predictors =
        terms_.predictors[column].cast<double>() - (ones - tested).asDiagonal() * refitted;
    const LossAt at(*loss_, predictors, ones, output);
    const Vector curvatures =
        at.curvature.cwiseMax(at.descent.cwiseAbs() / largest).cwiseMax(1e-12);
    const Vector residuals = at.descent.cwiseQuotient(curvatures);
    Baseline& baseline = found.baselines[column];
    baseline.curvatures = curvatures.cast<float>();
    baseline.residuals = (tested.array() > 0)
                             .select(residuals / aimed_share + refitted.col(output), residuals)
                             .cast<float>();
  }
  return found;
}

Ensemble Blend::joint_stages(Index output, const KernelEnsembleOptions& options,
                             Workers& workers) const {
  if (refitted_ == 1) return search_ensemble(rows_, maps_, validation_, options, workers);
  workers.begin_stage("adding joint stages", kTermPolicy.most_joint_stages);
  const Validation validation =
      targets(output, options.terms == Terms::joint ? 1 : kTermPolicy.usual_share);
  // The survey adds what the terms cannot see: three features at once, or detail within a cell.
  const Baseline& all = validation.baselines.back();
  std::vector<double> residuals;
  for (const Index row : surveyed_) {
    const double refitted = refitted_ * term_part(length(validation.folds), row, output);
    residuals.push_back(all.curvature(row) * (all.residuals[row] - refitted));
  }
  Plan plan = leading_features();
  widen(plan, rows_, maps_, surveyed_, residuals, workers, kTermPolicy.surveyed_features);
  if (plan.features.empty()) plan = {{0}, {0}};
  KernelEnsembleOptions rules = options;
  rules.damping = std::min(options.damping * kTermPolicy.joint_damping, kLargestValue);
  rules.max_stages = std::min(options.max_stages, kTermPolicy.most_joint_stages);
  return build_ensemble(rows_, maps_, validation, rules, plan, workers);
}

bool Blend::add_joint_stages(const KernelEnsembleOptions& options, Workers& workers) {
  const Index outputs = loss_->traits.outputs;
  const bool alone = options.terms == Terms::joint;
  Round round;
  Matrix change(length(test_rows_), outputs);
  for (Index output = 0; output < outputs; ++output) {
    Ensemble found = joint_stages(output, options, workers);
    shrink_ = found.shrink;
    for (Index i = 0; i < change.rows(); ++i) {
      change(i, output) = found.stages.row_sums(test_rows_[i], test_folds_[i]) -
                          refitted_ * term_part(test_folds_[i], test_rows_[i], output);
    }
    // A probe stands where its row does, and a merged row only near it.
    for (Index p = 0; p < length(validation_.probes); ++p) {
      const Index i = validation_.probes[p];
      change(i, output) +=
          found.stages.probe_sums.back()[p] - found.stages.row_sums(test_rows_[i], test_folds_[i]);
    }
    round.outputs.push_back(std::move(found.stages));
  }
  round.share = best_share(validation_.at_probes(change));
  if (round.share < kTermPolicy.least_share) return false;
  if (refitted_ == 1 && round.share > 1 - 2 * kTermPolicy.least_share) round.share = 1;
  terms_.held_out += round.share * change;
  kept_ *= 1 - round.share * refitted_;
  for (Index output = 0; output < outputs; ++output) {
    Stages& stages = round.outputs[output];
    for (double& value : stages.component.values) value *= round.share;
    for (Index column = 0; alone && column < length(terms_.predictors); ++column)
      terms_.predictors[column].col(output) +=
          static_cast<float>(round.share) * stages.row_sums.col(column);
    stages.row_sums = {};
  }
  rounds_.push_back(std::move(round));
  return true;
}

// The held-out loss decides, but few rows could not tell the best share from the usual one.
double Blend::best_share(const Matrix& change) const {
  const Ids rows = picked(test_rows_, validation_.probes);
  const auto loss = loss_of_(rows);
  const Vector weights = gather(as_eigen(rows_.capped_weights), rows);
  const Matrix before = validation_.at_probes(terms_.held_out);
  const auto loss_at = [&](double share) {
    return LossAt(*loss, before + share * change, weights).deviance;
  };
  const double noise =
      loss->traits.quadratic ? loss_at(0) / static_cast<double>(rows.size()) : weights.mean();
  const double firmness = rounds_.empty() ? kTermPolicy.share_firmness * noise : 0;
  double best = 0, least = kInfinity;
  for (int step = 0; step <= 10; ++step) {
    const double share = step / 10.0;
    const double score = loss_at(share) + firmness * std::pow(share - kTermPolicy.usual_share, 2);
    if (score < least) std::tie(best, least) = std::pair(share, score);
  }
  return loss_at(best) < loss_at(0) + kTermPolicy.tolerated_harm * firmness ? best : 0;
}

void Blend::move_into(KernelParts& parts, Index output) {
  TermsComponent& terms = terms_.outputs[output];
  if (kept_ == 0) terms = {terms.levels, {}, {}, terms.weight};
  for (Term& term : terms.terms) {
    for (double& value : term.values) value *= kept_;
    // Each kernel's widths are followed by its steps, which set the bands. Those fall less than the
    // values do, since the stages that take their place see the same noise.
    for (Index at = length(term.axes); at < length(term.kernels); at += length(term.axes) + 1)
      term.kernels[at] *= std::sqrt(kept_);
  }
  parts.components.emplace_back(std::move(terms));
  for (Round& round : rounds_)
    parts.components.emplace_back(std::move(round.outputs[output].component));
}

}  // namespace loofit::kernel
