// Reading and writing the knots of an ElasticNetPath.
#pragma once

#include "linear/model/penalty.hpp"

namespace loofit {

/// Whether the path is known down to l1.
bool covers(const ElasticNetPath& path, double l1);

Solution solution_at(const ElasticNetPath& path, double l1);

void append_knot(ElasticNetPath& path, double l1, IdSpan features, In coef);
void keep_knots(ElasticNetPath& path, Index knots);

}  // namespace loofit
