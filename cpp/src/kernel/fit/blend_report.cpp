// What a Blend says of its stages, which go side by side.

#include "kernel/fit/blend.hpp"
#include "kernel/model/components.hpp"
#include "kernel/model/importance.hpp"

namespace loofit::kernel {

Index Blend::stages() const {
  Index most = length(terms_.losses);
  for (const Round& round : rounds_) {
    for (const Stages& stages : round.outputs) most = std::max(most, length(stages.losses));
  }
  return most;
}

Matrix Blend::probes_at(Index stage) const {
  const Index own = stage_reached(stage, stages(), length(terms_.losses));
  Matrix found = terms_.probes[own];
  for (Index k = 0; k < found.cols(); ++k) {
    for (Index p = 0; p < found.rows(); ++p) {
      const Index test = validation_.probes[p], row = test_rows_[test];
      const Baseline& baseline = validation_.baselines[test_folds_[test]];
      const double base = baseline.predictor_in_reach(rows_, row) + terms_.outputs[k].levels[own];
      if (!terms_.outputs[k].terms.empty()) found(p, k) = base + kept_ * (found(p, k) - base);
      found(p, k) += baseline.beyond_reach(rows_, row);
    }
    for (const auto& [outputs, share] : rounds_) {
      const std::vector<Eigen::VectorXf>& sums = outputs[k].probe_sums;
      found.col(k) += share * sums[stage_reached(stage, stages(), length(sums))].cast<double>();
    }
  }
  return found;
}

std::vector<double> Blend::bandwidths() const {
  const Index columns = rows_.columns();
  std::vector<double> found;
  for (Index stage = 0; stage < stages(); ++stage) {
    const Index own = stage_reached(stage, stages(), length(terms_.losses));
    found.insert(found.end(), &terms_.bandwidths[own * columns],
                 &terms_.bandwidths[own * columns] + columns);
    if (kept_ == 0) std::fill(found.end() - columns, found.end(), kInfinity);
    for (const Round& round : rounds_) {
      for (const Stages& one : round.outputs)
        maps_.narrow(one.component, stage_reached(stage, stages(), length(one.losses)), columns,
                     &found[stage * columns]);
    }
  }
  return found;
}

KernelStages Blend::report(double level, double unit, Workers& workers) const {
  KernelStages found;
  found.n_stages = stages();
  found.shrink = shrink_;
  found.bandwidths = bandwidths();
  const Ids probes = picked(test_rows_, validation_.probes);
  const auto loss = loss_of_(probes);
  const Vector weights = gather(as_eigen(rows_.capped_weights), probes);
  for (Index stage = 0; stage < found.n_stages; ++stage) {
    workers.checkpoint();
    found.validation_loss.push_back(
        LossAt(*loss, probes_at(stage), weights / weights.sum()).deviance * unit * unit);
  }
  Matrix tests = terms_.held_out;
  for (Index i = 0; i < tests.rows(); ++i)
    tests.row(i).array() +=
        validation_.baselines[test_folds_[i]].beyond_reach(rows_, test_rows_[i]);
  found.loo_predictions = validation_.by_given_row(rows_, (level + unit * tests.array()).matrix());
  for (const Round& round : rounds_) found.joint_share = std::max(found.joint_share, round.share);
  Importances importances(rows_, maps_);
  for (Index output = 0; output < length(terms_.outputs); ++output) {
    importances.add(validation_.baselines.back());
    importances.add(terms_.outputs[output], kept_, workers);
    for (const Round& round : rounds_) importances.add(round.outputs[output].component, workers);
    importances.finish_predictor();
  }
  found.feature_importances = importances.shares();
  return found;
}

HeldOut Blend::held_out() const {
  HeldOut found{
      picked(test_rows_, validation_.probes), picked(test_folds_, validation_.probes), {}, {}};
  found.errors = as_std(gather(as_eigen(rows_.y), found.rows) - probes_at(stages() - 1));
  return found;
}

}  // namespace loofit::kernel
