#pragma once

#include "linear/loo/engine.hpp"

namespace loofit {

/// The diagonal of the hat matrix on the fit's partition, by position.
Vector leverage_of(const FitPoint& fit, Workers& workers);

}  // namespace loofit
