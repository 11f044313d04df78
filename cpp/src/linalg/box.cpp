#include "linalg/box.hpp"

#include "linalg/cholesky.hpp"

namespace loofit {

Vector minimized_in_box(Matrix hessian, double rounding, Vector descent, Vector start,
                        const Vector& lowest, const Vector& highest, Workers& workers) {
  const Vector unit =
      hessian.diagonal().cwiseMax(std::numeric_limits<double>::min()).cwiseSqrt().cwiseInverse();
  // Rounding may have put a correlation a little beyond 1.
  hessian = (unit.asDiagonal() * hessian * unit.asDiagonal()).cwiseMax(-1).cwiseMin(1);
  hessian.diagonal().setOnes();
  auto factor = UpdatableCholesky::try_regularized(hessian, rounding, workers);
  if (!factor) return start;
  descent = descent.cwiseProduct(unit);
  Ids free = id_range(0, start.size());
  while (!free.empty()) {
    workers.checkpoint();
    Vector step = gather(descent, free);
    factor->solve(step);
    step = step.cwiseProduct(gather(unit, free));
    double share = 1;
    Index stopped = -1;
    const auto wall = [&](Index i) { return (step[i] < 0 ? lowest : highest)[free[i]]; };
    for (Index i = 0; i < step.size(); ++i) {
      const double room = std::abs(wall(i) - start[free[i]]);
      if (room >= share * std::abs(step[i])) continue;
      share = room / std::abs(step[i]);
      stopped = i;
    }
    for (Index i = 0; i < step.size(); ++i) start[free[i]] += share * step[i];
    if (stopped < 0) break;
    start[free[stopped]] = wall(stopped);
    descent *= 1 - share;
    factor->remove(stopped);
    free.erase(free.begin() + stopped);
  }
  return start;
}

}  // namespace loofit
