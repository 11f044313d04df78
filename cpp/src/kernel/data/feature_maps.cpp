#include "kernel/data/feature_maps.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "support/validation.hpp"
#include "tuning/kernel_policy.hpp"

namespace loofit::kernel {
namespace {

constexpr Index kQuantileSample = 4096;
constexpr Index kMostLevels = 100'000;

struct Knots {
  std::vector<double> x;
  std::vector<double> y;
  double widest_gap = 0;
};

Knots levels_of(const Rows& rows, Index feature, Workers& workers) {
  Knots knots;
  for (Index first = 0; first < rows.training(); first += kMostLevels) {
    workers.checkpoint();
    for (Index i = first; i < std::min(rows.training(), first + kMostLevels); ++i) {
      knots.x.push_back(rows.x(i, feature));
    }
    std::sort(knots.x.begin(), knots.x.end());
    knots.x.erase(std::unique(knots.x.begin(), knots.x.end()), knots.x.end());
    require(length(knots.x) <= kMostLevels, "categorical_features includes column ", feature,
            ", which has more than ", kMostLevels, " levels");
  }
  knots.y.resize(knots.x.size());
  std::iota(knots.y.begin(), knots.y.end(), 0.0);
  return knots;
}

/// The extremes and a sample of the other values.
std::vector<double> sorted_sample(const Rows& rows, Index feature) {
  std::vector<double> values;
  for (const Index i : sample_indices(rows.training(), kQuantileSample)) {
    values.push_back(rows.x(i, feature));
  }
  std::sort(values.begin(), values.end());
  double lowest = values.front();
  double highest = values.back();
  for (Index i = 0; i < rows.training(); ++i) {
    lowest = std::min(lowest, rows.x(i, feature));
    highest = std::max(highest, rows.x(i, feature));
  }
  if (lowest < values.front()) values.insert(values.begin(), lowest);
  if (highest > values.back()) values.push_back(highest);
  return values;
}

/// The distinct values, with their mid-ranks from 0 to 1.
Knots distribution_of(const std::vector<double>& values) {
  Knots knots;
  for (Index first = 0, last = 0; first < length(values); first = last) {
    while (last < length(values) && values[last] == values[first]) ++last;
    knots.x.push_back(values[first]);
    knots.y.push_back(static_cast<double>(first + last));
  }
  const double start = knots.y.front();
  const double span = std::max(knots.y.back() - start, 1.0);
  for (double& rank : knots.y) rank = (rank - start) / span;
  return knots;
}

/// Appends knots after `first`, up to `last`, at the largest departures from a straight line.
void trace(const Knots& all, Index first, Index last, double tolerance, Knots& kept) {
  double largest = tolerance;
  Index farthest = first;
  for (Index i = first + 1; i < last; ++i) {
    const double along = (all.x[i] - all.x[first]) / (all.x[last] - all.x[first]);
    const double gap = std::abs(all.y[first] + along * (all.y[last] - all.y[first]) - all.y[i]);
    if (gap > largest) {
      largest = gap;
      farthest = i;
    }
  }
  if (farthest == first) {
    kept.x.push_back(all.x[last]);
    kept.y.push_back(all.y[last]);
    return;
  }
  trace(all, first, farthest, tolerance, kept);
  trace(all, farthest, last, tolerance, kept);
}

/// Cuts every corner, so that predictions have no sharp bend there.
Knots rounded(const Knots& line) {
  Knots result{{line.x.front()}, {line.y.front()}};
  for (Index i = 1; i + 1 < length(line.x); ++i) {
    const double cut = std::min(line.x[i] - line.x[i - 1], line.x[i + 1] - line.x[i]) / 4;
    for (const Index side : {i - 1, i + 1}) {
      const double x = line.x[i] + (side < i ? -cut : cut);
      if (x <= result.x.back() || x >= line.x.back()) continue;
      result.x.push_back(x);
      result.y.push_back(line.y[i] +
                         (x - line.x[i]) / (line.x[side] - line.x[i]) * (line.y[side] - line.y[i]));
    }
  }
  result.x.push_back(line.x.back());
  result.y.push_back(line.y.back());
  return result;
}

/// The standard deviation of `sample` after the map.
double deviation(const Knots& map, const std::vector<double>& sample) {
  double sum = 0;
  double squares = 0;
  for (const double value : sample) {
    const double y = Curve(map.x, map.y).extended(value);
    sum += y;
    squares += y * y;
  }
  const auto count = static_cast<double>(sample.size());
  return std::sqrt(std::max(squares - sum * sum / count, 0.0) / count);
}

/// Part of the way from the values to their ranks, with the variance of a uniform [0, 1].
Knots evened(const Knots& all, const std::vector<double>& sample, bool alone) {
  const Index last = length(all.x) - 1;
  const Knots straight{{all.x[0], all.x[last]}, {0, 1}};
  const Curve line(straight.x, straight.y);
  double unevenness = 0;
  for (Index i = 0; i < last; ++i)
    unevenness = std::max(unevenness, std::abs(all.y[i] - line.extended(all.x[i])));
  const auto rows = static_cast<double>(sample.size());
  const double tolerated =
      alone ? kKernelPolicy.most_unevenness
            : std::clamp(rows / kKernelPolicy.rows_per_unevenness, kKernelPolicy.least_unevenness,
                         kKernelPolicy.most_unevenness);
  Knots map = straight;
  if (unevenness > tolerated) {
    map = {{all.x[0]}, {0}};
    trace(all, 0, last, kKernelPolicy.rank_noise / std::sqrt(rows), map);
    map = rounded(rounded(map));
    const double share = (1 + unevenness * unevenness) / 2;
    const double by_rank = share / deviation(map, sample);
    const double by_value = (1 - share) / deviation(straight, sample);
    for (Index i = 0; i < length(map.x); ++i)
      map.y[i] = by_rank * map.y[i] + by_value * line.extended(map.x[i]);
  }
  const double stretch = 1 / (std::sqrt(12.0) * deviation(map, sample));
  for (double& y : map.y) y *= stretch;
  return map;
}

Knots numeric_map(const Rows& rows, Index feature, Mapping mapping) {
  const std::vector<double> sample = sorted_sample(rows, feature);
  const Knots all = distribution_of(sample);
  const Index last = length(all.x) - 1;
  if (is_rounding((all.x[last] - all.x[0]) / 4, all.x[0])) return {{all.x[0]}, {0}};
  if (mapping == Mapping::range) return {{all.x[0], all.x[last]}, {0, 1}};
  if (mapping == Mapping::warped) return evened(all, sample, rows.features() == 1);
  Knots map{{all.x[last / 4], all.x[last - last / 4]}, {0, 1}};
  if (last < 2 || length(sample) < kKernelPolicy.replicates * (last + 1)) return map;
  if (mapping == Mapping::spaced) {
    map = all;
    const Index middle_half = (last - last / 4) - last / 4;
    for (Index i = 0; i <= last; ++i)
      map.y[i] = static_cast<double>(i) / static_cast<double>(middle_half);
    map = rounded(rounded(map));
  }
  const Curve curve(map.x, map.y);
  const auto repeats = [&](Index i) {
    const auto [first, end] = std::equal_range(sample.begin(), sample.end(), all.x[i]);
    return end - first > 1;
  };
  for (Index i = 0; i < last; ++i) {
    if (repeats(i) && repeats(i + 1))
      map.widest_gap =
          std::max(map.widest_gap, curve.extended(all.x[i + 1]) - curve.extended(all.x[i]));
  }
  return map;
}

double unit_of(const Knots& map) {
  if (map.x.size() == 1) return 0;
  const Curve inverse(map.y, map.x);
  const double height = map.y.back();
  return (inverse.held(0.75 * height) - inverse.held(0.25 * height)) / (height / 2);
}

}  // namespace

double coordinate(const Curve& map, double value, bool categorical) {
  if (categorical) return static_cast<double>(map.find(value));
  return std::clamp(map.extended(value), -kLargestCoordinate, kLargestCoordinate);
}

FeatureMaps::FeatureMaps(const Rows& rows, Mapping mapping, Workers& workers) {
  std::vector<Knots> maps(rows.features());
  const double flops = 200.0 * static_cast<double>(rows.training() * rows.features());
  workers.parallel_for(rows.features(), flops, [&](Index j) {
    maps[j] = rows.categorical[j] ? levels_of(rows, j, workers) : numeric_map(rows, j, mapping);
  });
  for (Index j = 0; j < rows.features(); ++j) {
    append_curve(curves, maps[j].x, maps[j].y);
    levels_.push_back(rows.categorical[j] ? length(maps[j].x) : 0);
    widest_gaps.push_back(maps[j].widest_gap);
    units.push_back(rows.categorical[j] ? 1 : unit_of(maps[j]));
  }
}

void FeatureMaps::hide(const Ids& features) {
  const Curves before = std::exchange(curves, {});
  for (Index j = 0; j < length(units); ++j) {
    const Curve map(before, j);
    const bool hidden = std::count(features.begin(), features.end(), j) > 0;
    if (hidden) levels_[j] = 0;
    // No label is below the first, so all become unseen, which a kernel cannot tell apart.
    append_curve(curves, hidden ? std::vector{-kInfinity} : std::vector(map.x, map.x + map.size),
                 hidden ? std::vector{0.0} : std::vector(map.y, map.y + map.size));
  }
}

double FeatureMaps::bandwidth(Index feature, double scale) const {
  if (scale == 0 || !varies(feature)) return std::numeric_limits<double>::infinity();
  return std::max(units[feature] / scale, std::numeric_limits<double>::denorm_min());
}

void FeatureMaps::narrow(const JointComponent& joint, Index stage, Index columns,
                         double* bandwidths) const {
  const Index dims = length(joint.features);
  for (Index k = 0; k < dims; ++k) {
    const Index j = joint.features[k];
    if (j < columns)
      bandwidths[j] = std::min(bandwidths[j], bandwidth(j, joint.scales[stage * dims + k]));
  }
}

std::vector<double> FeatureMaps::coordinates(const Rows& rows, Span<Index> chosen,
                                             const std::vector<Index>& features,
                                             Workers& workers) const {
  const Index dims = length(features);
  std::vector<double> points(chosen.size * dims);
  for_blocks(
      workers, chosen.size, 4096, 30.0 * static_cast<double>(dims), [&](Index begin, Index end) {
        for (Index j = 0; j < dims; ++j) {
          const Curve map(curves, features[j]);
          const bool categorical = rows.categorical[features[j]];
          for (Index i = begin; i < end; ++i) {
            points[i * dims + j] = coordinate(map, rows.x(chosen[i], features[j]), categorical);
          }
        }
      });
  return points;
}

}  // namespace loofit::kernel
