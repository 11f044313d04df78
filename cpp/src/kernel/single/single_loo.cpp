#include "kernel/single/single_loo.hpp"

#include <utility>

#include "kernel/smoother/partition.hpp"
#include "loss/squared.hpp"
#include "tuning/kernel_policy.hpp"

namespace loofit::kernel {
namespace {

constexpr Index kMergedQueries = 8192;
constexpr Index kMostCells = 32768;
constexpr Index kCellsPerLabel = 4;
/// The most that the variance within a cell should be, in squared Gaussian bandwidths.
constexpr double kCellSpread = 0.02;

}  // namespace

SingleLoo::SingleLoo(const Rows& rows, const FeatureMaps& maps, Ids chosen, int degree,
                     Summation summation, Workers& workers)
    : rows_(rows),
      maps_(maps),
      chosen_(std::move(chosen)),
      degree_(degree),
      merged_(summation == Summation::cells),

      coordinates_(maps.coordinates(rows, chosen_, id_range(0, rows.features()), workers)),
      queries_(sample_indices(size(), merged_ ? kMergedQueries : size())) {
  const Ids& units = rows.units.of_row;
  std::vector<Index> id_of_unit(rows.training());
  Index count = 0;
  for (const Index i : queries_) {
    if (Index& id = id_of_unit[units[chosen_[i]]]; id == 0) id = ++count;
  }
  ids_ = picked(id_of_unit, picked(units, chosen_));
}

Centres SingleLoo::centres(const std::vector<double>& scales, Workers& workers,
                           Span<Index> ids) const {
  const std::vector<double> weights = picked(rows_.weights, chosen_);
  Centres all;
  const auto add = [&](Span<Index> members) {
    double weight = 0;
    double sum = 0;
    for (const Index i : members) {
      weight += weights[i];
      sum += weights[i] * rows_.y[chosen_[i]];
    }
    all.columns.insert(all.columns.end(), {weight, sum});
    all.ids.push_back(ids.empty() ? 0 : ids[members[0]]);
  };
  if (merged_) {
    Partition cells(points(), weights, rows_.categorical, workers, ids);
    Index most_cells = cells.size() + kMostCells;
    for (Index j = 0; j < rows_.features(); ++j) most_cells += kCellsPerLabel * maps_.levels(j);
    cells.refine(scales, kCellSpread, most_cells, workers);
    all.coordinates = cells.centres();
    for (Index c = 0; c < cells.size(); ++c) {
      workers.checkpoint();
      add(cells.members(c));
    }
  } else {
    all.coordinates = coordinates_;
    for (Index i = 0; i < size(); ++i) add({&i, 1});
  }
  const Index dims = rows_.features();
  const std::vector<Index> order =
      spatial_order({all.coordinates.data(), length(all.ids), dims}, scales, workers);
  return {picked(all.coordinates, order, dims), picked(all.columns, order, 2),
          picked(all.ids, order)};
}

void SingleLoo::arrange(const std::vector<double>& scales, Workers& workers) {
  centres_ = centres(scales, workers, ids_);
  const Index dims = rows_.features();
  const std::vector<double> at = picked(coordinates_, queries_, dims);
  queries_ = picked(queries_, spatial_order({at.data(), length(queries_), dims}, scales, workers));
  held_out_.rows = picked(chosen_, queries_);
  held_out_.errors.resize(queries_.size());
  held_out_.masses.resize(queries_.size());
}

template <class T>
double SingleLoo::error(Kernel kernel, const std::vector<double>& scales, Workers& workers,
                        std::vector<double>* gradient) {
  const Index dims = rows_.features();
  const std::vector<Axis> axes = open_axes(scales.data(), rows_.categorical);
  const Smoother<T> smoother({kernel, GaussianForm::nearest}, axes, length(axes),
                             {centres_.coordinates.data(), length(centres_.ids), dims},
                             centres_.ids);
  const std::vector<T> columns(centres_.columns.begin(), centres_.columns.end());
  // For each tile: the gradient, the sum of squares and the weight.
  const Index width = dims + 2;
  std::vector<double> parts(block_count(length(queries_), kLanes) * width);
  const Index effort = 20 + 6 * dims * (1 + degree_ * dims);
  smoother.for_tiles(
      workers, points(), queries_, ids_, effort, [&](auto& tile, Index first, Index lanes) {
        tile.fit(columns.data(), {degree_, 0, kKernelPolicy.plane_reach},
                 gradient != nullptr ? Derivative::by_log_scale : Derivative::none);
        double* part = parts.data() + first / kLanes * width;
        for (Index lane = 0; lane < lanes; ++lane) {
          const Index row = held_out_.rows[first + lane];
          const double error = held_out_.errors[first + lane] = rows_.y[row] - tile.value(lane);
          held_out_.masses[first + lane] = tile.mass(lane);
          for (Index a = 0; gradient != nullptr && a < length(axes); ++a) {
            part[axes[a].column] -= 2 * rows_.capped_weights[row] * error * tile.slope(a, lane);
          }
          part[dims] += SquaredError::of(error, rows_.capped_weights[row]);
          part[dims + 1] += rows_.capped_weights[row];
        }
      });
  for (Index at = width; at < length(parts); ++at) parts[at % width] += parts[at];
  for (Index j = 0; gradient != nullptr && j < dims; ++j)
    (*gradient)[j] = parts[j] / parts[dims + 1];
  workers.advance();
  return parts[dims] / parts[dims + 1];
}

double SingleLoo::weighted_error() const {
  const std::vector<double> weights = picked(rows_.weights, held_out_.rows);
  return SquaredError::total(length(weights), held_out_.errors.data(), weights.data()) /
         as_eigen(weights).sum();
}

template double SingleLoo::error<float>(Kernel, const std::vector<double>&, Workers&,
                                        std::vector<double>*);
template double SingleLoo::error<double>(Kernel, const std::vector<double>&, Workers&,
                                         std::vector<double>*);

}  // namespace loofit::kernel
