#include "kernel/model/importance.hpp"

#include "kernel/joint/evaluate.hpp"

namespace loofit::kernel {
namespace {

/// Pairs of rows: one for so many training rows, within bounds.
constexpr Index kRowsPerPair = 8;
constexpr Index kFewestPairs = 128;
constexpr Index kMostPairs = 1024;

}  // namespace

std::vector<double> feature_importances(const JointComponent& joint, const Baseline& baseline,
                                        const Rows& rows, const FeatureMaps& maps,
                                        Workers& workers) {
  const Index dims = length(joint.features);
  std::vector<double> shares(rows.columns());
  std::vector<Index> open;
  for (Index j = 0; j < dims; ++j) {
    if (joint.scales[length(joint.scales) - dims + j] > 0 && maps.varies(joint.features[j]))
      open.push_back(j);
  }
  if (rows.y_scale == 0) return shares;
  if (open.size() == 1 && baseline.line.coef.empty() && baseline.labels.empty()) {
    shares[column_of(rows.gaps, joint.features[open[0]])] = 1;
    return shares;
  }

  const std::vector<Index> own = sample_indices(
      rows.training(), std::clamp(rows.training() / kRowsPerPair, kFewestPairs, kMostPairs));
  const Index pairs = length(own);
  std::vector<Index> other(pairs);
  for (Index i = 0; i < pairs; ++i) {
    other[i] = (own[i] + 1 + random_below(rows.training() - 1, kMostPairs + i)) % rows.training();
  }
  const std::vector<double> at_own = maps.coordinates(rows, own, joint.features, workers);
  const std::vector<double> at_other = maps.coordinates(rows, other, joint.features, workers);
  std::vector<double> queries = at_own;
  std::vector<Index> block_of(rows.features(), 0);
  for (Index k = 1; k <= length(open); ++k) {
    const Index j = open[k - 1];
    block_of[joint.features[j]] = k;
    queries.insert(queries.end(), at_own.begin(), at_own.end());
    for (Index i = 0; i < pairs; ++i) queries[(k * pairs + i) * dims + j] = at_other[i * dims + j];
  }
  const std::vector<double> sums =
      evaluate(joint, joint.scales, rows.categorical_among(joint.features),
               {queries.data(), length(queries) / dims, dims}, Wanted::sum, workers)
          .sums;
  for (Index j = 0; j < rows.features(); ++j) {
    workers.checkpoint();
    for (Index i = 0; i < pairs; ++i) {
      double change = sums[block_of[j] * pairs + i] - sums[i];
      change += baseline.term(j, rows.x(other[i], j)) - baseline.term(j, rows.x(own[i], j));
      shares[column_of(rows.gaps, j)] += rows.capped_weights[own[i]] * change * change;
    }
  }
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share = total > 0 ? share / total : 0;
  return shares;
}

}  // namespace loofit::kernel
