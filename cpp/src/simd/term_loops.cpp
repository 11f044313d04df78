#include "simd/term_loops.hpp"

#include <Eigen/Core>
#include <type_traits>

namespace loofit::simd {
namespace {

using Lanes = Eigen::Array<float, kTermLanes, 1>;

Eigen::Map<Lanes> pack(float* values, Index i) {
  return Eigen::Map<Lanes>(values + i * kTermLanes);
}
Eigen::Map<const Lanes> pack(const float* values, Index i) {
  return Eigen::Map<const Lanes>(values + i * kTermLanes);
}

enum class Along { nothing, cells, between };

/// Calls visit(cell, share) for the cells around a row.
template <Along A, Along B, class Visit>
void for_corners(const GridRows& rows, Index row, const Visit& visit) {
  const auto a = static_cast<Index>(rows.a.positions[row]);
  const auto along_b = [&](Index first, float share) {
    if constexpr (B == Along::nothing) {
      visit(first, share);
    } else {
      const auto b = static_cast<Index>(rows.b.positions[row]);
      const float next =
          B == Along::cells ? 0 : share * (rows.b.positions[row] - static_cast<float>(b));
      visit(first + b, share - next);
      if constexpr (B == Along::between) visit(first + b + 1, next);
    }
  };
  const float next = A == Along::cells ? 0 : rows.a.positions[row] - static_cast<float>(a);
  along_b(a * rows.stride, 1 - next);
  if constexpr (A == Along::between) along_b((a + 1) * rows.stride, next);
}

template <Along A, Along B>
struct Passes {
  LOOFIT_FLATTEN static void spread(const GridRows rows, const float* weights, const float* values,
                                    float* grid) {
    for (Index row = 0; row < rows.count; ++row) {
      Lanes value = pack(weights, row);
      if (values != nullptr) value *= pack(values, row);
      for_corners<A, B>(rows, row,
                        [&](Index cell, float share) { pack(grid, cell) += share * value; });
    }
  }

  LOOFIT_FLATTEN static void subtract(const GridRows rows, const float* grid, float* values) {
    for (Index row = 0; row < rows.count; ++row) {
      Lanes value = pack(values, row);
      for_corners<A, B>(rows, row,
                        [&](Index cell, float share) { value -= share * pack(grid, cell); });
      pack(values, row) = value;
    }
  }
};

template <Along A, class Call>
void with_second(const Placement& b, const Call& call) {
  if (b.positions == nullptr) return call(Passes<A, Along::nothing>());
  return b.between_cells ? call(Passes<A, Along::between>()) : call(Passes<A, Along::cells>());
}

template <class Call>
void with_passes(const GridRows& rows, const Call& call) {
  return rows.a.between_cells ? with_second<Along::between>(rows.b, call)
                              : with_second<Along::cells>(rows.b, call);
}

void spread(const GridRows& rows, const float* weights, const float* values, float* grid) {
  with_passes(rows, [&](auto passes) { decltype(passes)::spread(rows, weights, values, grid); });
}

void subtract(const GridRows& rows, const float* grid, float* values) {
  with_passes(rows, [&](auto passes) { decltype(passes)::subtract(rows, grid, values); });
}

/// For `Width` lines of the grid at once, which are `in_step` and `out_step` apart.
template <int Width>
void apply_to_lines(const BandView& band, Index inner, const float* in, Index in_step, float* out,
                    Index out_step) {
  for (Index i = 0; i < band.rows; ++i) {
    Lanes sums[Width];
    for (Lanes& sum : sums) sum.setZero();
    for (Index at = band.offsets[i], column = band.first[i]; at < band.offsets[i + 1];
         ++at, ++column) {
      for (int k = 0; k < Width; ++k)
        sums[k] += band.weights[at] * pack(in, column * inner + k * in_step);
    }
    for (int k = 0; k < Width; ++k) pack(out, i * inner + k * out_step) = sums[k];
  }
}

LOOFIT_FLATTEN void apply(const BandView& view, Index outer, Index inner, const float* in,
                          float* out) {
  const BandView band = view;
  const Index lines = inner > 1 ? inner : outer;
  const Index in_step = inner > 1 ? 1 : band.columns, out_step = inner > 1 ? 1 : band.rows;
  for (Index slab = 0; slab < (inner > 1 ? outer : 1); ++slab) {
    for (Index line = 0; line < lines;) {
      const float* from = in + (slab * band.columns * inner + line * in_step) * kTermLanes;
      float* to = out + (slab * band.rows * inner + line * out_step) * kTermLanes;
      const bool many = line + 4 <= lines;
      (many ? apply_to_lines<4> : apply_to_lines<1>)(band, inner, from, in_step, to, out_step);
      line += many ? 4 : 1;
    }
  }
}

LOOFIT_FLATTEN void scale(Index count, const float* factors, float* values, float* total) {
  Lanes sum = Lanes::Zero();
  for (Index i = 0; i < count; ++i) {
    const Lanes scaled = pack(factors, i) * pack(values, i);
    sum += scaled * pack(values, i);
    pack(values, i) = scaled;
  }
  pack(total, 0) = sum;
}

}  // namespace

extern "C" const TermLoops LOOFIT_TABLE = {spread, subtract, apply, scale};

}  // namespace loofit::simd
