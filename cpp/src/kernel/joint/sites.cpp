#include "kernel/joint/sites.hpp"

#include "kernel/smoother/partition.hpp"
#include "loss/squared.hpp"
#include "support/validation.hpp"
#include "tuning/interval_policy.hpp"

namespace loofit::kernel {
namespace {

constexpr Index kMostTotals = 50'000'000;
/// A probe's own site has no rows, and should not move the cell that it falls in.
constexpr double kProbeMass = 1e-20;

}  // namespace

Sites::Sites(const Rows& rows, const FeatureMaps& maps, const Validation& validation,
             const std::vector<Index>& chosen, const std::vector<Index>& features, Workers& workers,
             const std::vector<double>& metric, Index limit)
    : columns(length(validation.baselines)),
      categorical(rows.categorical_among(features)),
      coordinates(maps.coordinates(rows, chosen, features, workers)),
      masses(picked(rows.weights, chosen)) {
  site_of_row.assign(rows.count(), -1);
  if (metric.empty()) {
    for (Index i = 0; i < count(); ++i) site_of_row[chosen[i]] = i;
  } else {
    Partition cells(points(), masses, categorical, workers);
    cells.refine(metric, 0, limit, workers);
    std::vector<double> merged(cells.size());
    for_blocks(workers, cells.size(), 256, 1000, [&](Index begin, Index end) {
      for (Index c = begin; c < end; ++c) {
        for (const Index i : cells.members(c)) {
          site_of_row[chosen[i]] = c;
          merged[c] += masses[i];
        }
      }
    });
    coordinates = cells.centres();
    masses = std::move(merged);
  }
  require(count() * columns <= kMostTotals, "cv has ", columns - 1,
          " splits, too many for this many rows: the limit is ", kMostTotals / count() - 1);
  add_probes(rows, validation, kIntervalPolicy.most_rows);
  if (!metric.empty()) {
    const std::vector<double> own = maps.coordinates(rows, probe_rows, features, workers);
    coordinates.insert(coordinates.end(), own.begin(), own.end());
    for (Check& probe : probes) {
      probe.site = count();
      masses.push_back(kProbeMass);
    }
  }
  add_columns(rows, validation, workers);
}

void Sites::add_columns(const Rows& rows, const Validation& validation, Workers& workers) {
  totals.resize(count() * columns * 2);
  std::vector<std::vector<Check>> tested(columns);
  std::vector<double> scatters(columns), beyond(columns);
  const std::vector<Index> everything = id_range(0, rows.training());
  const double flops = 30.0 * static_cast<double>(rows.count() * columns);
  workers.parallel_for(columns, flops, [&](Index column) {
    std::vector<double> weights;
    std::vector<double> sums;
    // Returns the weighted sum of squares.
    const auto add_up = [&](const Ids& members, const std::vector<double>& row_weights) {
      weights.assign(count(), 0);
      sums.assign(count(), 0);
      double squares = 0;
      for (Index i = 0; i < length(members); ++i) {
        if (i % 65536 == 0) workers.checkpoint();
        const Index row = members[i];
        const Index site = site_of_row[row];
        if (site < 0) continue;
        const double whole = validation.baselines[column].residual(rows, row);
        const double residual = whole + validation.baselines[column].beyond_reach(rows, row),
                     weight = row_weights[row] * validation.baselines[column].curvature(row);
        weights[site] += weight;
        sums[site] += weight * residual;
        squares += SquaredError::of(residual, weight);
        beyond[column] += SquaredError::of(whole, weight) - SquaredError::of(residual, weight);
      }
      return squares;
    };
    const bool is_fold = column < length(validation.folds);
    add_up(is_fold ? validation.folds[column].train : everything, rows.weights);
    beyond[column] = 0;
    for (Index site = 0; site < count(); ++site) {
      totals[2 * (site * columns + column)] = weights[site];
      totals[2 * (site * columns + column) + 1] = sums[site];
    }
    if (!is_fold) return;
    double squares = add_up(validation.folds[column].test, rows.capped_weights);
    for (Index site = 0; site < count(); ++site) {
      if (weights[site] == 0) continue;
      tested[column].push_back({site, column, weights[site], sums[site] / weights[site]});
      squares -= SquaredError::of(tested[column].back().residual, weights[site]);
    }
    scatters[column] = squares;
  });
  checks = joined(tested);
  beyond_reach = as_eigen(beyond).sum();
  for (const Check& check : checks) check_weight += check.weight;
  scatter = std::max(std::accumulate(scatters.begin(), scatters.end(), 0.0), 0.0);
}

void Sites::add_probes(const Rows& rows, const Validation& validation, Index limit) {
  Index tests = 0;
  for (const Fold& fold : validation.folds) {
    for (const Index row : fold.test) tests += site_of_row[row] >= 0;
  }
  const std::vector<Index> sample = sample_indices(tests, limit);
  Index seen = 0;
  for (Index column = 0; column < length(validation.folds); ++column) {
    for (const Index row : validation.folds[column].test) {
      if (site_of_row[row] < 0 || probes.size() == sample.size()) continue;
      if (seen++ != sample[probes.size()]) continue;
      const double residual = validation.baselines[column].residual(rows, row);
      probes.push_back({site_of_row[row], column,
                        rows.capped_weights[row] * validation.baselines[column].curvature(row),
                        residual + validation.baselines[column].beyond_reach(rows, row)});
      probe_excess.push_back(residual - probes.back().residual);
      probe_rows.push_back(row);
      probe_homes.push_back(site_of_row[row]);
    }
  }
}

}  // namespace loofit::kernel
