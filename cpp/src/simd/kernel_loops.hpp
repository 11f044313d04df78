// Kernel sums for a tile of queries, one query to a vector lane.
//
// A lane adds its centres in a fixed order, and a centre out of reach adds exactly zero. A result
// therefore does not depend on which other queries share the tile.
#pragma once

#include <cstdint>

#include "loofit/common.hpp"
#include "simd/dispatch.hpp"

namespace loofit::simd {

constexpr Index kLanes = 16;
/// Centres measured at a time. Lists of centres and their buffers are padded to a multiple of it.
constexpr Index kCentreGroup = 4;

/// In scaled coordinates: exp(-r^2), (1 - r^2)^8, and three product kernels of radius 1.
enum class Shape { gaussian, truncated, epanechnikov, tricube, uniform };

constexpr bool is_radial(Shape shape) {
  return shape == Shape::gaussian || shape == Shape::truncated;
}

/// Bounding boxes over consecutive centres, kLanes children to a node. Level 0 holds the centres.
template <class T>
struct BoxLevel {
  const T* lows;  ///< Nodes x axes x kLanes.
  const T* highs;
  Index children;
};

/// A tile of queries and the centres within its reach.
template <class T>
struct Neighbourhood {
  Shape shape;
  T cutoff;       ///< The squared distance at which the kernel becomes zero.
  Index numeric;  ///< Axes [0, numeric) are numeric and [numeric, open) categorical.
  Index open;
  Index axes;        ///< Axes [open, axes) count only in a Trial.
  const T* queries;  ///< Axes x kLanes.
  const T* caps;     ///< Axes x kLanes: the most that an axis adds to a squared distance.
  const T* centres;  ///< Centres x axes.
  /// Whole numbers, or null. A centre has no weight for a query of the same id.
  const T* query_ids;
  const T* centre_ids;
  std::int32_t* near;
  Index count;
};

/// What the trials after one start from.
enum class Sequel { starts_afresh, builds_on_it };

/// A narrower kernel: the squared distance along `axis` counts `after` times instead of `before`.
template <class T>
struct Trial {
  Index axis;
  T before;
  T after;
  Index column = 0;  ///< The first of the two columns that it sums.
  Sequel sequel = Sequel::starts_afresh;
};

enum class Derivative { none, by_query, by_log_scale };

/// A local polynomial fit. Outputs have kLanes values to a row.
template <class T>
struct LocalFit {
  const T* columns;  ///< Centres x 2: weight and weighted value.
  const T* shift;    ///< Per lane, subtracted from the squared distances of a Gaussian.
  T damping;
  T reach;         ///< Of a plane, as in JointComponent.
  const T* ridge;  ///< Per numeric axis for a local linear fit; null for a local constant.
  Derivative derivative;
  T* measures;  ///< From `measure`; overwritten.
  T* scratch;   ///< (numeric + 1) x (numeric + 4) rows.
  T* value;
  T* mass;
  T* slopes;  ///< One row per open axis.
};

template <class T>
struct KernelLoopsOf {
  /// Fills `near` and `count` with the centres that may be within `reach` (squared) of a query.
  void (*find_near)(Neighbourhood<T>& tile, const BoxLevel<T>* levels, Index top, T reach);
  /// Adds to row c of `out` the kernel-weighted sum of column c, for an even `width` of columns,
  /// and to two more rows per trial that trial's sums. Centres are `stride` values apart.
  void (*sums)(const Neighbourhood<T>& tile, const T* columns, Index stride, Index width,
               const Trial<T>* trials, Index trial_count, T* out);
  /// Writes a row per near centre: squared distances (radial shapes) or weights, and their least.
  void (*measure)(const Neighbourhood<T>& tile, T* measures, T* least);
  void (*fit)(const Neighbourhood<T>& tile, const LocalFit<T>& fit);
};

struct KernelLoops {
  KernelLoopsOf<float> single_precision;
  KernelLoopsOf<double> double_precision;
};

LOOFIT_DISPATCH(KernelLoops, kernel_loops)

}  // namespace loofit::simd
