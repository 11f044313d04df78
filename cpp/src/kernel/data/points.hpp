#pragma once

#include "support/indices.hpp"
#include "support/random.hpp"
#include "support/workers.hpp"

namespace loofit::kernel {

/// A view of row-major coordinates.
struct Points {
  const double* data = nullptr;
  Index count = 0;
  Index dims = 0;

  const double* operator[](Index i) const { return data + i * dims; }
};

/// The coordinate of a categorical value that was not seen in training. It matches every level.
constexpr double kUnseenLevel = -1;

}  // namespace loofit::kernel
