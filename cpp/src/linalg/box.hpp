#pragma once

#include "linalg/matrix.hpp"
#include "support/workers.hpp"

namespace loofit {

/// Lowers  (x - start)' hessian (x - start) / 2 - descent' (x - start)  within a box around
/// `start`. It heads for the minimum, fixes the first coordinate that meets a wall, and goes on
/// without it. `rounding` is the relative error of the entries of `hessian`, whose lower triangle
/// is read. It stays at `start` if cancellation has left that far from positive definite.
Vector minimized_in_box(Matrix hessian, double rounding, Vector descent, Vector start,
                        const Vector& lowest, const Vector& highest, Workers& workers);

}  // namespace loofit
