#include "linear/loo/engine.hpp"

#include <algorithm>

namespace loofit {

LooTasks PointwiseEngine::run(VectorView l1, const LooTasks& tasks, const ResidualSink& sink,
                              Workers& workers) {
  LooTasks declined;
  Vector residuals(loo_.data.y.size());
  for (auto task = tasks.begin(); task != tasks.end();) {
    const Index point = task->point;
    const auto first = task;
    Ids units;
    for (; task != tasks.end() && task->point == point; ++task) {
      for (Index unit = task->first; unit < task->last; ++unit) units.push_back(unit);
    }
    Ids failed = solve(l1[point], units, residuals, workers);
    std::sort(failed.begin(), failed.end());
    std::for_each(first, task, [&](LooTask rest) {
      auto next = std::lower_bound(failed.begin(), failed.end(), rest.first);
      for (; rest.first < rest.last; ++next) {
        const Index end = next == failed.end() ? rest.last : std::min(*next, rest.last);
        if (end > rest.first)
          sink(0, {point, rest.first, end}, &residuals[loo_.data.units.start(rest.first)]);
        if (end == rest.last) break;
        declined.push_back({point, end, end + 1});
        rest.first = end + 1;
      }
    });
  }
  return declined;
}

}  // namespace loofit
