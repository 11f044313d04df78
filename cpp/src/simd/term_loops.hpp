// Passes over rows and grids for stages on one or two features. Every value is a pack of lanes: one
// for each fit.
#pragma once

#include <cstdint>

#include "loofit/common.hpp"
#include "simd/dispatch.hpp"

namespace loofit::simd {

constexpr Index kTermLanes = 8;

/// Where rows lie along one axis of a grid: a cell, plus the way from it to the next.
struct Placement {
  const float* positions = nullptr;  ///< Null for the second axis of a grid that has one.
  bool between_cells = false;        ///< Otherwise all are whole.
};

/// Some rows on a grid, in which cell (a, b) is at a * stride + b.
struct GridRows {
  Index count;
  Placement a, b;
  Index stride;
};

/// A matrix whose row i has weights from offsets[i] up to offsets[i + 1], from column first[i] on.
struct BandView {
  Index rows, columns;
  const std::int32_t* first;
  const std::int32_t* offsets;
  const float* weights;
};

struct TermLoops {
  /// Adds each row's weight, times its value unless null, to the cells around it.
  void (*spread)(const GridRows& rows, const float* weights, const float* values, float* grid);
  /// Subtracts from each row's value that of the grid at the row.
  void (*subtract)(const GridRows& rows, const float* grid, float* values);
  /// Applies a band to the middle axis of `outer` x columns x `inner` values.
  void (*apply)(const BandView& band, Index outer, Index inner, const float* in, float* out);
  /// Multiplies `values` by `factors`, and sets `total` to the sum of the old times the new.
  void (*scale)(Index count, const float* factors, float* values, float* total);
};

LOOFIT_DISPATCH(TermLoops, term_loops)

}  // namespace loofit::simd
