#include "kernel/data/pilot.hpp"

#include "tuning/kernel_policy.hpp"

namespace loofit::kernel {
namespace {

/// Labels in random order, each with enough of its rows or else its share, until `limit` is met.
void add_by_label(const Rows& rows, const Curve& labels, Index feature, Index limit, Ids& chosen,
                  Workers& workers) {
  std::vector<Ids> members(labels.size);
  for (Index row = 0; row < rows.training(); ++row) {
    if (row % 65536 == 0) workers.checkpoint();
    members[labels.find(rows.x(row, feature))].push_back(row);
  }
  Ids order = id_range(0, labels.size);
  std::sort(order.begin(), order.end(), [](Index a, Index b) { return scramble(a) < scramble(b); });
  Index taken = 0;
  for (auto label = order.begin(); label != order.end() && taken < limit; ++label) {
    const Ids& own = members[*label];
    const Index wanted =
        std::max(kKernelPolicy.rows_per_label, length(own) * limit / rows.training());
    for (const Index i : sample_indices(length(own), wanted)) chosen.push_back(own[i]);
    taken += std::min(wanted, length(own));
  }
}

}  // namespace

Ids pilot_rows(const Rows& rows, const FeatureMaps& maps, Index limit, Workers& workers) {
  Ids many;
  for (Index j = 0; j < rows.features() && rows.training() > limit; ++j) {
    if (maps.levels(j) * kKernelPolicy.rows_per_label > limit) many.push_back(j);
  }
  if (many.empty()) return sample_indices(rows.training(), limit);
  Ids chosen;
  for (const Index j : many)
    add_by_label(rows, Curve(maps.curves, j), j, limit / length(many), chosen, workers);
  std::sort(chosen.begin(), chosen.end());
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  return chosen;
}

}  // namespace loofit::kernel
