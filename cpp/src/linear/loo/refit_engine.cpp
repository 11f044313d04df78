// Exact LOO by a path of its own for each unit, which serves all the penalties where it is wanted.

#include <map>

#include "linear/loo/engine.hpp"
#include "linear/loo/refit.hpp"

namespace loofit {
namespace {

class RefitEngine : public LooEngine {
 public:
  explicit RefitEngine(const LooProblem& loo) : loo_(loo) {}

  [[nodiscard]] Engine name() const override { return Engine::refit; }

  // A product with all the features at each knot, after a pass to standardize them.
  [[nodiscard]] double cost(double l1, UnitKind /*kind*/) const override {
    const Problem& problem = *loo_.data.problem;
    const Index size = loo_.path.size_at(l1) + 30;
    const Table& x = loo_.data.source.x;
    const double pass = x.is_sparse() ? flops(x.by_rows().entries() + 4 * x.rows(), 1)
                                      : 0.1 * flops(x.rows(), x.cols());
    return 1e5 +
           static_cast<double>(size) *
               (0.1 * flops(size, size) + (problem.columns ? pass : 0.1 * flops(size, x.cols())));
  }

  LooTasks run(VectorView l1, const LooTasks& tasks, const ResidualSink& sink,
               Workers& workers) override {
    const Dataset& data = loo_.data;
    std::map<Index, Ids> points_by_unit;
    for (const LooTask& task : tasks) {
      for (Index unit = task.first; unit < task.last; ++unit)
        points_by_unit[unit].push_back(task.point);
    }
    const std::vector<std::pair<Index, Ids>> jobs(points_by_unit.begin(), points_by_unit.end());
    const Index lanes = std::min(length(jobs), kResidualLanes), size = data.problem->size();
    const Index room =
        data.source.has_moments() ? std::min<Index>(2'000'000 / size / size, 64) : 10;
    for (const auto& job : jobs) {
      if (length(kept_) < room) kept_[job.first];
    }
    workers.parallel_for(lanes, flops(length(jobs), 1000 + size, 100 * size), [&](Index lane) {
      for (Index job = lane; job < length(jobs); job += lanes) {
        const auto& [unit, points] = jobs[job];
        std::unique_ptr<Refit> passing;
        const auto kept = kept_.find(unit);
        auto& refit = kept != kept_.end() ? kept->second : passing;
        if (!refit)
          refit = Refit::without_unit(data, unit, loo_.model, loo_.path.penalty().l2, workers);
        const std::vector<double> wanted = as_std(gather(as_eigen(l1), points));
        const IdSpan rows = data.units.rows_of(unit);
        Matrix residuals(rows.size, length(points));
        const auto take = [&](Index first, const Matrix& block) {
          residuals.middleRows(first, block.rows()) = block;
        };
        refit->predict(wanted, loo_.relax, rows, take, workers);
        for (Index i = 0; i < length(points); ++i)
          sink(lane, {points[i], unit, unit + 1}, &residuals(0, i));
      }
    });
    return {};
  }

 private:
  LooProblem loo_;
  std::map<Index, std::unique_ptr<Refit>> kept_;  // By unit, to go on from next time.
};

}  // namespace

std::unique_ptr<LooEngine> refit_engine(const LooProblem& loo) {
  return std::make_unique<RefitEngine>(loo);
}

}  // namespace loofit
