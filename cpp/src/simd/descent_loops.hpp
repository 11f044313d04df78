// Coordinate descent on several fits at once, one to a vector lane. They share each pass over a
// column. Every array here holds the lanes of one row or column together.
#pragma once

#include <cstdint>
#include <type_traits>

#include "loofit/common.hpp"
#include "simd/dispatch.hpp"

namespace loofit::simd {

/// Dense columns are taken so many at a time, which is what repays a pass over the rows.
constexpr Index kColumnBlock = 4;

template <class T>
struct Column {
  const std::int32_t* rows;  ///< Null for a dense column.
  const T* values;
  Index size;
};

/// Dense columns come first, in whole blocks.
template <class T>
struct ColumnList {
  const Column<T>* columns;
  Index dense;
  Index count;
};

/// A penalized quadratic model with an implicit intercept.
template <class T>
struct Sweep {
  ColumnList<T> list;
  T* descent;        ///< By row: minus the gradient in eta, before the intercept takes its mean.
  const T* weights;  ///< By row: the curvature in eta.
  T* total;          ///< The sum of `descent`.
  const T* inverse_weight;  ///< One over the sum of `weights`, or 0 without an intercept.
  // By column.
  T* coef;
  const T* moment;     ///< The weighted sum of its values.
  const T* curvature;  ///< Centred, or 0 where the column is constant.
  const T* lasso;
  const T* ridge;
  const T* lowest;  ///< Bounds on the coefficient, the same for all lanes.
  const T* highest;
  /// For each dense column, its centred products with those of its block, under weights that are
  /// the same for all lanes and at least theirs.
  const T* block_gram;
  T level;      ///< Multiplies `lasso`.
  T* progress;  ///< Gets the sum of curvature times the squared change,
  T* largest;   ///< and the largest change in a gradient.
};

template <class T>
struct DescentLoopsOf {
  /// Updates each coordinate once.
  void (*sweep)(const Sweep<T>& model);
  /// For each column, the sum over rows of its value, or the square of it, times `by_row`.
  void (*products)(const ColumnList<T>& list, const T* by_row, T* out);
  void (*square_products)(const ColumnList<T>& list, const T* by_row, T* out);
  /// Adds each column times its `coef` to `by_row`.
  void (*accumulate)(const ColumnList<T>& list, const T* coef, T* by_row);
  /// Writes Sweep::block_gram, given one weight for each row. `inverse_weight` is as in a Sweep.
  void (*block_grams)(const ColumnList<T>& list, const T* weights, T inverse_weight, T* out);
};

/// Both work in place.
template <class T>
struct Elementary {
  void (*exp)(Index count, T* values);
  void (*log)(Index count, T* values);
};

struct DescentLoops {
  DescentLoopsOf<float> sixteen_lanes;
  DescentLoopsOf<float> four_lanes;
  DescentLoopsOf<double> one_lane;
  Elementary<float> of_floats;
  Elementary<double> of_doubles;
};

LOOFIT_DISPATCH(DescentLoops, descent_loops)

template <class T>
const Elementary<T>& elementary() {
  if constexpr (std::is_same_v<T, float>) {
    return descent_loops().of_floats;
  } else {
    return descent_loops().of_doubles;
  }
}

}  // namespace loofit::simd
