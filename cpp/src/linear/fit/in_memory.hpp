#pragma once

#include "data/source.hpp"

namespace loofit {

/// Tunes and fits one target that is all in memory. It reports its progress if it is the only one.
ElasticNetFit fit_in_memory(const Source& source, Index target, IdSpan groups,
                            const ElasticNetOptions& options, Workers& workers);

}  // namespace loofit
