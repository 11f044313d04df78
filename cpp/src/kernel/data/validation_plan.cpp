#include "kernel/data/validation_plan.hpp"

#include "resampling/folds.hpp"
#include "simd/term_loops.hpp"
#include "tuning/interval_policy.hpp"

namespace loofit::kernel {
namespace {

std::vector<Fold> folds_for(const Rows& rows, const KernelEnsembleOptions& options,
                            Workers& workers) {
  if (rows.count() > rows.training())
    return {{id_range(0, rows.training()), id_range(rows.training(), rows.count())}};
  if (!options.folds.empty()) return rows.renumbered(options.folds, workers);
  return random_folds(rows.units, options.n_folds, options.seed, workers);
}

/// A merged fold tests what any of its parts tests, and trains on what all of them train on. A part
/// that would take away over a third of those rows is passed over.
std::vector<Fold> at_most(Index count, std::vector<Fold> folds, Workers& workers) {
  if (length(folds) <= count) return folds;
  std::vector<Fold> merged(count);
  std::size_t least = 0;
  for (Index f = 0; f < length(folds); ++f) {
    workers.checkpoint();
    Fold& into = merged[f * count / length(folds)];
    std::sort(folds[f].train.begin(), folds[f].train.end());
    if (into.train.empty()) {
      into = std::move(folds[f]);
      least = (2 * into.train.size() + 2) / 3;
      continue;
    }
    Ids common;
    std::set_intersection(into.train.begin(), into.train.end(), folds[f].train.begin(),
                          folds[f].train.end(), std::back_inserter(common));
    if (common.size() < least) continue;
    into.train = std::move(common);
    into.test.insert(into.test.end(), folds[f].test.begin(), folds[f].test.end());
  }
  return merged;
}

}  // namespace

Validation::Validation(const Rows& rows, const KernelEnsembleOptions& options, Workers& workers)
    : folds(folds_for(rows, options, workers)) {
  if (options.terms != KernelEnsembleOptions::Terms::joint)
    folds = at_most(simd::kTermLanes - 1, std::move(folds), workers);
  const auto add_baseline = [&](const Ids& train) {
    workers.checkpoint();
    const bool linear = options.base == KernelEnsembleOptions::Base::linear;
    baselines.push_back(linear ? Baseline::line_through(rows, train, workers)
                               : Baseline::mean_of(rows, train));
  };
  for (const Fold& fold : folds) add_baseline(fold.train);
  add_baseline(id_range(0, rows.training()));
  probes = sample_indices(length(test_rows()), kIntervalPolicy.most_rows);
}

Ids Validation::test_rows() const {
  Ids all;
  for (const Fold& fold : folds) all.insert(all.end(), fold.test.begin(), fold.test.end());
  return all;
}

Matrix Validation::at_probes(const Matrix& by_test) const {
  return Matrix::NullaryExpr(length(probes), by_test.cols(),
                             [&](Index i, Index k) { return by_test(probes[i], k); });
}

std::vector<double> Validation::by_given_row(const Rows& rows, const Matrix& by_test) const {
  return rows.means_by_given_row(test_rows(), by_test);
}

}  // namespace loofit::kernel
