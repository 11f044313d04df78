#pragma once

#include "data/source.hpp"
#include "loss/families.hpp"

namespace loofit {

void require_valid(const GlmOptions& options, Index features);

/// Checks y, and whatever else the family takes, row by row.
void require_valid(const GlmData& data, Family family, Index rows);

/// Requires something to learn among the rows of positive weight.
void require_variety(const Outcome& outcome, Family family);
/// The same where only the moments of y are known.
void require_variety(Family family, double size_of_y, double spread_of_y);

}  // namespace loofit
