// Least squares where the path cannot reach it, since the columns are too nearly collinear.
#pragma once

#include "linear/model/least_squares.hpp"

namespace loofit {

/// Whether plain least squares is among the candidates, or the only one.
bool admits_least_squares(const ElasticNetOptions& options);
bool demands_least_squares(const ElasticNetOptions& options);

/// The fit at l1 = l2 = 0 through an OrthonormalBasis. Its path, curves and intervals mean nothing.
ElasticNetFit accurate_least_squares(const Source& source, Index target, const Problem& problem,
                                     IdSpan groups, const ElasticNetOptions& options,
                                     Workers& workers);

/// Puts such a fit in the place of the one that a search chose, if it is demanded or clearly
/// better. Returns whether it did.
bool prefer_least_squares(ElasticNetFit& chosen, ElasticNetFit accurate, ElasticNetPath lasso_path,
                          const ElasticNetOptions& options);

}  // namespace loofit
