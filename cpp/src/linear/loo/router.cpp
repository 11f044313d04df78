#include "linear/loo/router.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "loss/squared.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

void add_errors(const Dataset& data, Index first, Index last, const double* residuals,
                ErrorSums& errors) {
  const Units& units = data.units;
  const Index singles = std::clamp(units.singles, first, last);
  if (singles > first)
    SquaredError::add_rows(errors, singles - first, residuals, &data.shares[first]);
  for (Index unit = singles; unit < last; ++unit) {
    const Index at = units.start(unit);
    errors.add_unit(SquaredError::total(units.rows_of(unit).size,
                                        residuals + (at - units.start(first)), &data.shares[at]),
                    data.share_of(unit));
  }
}

Index units_in(const LooTasks& tasks) {
  Index units = 0;
  for (const LooTask& task : tasks) units += task.last - task.first;
  return units;
}

}  // namespace

UnitWeights unit_weights(const Dataset& data) {
  UnitWeights weights;
  for (Index unit = 0; unit < data.units.weighted; ++unit) {
    weights.add(unit < data.units.singles ? data.shares[unit] : data.share_of(unit));
  }
  return weights;
}

ErrorSums errors_of(const Dataset& data, const Vector& residuals) {
  ErrorSums errors;
  add_errors(data, 0, data.units.weighted, residuals.data(), errors);
  return errors;
}

LooRouter::LooRouter(const LooProblem& loo) : loo_(loo) {
  engines_.push_back(pivot_engine(loo));
  engines_.push_back(dual_engine(loo));
  engines_.push_back(refit_engine(loo));
}

void LooRouter::admit_closed_form(std::optional<Guard> guard) {
  engines_.push_back(closed_form_engine(loo_, guard));
}

std::vector<ErrorSums> LooRouter::errors(VectorView l1, Workers& workers) {
  std::vector<ErrorSums> by_lane(kResidualLanes * l1.size), total(l1.size);
  const auto add = [&](Index lane, const LooTask& task, const double* residuals) {
    add_errors(loo_.data, task.first, task.last, residuals, by_lane[lane * l1.size + task.point]);
  };
  route(l1, loo_.data.units.weighted, add, workers);
  for (Index i = 0; i < length(by_lane); ++i) total[i % l1.size].merge(by_lane[i].sums.data());
  return total;
}

Matrix LooRouter::residuals(VectorView l1, Workers& workers) {
  const Units& units = loo_.data.units;
  Matrix all(loo_.data.y.size(), l1.size);
  const auto copy = [&](Index /*lane*/, const LooTask& task, const double* residuals) {
    std::copy_n(residuals, units.rows_of(task.first, task.last).size,
                &all(units.start(task.first), task.point));
  };
  route(l1, units.size(), copy, workers);
  return all;
}

double LooRouter::cost(double l1) const {
  const Units& units = loo_.data.units;
  double total = 0;
  Index first = 0;
  for (const Index last : {units.singles, units.small, units.weighted}) {
    double least = kInfinity;
    for (const auto& engine : engines_)
      least = std::min(least, engine->cost(l1, units.kind_of(first)));
    if (last > first) total += least * static_cast<double>(last - first);
    first = last;
  }
  return total;
}

void LooRouter::route(VectorView l1, Index unit_count, const ResidualSink& sink, Workers& workers) {
  const Units& units = loo_.data.units;
  std::vector<LooTasks> queues(engines_.size());
  // Passes a task to the engine that comes next by cost, after the one that declined it.
  const auto assign = [&](const LooTask& task, Index declined_by) {
    const auto rank = [&](Index e) {
      return std::pair(engines_[e]->cost(l1[task.point], units.kind_of(task.first)), e);
    };
    const auto after = declined_by < 0 ? std::pair(-kInfinity, declined_by) : rank(declined_by);
    std::pair<double, Index> next(kInfinity, -1);
    for (Index e = 0; e < length(engines_); ++e) {
      if (const auto ranked = rank(e); ranked > after) next = std::min(next, ranked);
    }
    if (next.second < 0) give_up("no engine could leave out row ", units.rows_of(task.first)[0]);
    queues[next.second].push_back(task);
  };
  for (Index point = 0; point < l1.size; ++point) {
    Index first = 0;
    for (const Index last : {units.singles, units.small, units.weighted, unit_count}) {
      if (last > first) assign({point, first, last}, -1);
      first = last;
    }
  }
  // Refits go last and at once, since a path cannot go back to a larger l1.
  const auto waiting = [&] {
    Index chosen = -1;
    for (Index e = 0; e < length(engines_); ++e) {
      if (!queues[e].empty() && (chosen < 0 || engines_[e]->name() < engines_[chosen]->name()))
        chosen = e;
    }
    return chosen;
  };
  for (Index e = waiting(); e >= 0; e = waiting()) {
    LooTasks tasks = std::exchange(queues[e], {});
    std::sort(tasks.begin(), tasks.end(), [](const LooTask& a, const LooTask& b) {
      return std::tie(a.point, a.first) < std::tie(b.point, b.first);
    });
    const LooTasks declined = engines_[e]->run(l1, tasks, sink, workers);
    if (units_in(declined) < units_in(tasks)) used_.insert(engines_[e]->name());
    for (const LooTask& task : declined) assign(task, e);
  }
}

}  // namespace loofit
