// Reading and writing the knots of an ElasticNetPath.
#pragma once

#include "lars/penalty.hpp"

namespace loofit {

/// A penalty lies `fraction` of the way from `knot` to the next one.
struct PathPosition {
  Index knot;
  double fraction;
};

/// Snaps to a knot within rounding, and throws where the path is not known.
PathPosition locate(const ElasticNetPath& path, double l1);

/// Whether the path is known down to l1.
bool covers(const ElasticNetPath& path, double l1);

Solution solution_at(const ElasticNetPath& path, double l1);

void append_knot(ElasticNetPath& path, double l1, IdSpan features, In coef);
void keep_knots(ElasticNetPath& path, Index knots);

}  // namespace loofit
