#include "kernel/terms/axis.hpp"

#include <cmath>
#include <map>

#include "support/curve.hpp"
#include "support/validation.hpp"
#include "tuning/term_policy.hpp"

namespace loofit::kernel {
namespace {

constexpr Index kSampledValues = 8192;

Ids present_rows(const Rows& rows, const TermAxis& axis) {
  Ids present;
  for (Index row = 0; row < rows.training(); ++row) {
    if (axis.mark < 0 || rows.x(row, axis.mark) == 0) present.push_back(row);
  }
  return present;
}

/// The heaviest labels, up to a limit.
void place_labels(const Rows& rows, Index most, TermAxis& axis, Workers& workers) {
  std::map<double, double> weights;
  for (Index row = 0; row < rows.training(); ++row) {
    if (row % 65536 == 0) workers.checkpoint();
    weights[rows.x(row, axis.feature)] += rows.capped_weights[row];
  }
  std::vector<std::pair<double, double>> labels(weights.begin(), weights.end());
  std::stable_sort(labels.begin(), labels.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  for (Index i = 0; i < std::min(most, length(labels)); ++i) axis.knots.push_back(labels[i].first);
  std::sort(axis.knots.begin(), axis.knots.end());
}

/// Knots at even steps of a coordinate that goes half by rank and half by value.
void place_knots(const Rows& rows, Index most, TermAxis& axis) {
  const Ids present = present_rows(rows, axis);
  std::vector<double> values;
  for (const Index i : sample_indices(length(present), kSampledValues))
    values.push_back(rows.x(present[i], axis.feature));
  if (values.empty()) values = {0};
  std::sort(values.begin(), values.end());
  std::vector<double> distinct, ranks;
  for (auto first = values.begin(); first != values.end();) {
    const auto last = std::upper_bound(first, values.end(), *first);
    distinct.push_back(*first);
    ranks.push_back(static_cast<double>((first - values.begin()) + (last - values.begin())));
    first = last;
  }
  const double range = distinct.back() - distinct.front();
  if (is_rounding(range / 4, distinct.front())) distinct.resize(1);
  for (Index i = 0; i < length(distinct); ++i) {
    const double at =
        i == 0 ? 0
               : kTermPolicy.share_by_rank * (ranks[i] - ranks[0]) / (ranks.back() - ranks[0]) +
                     (1 - kTermPolicy.share_by_rank) * (distinct[i] - distinct[0]) / range;
    const auto step = [&](double coordinate) {
      return std::floor(coordinate * static_cast<double>(most - 1));
    };
    const bool is_end = i == 0 || i + 1 == length(distinct);
    if (!is_end && length(distinct) > most && step(at) == step(axis.coordinates.back())) continue;
    axis.knots.push_back(distinct[i]);
    axis.coordinates.push_back(at);
  }
}

/// `kernels` has a column for each knot. The last cell gets a kernel of its own.
Rung rung_of(const Eigen::MatrixXf& kernels, double width) {
  Eigen::MatrixXf all = Eigen::MatrixXf::Zero(kernels.rows() + 1, kernels.cols() + 1);
  all.topLeftCorner(kernels.rows(), kernels.cols()) = kernels;
  all(kernels.rows(), kernels.cols()) = 1;
  return {Band(all), Band(all.cwiseAbs2()), Band(all.transpose()), width};
}

/// Two kernels that blend to a straight line in `values`.
Rung line_rung(const std::vector<double>& values) {
  Eigen::MatrixXf kernels(2, length(values));
  for (Index i = 0; i < length(values); ++i) {
    const auto along = static_cast<float>((values[i] - values[0]) / (values.back() - values[0]));
    kernels.col(i) << 1 - along, along;
  }
  return rung_of(kernels, kTermPolicy.line_width);
}

/// Quadratic B-splines on so many equal pieces.
Rung spline_rung(const std::vector<double>& coordinates, Index pieces) {
  Eigen::MatrixXf kernels = Eigen::MatrixXf::Zero(pieces + 2, length(coordinates));
  for (Index i = 0; i < length(coordinates); ++i) {
    const double at = coordinates[i] * static_cast<double>(pieces);
    const Index piece = std::min(static_cast<Index>(at), pieces - 1);
    const auto t = static_cast<float>(at - static_cast<double>(piece));
    kernels.col(i).segment<3>(piece) << (1 - t) * (1 - t) / 2, 0.5F + t * (1 - t), t * t / 2;
  }
  return rung_of(kernels, std::sqrt(0.5) / static_cast<double>(pieces));
}

Rung cell_rung(Index cells, double width, float damping) {
  const Band identity = Band::identity(cells);
  return {identity, identity, identity, width, damping};
}

}  // namespace

Ids largest_first(const std::vector<double>& scores, Index most) {
  Ids order = id_range(0, length(scores));
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return scores[a] > scores[b]; });
  order.resize(std::min(most, length(order)));
  return order;
}

