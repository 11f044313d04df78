#include "ensemble/evaluate.hpp"

#include <limits>

#include "ensemble/partition.hpp"
#include "ensemble/smoother.hpp"

namespace loofit::ensemble {
namespace {

/// Adds one stage at queries[order[...]], and sets the masses to its own.
void add_stage(const KernelModel& model, Index stage, const double* values,
               const std::vector<bool>& categorical, Points queries,
               const std::vector<Index>& order, double* sums, Evaluation& result,
               Workers& workers) {
  const Index dims = queries.dims;
  const Index first_centre = model.stage_spans[2 * stage];
  const Points centres{model.centres.data() + first_centre * dims, model.stage_spans[2 * stage + 1],
                       dims};
  std::vector<double> columns(2 * centres.count);
  for (Index c = 0; c < centres.count; ++c) {
    columns[2 * c] = model.weights[first_centre + c];
    columns[2 * c + 1] = values[c];
  }
  const std::vector<Axis> axes = open_axes(model.scales.data() + stage * dims, categorical);
  const Smoother<double> smoother({model.kernel, model.truncated, model.single}, axes, length(axes),
                                  centres);
  const bool sloped = !result.slopes.empty();
  const Index effort = 8 + 4 * dims * (1 + model.degree * dims);
  smoother.for_tiles(
      workers, queries, order, {}, effort, [&](auto& tile, Index first, Index lanes) {
        const Index* rows = order.data() + first;
        if (!model.single && !sloped) {
          const double* totals = tile.sums(columns.data(), 2, 2);
          for (Index lane = 0; lane < lanes; ++lane) {
            sums[rows[lane]] +=
                totals[kLanes + lane] /
                std::max(totals[lane] + model.damping, std::numeric_limits<double>::min());
            result.masses[rows[lane]] = totals[lane];
          }
          return;
        }
        tile.fit(columns.data(), model.degree, model.damping,
                 sloped ? Derivative::by_query : Derivative::none);
        for (Index lane = 0; lane < lanes; ++lane) {
          sums[rows[lane]] += tile.value(lane);
          result.masses[rows[lane]] = tile.mass(lane);
          for (Index a = 0; sloped && a < length(axes); ++a) {
            result.slopes[rows[lane] * dims + axes[a].column] += tile.slope(a, lane);
          }
        }
      });
}

}  // namespace

std::vector<bool> categorical_flags(const KernelModel& model) {
  std::vector<bool> flags(model.maps.offsets.size() - 1);
  for (const Index j : model.categorical) flags[j] = true;
  return flags;
}

Evaluation evaluate(const KernelModel& model, Points queries, Wanted wanted, Workers& workers) {
  const Index stages = stage_count(model);
  const std::vector<bool> flags = categorical_flags(model);
  std::vector<bool> categorical(queries.dims);
  for (Index j = 0; j < queries.dims; ++j) categorical[j] = flags[model.features[j]];
  const std::vector<Index> order =
      spatial_order(queries, {model.scales.end() - queries.dims, model.scales.end()}, workers);

  const bool by_stage = wanted == Wanted::sum_by_stage;
  Evaluation result;
  result.sums.resize(queries.count * (by_stage ? stages : 1));
  result.masses.resize(queries.count);
  if (wanted == Wanted::gradient) result.slopes.resize(queries.count * queries.dims);
  const double* values = model.values.data();
  for (Index stage = 0; stage < stages; ++stage) {
    double* sums = result.sums.data() + (by_stage ? stage * queries.count : 0);
    if (by_stage && stage > 0) std::copy_n(sums - queries.count, queries.count, sums);
    if (wanted != Wanted::mass || stage == stages - 1) {
      add_stage(model, stage, values, categorical, queries, order, sums, result, workers);
    }
    values += model.stage_spans[2 * stage + 1];
  }
  return result;
}

}  // namespace loofit::ensemble
