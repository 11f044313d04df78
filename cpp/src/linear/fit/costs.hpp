// Rough costs of the two solvers, in nanoseconds of a typical processor. They depend on the data
// alone, so the same data gets the same solver on any machine.
#pragma once

#include "linear/fit/measurer.hpp"

namespace loofit {

/// The least size of the active set from which a curve that goes on to twice as many features is
/// clearly cheaper by descent, or the largest Index.
Index size_for_descent(const Task& task, const Penalty& penalty, Guard guard, Workers& workers);

/// Whether exact residuals on two threads are cheap enough beside the `rest` of a fit.
bool exact_is_affordable(const LooProblem& loo, double l1, double rest);

/// Whether the closed form should stand in for exact residuals at the end of a search on the path.
bool closed_form_stands_in(const Task& task, const LooProblem& loo, double l1);

/// Of moving the dual system on to a point with so many features, and of its folds there.
double dual_point_cost(const Dataset& data, Index size);

/// Of visiting so many entries of the design, as FoldLanes counts them.
double lane_cost(const Table& x, double work);

}  // namespace loofit