double position_on(const TermAxis& axis, double value) {
  const auto last_cell = static_cast<double>(axis.knots.size());
  if (std::isnan(value)) return last_cell;
  // A bisection without branches, which could not be predicted.
  Index above = 0;
  for (Index left = length(axis.knots); left > 1; left -= left / 2)
    above += axis.knots[above + left / 2] <= value ? left / 2 : 0;
  above += static_cast<Index>(axis.knots[above] <= value);
  const auto below = static_cast<double>(above - 1);
  if (axis.coordinates.empty())
    return above > 0 && axis.knots[above - 1] == value ? below : last_cell;
  if (above == 0 || above == length(axis.knots)) return std::max(below, 0.0);
  return below + (value - axis.knots[above - 1]) / (axis.knots[above] - axis.knots[above - 1]);
}

Band::Band(const Eigen::MatrixXf& dense) : columns_(dense.cols()) {
  for (Index i = 0; i < dense.rows(); ++i) {
    Index first = 0, last = dense.cols();
    while (first < last && dense(i, first) == 0) ++first;
    while (first < last && dense(i, last - 1) == 0) --last;
    first_.push_back(static_cast<std::int32_t>(first));
    for (Index j = first; j < last; ++j) weights_.push_back(dense(i, j));
    offsets_.push_back(static_cast<std::int32_t>(weights_.size()));
  }
}

Band Band::identity(Index size) {
  Band band;
  band.columns_ = size;
  band.first_.resize(size);
  band.offsets_.resize(size + 1);
  std::iota(band.first_.begin(), band.first_.end(), 0);
  std::iota(band.offsets_.begin(), band.offsets_.end(), 0);
  band.weights_.assign(size, 1);
  return band;
}

GridAxis::GridAxis() : rungs{cell_rung(1, kInfinity, 1)} {}

GridAxis::GridAxis(const Rows& rows, Index column, Detail detail, Workers& workers) {
  const Ids& marked = rows.gaps.marked;
  const auto mark = std::find(marked.begin(), marked.end(), column);
  axis.feature = column;
  axis.mark = mark == marked.end() ? -1 : rows.columns() + (mark - marked.begin());
  const bool paired = detail == Detail::paired;
  const Index most_knots =
      (paired ? TermPolicy::paired_knots : TermPolicy::single_knots)(rows.training());
  if (rows.categorical[column]) {
    place_labels(rows, paired ? kTermPolicy.paired_labels : rows.training(), axis, workers);
    rungs.push_back(cell_rung(cells(), kTermPolicy.label_width, kTermPolicy.heavy_damping));
    if (cells() <= 4) rungs.clear();
    rungs.push_back(cell_rung(cells(), kTermPolicy.label_width, 1));
  } else {
    place_knots(rows, most_knots, axis);
    const Index knots = length(axis.knots);
    if (knots > 2) rungs.push_back(line_rung(paired ? axis.coordinates : axis.knots));
    const double growth = paired ? kTermPolicy.paired_ladder : kTermPolicy.single_ladder;
    for (Index pieces = paired ? 2 : 1; 4 * (pieces + 2) < 3 * knots;
         pieces = std::lround(std::ceil(static_cast<double>(pieces) * growth)))
      rungs.push_back(spline_rung(axis.coordinates, pieces));
    rungs.push_back(cell_rung(cells(), 0.5 / static_cast<double>(knots), 1));
    const Curve values(axis.coordinates, axis.knots);
    unit = 2 * (values.held(0.75) - values.held(0.25));
  }
  positions.resize(rows.count());
  for (Index row = 0; row < rows.count(); ++row) {
    if (row % 65536 == 0) workers.checkpoint();
    const bool missing = axis.mark >= 0 && rows.x(row, axis.mark) != 0;
    positions[row] =
        static_cast<float>(position_on(axis, missing ? std::nan("") : rows.x(row, column)));
    between_cells = between_cells || positions[row] != std::floor(positions[row]);
  }
}

}  // namespace loofit::kernel
