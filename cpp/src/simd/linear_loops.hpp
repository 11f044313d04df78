// The hot loops of the elastic net. Matrices are column-major.
#pragma once

#include "loofit/common.hpp"
#include "simd/dispatch.hpp"

namespace loofit::simd {

template <class T>
struct Block {
  T* data;
  Index rows;
  Index cols;
  Index stride;
};
using Input = Block<const double>;
using Output = Block<double>;

enum class Transposed { neither, left, right };

struct ColumnStatistics {
  double mean;
  double scale;
  double largest;
};

/// Per-row terms of the closed-form LOO residual, which is
/// shift + (rescale (y - fit) + l shrinkage) / (1 - weight leverage).
struct ClosedFormRows {
  Index count;
  const double* y;
  const double* weight;
  const double* rescale;
  const double* shift;
  double* leverage;
  double* fit;
  double* shrinkage;
};

struct Exit {
  Index variable;  ///< -1 if the whole step stays inside the bounds.
  double fraction;
};

struct LinearLoops {
  /// out += factor * left * right
  void (*add_product)(Input left, Input right, Transposed which, double factor, Output out);
  /// Lower triangle of out += factor * a'a (left transposed) or a a' (right transposed).
  void (*add_square)(Input a, Transposed which, double factor, Output out);
  /// Cholesky in place, on the lower triangle. False if it is not positive definite.
  bool (*factorize)(Output a);
  void (*solve_lower)(Input lower, Output right_sides);
  void (*solve_lower_transposed)(Input lower, double* right_side);
  /// (x, y) = (c x + s y, c y - s x). The new x goes to `moved_x`, which is x or apart from both.
  void (*rotate)(Index count, double c, double s, const double* x, double* y, double* moved_x);

  /// out = matrix[:, columns] * weights, for weights of one or two columns.
  void (*combine)(Input matrix, const Index* columns, Input weights, Output out);
  /// out = matrix[:, columns]' * vectors, for few vectors.
  void (*dots)(Input matrix, const Index* columns, Input vectors, Output out);
  /// y += factor * x
  void (*add_scaled)(Index count, double factor, const double* x, double* y);

  /// Weighted mean (0 unless centred) and root mean square about it, without overflow.
  ColumnStatistics (*statistics)(Index count, const double* values, const double* weights,
                                 double total_weight, bool centred);

  /// Adds the terms of one change of the active set, given each row's projection on it.
  void (*apply_change)(const ClosedFormRows& rows, const double* projection, double sign,
                       double fit, double shrinkage);
  /// Writes the residuals and returns the smallest denominator.
  double (*closed_form)(const ClosedFormRows& rows, double l, double* residuals);
  /// With loss = weight residual^2, adds the sums of loss, loss^2 and loss weight.
  void (*add_losses)(Index count, const double* residuals, const double* weights, double* sums);

  /// The first bound met by values - t step rate for t in [0, 1], ignoring any that the whole
  /// step passes by no more than `tolerance`.
  Exit (*first_exit)(Index count, const double* values, const double* rate, double step,
                     const double* lower, const double* upper, double tolerance);
};

LOOFIT_DISPATCH(LinearLoops, linear_loops)

}  // namespace loofit::simd
