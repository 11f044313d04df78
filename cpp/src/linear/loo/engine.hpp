// What the four ways to a held-out residual have in common.
#pragma once

#include <functional>

#include "linear/lars/path_solver.hpp"
#include "linear/model/dataset.hpp"
#include "tuning/error_curve.hpp"

namespace loofit {

/// Dividing by a smaller 1 - leverage would leave fewer than eight digits.
constexpr double kLeastSlack = 1e-8;

/// One path of one data set, and the model that is left out along it.
struct LooProblem {
  const Dataset& data;
  const PathSolver& path;
  const ModelOptions& model;
  bool relax;
  /// By position. An engine that comes by a row's leverage on the way leaves it here, if not null.
  Vector* leverage = nullptr;
};

/// The full fit at one pair of penalties, in standard form.
struct FitPoint {
  FitPoint(const LooProblem& loo, double l1)
      : data(loo.data),
        penalty(loo.path.penalty()),
        l(l1 / penalty.unit),
        solution(loo.path.solution_at(l1)),
        relax(loo.relax),
        leverage(loo.leverage) {}

  const Dataset& data;
  const Penalty& penalty;
  double l;
  Solution solution;
  bool relax;
  Vector* leverage;
};

/// The units from `first` up to `last`, all of one kind, at the penalty with position `point`.
struct LooTask {
  Index point;
  Index first;
  Index last;
};
using LooTasks = std::vector<LooTask>;

/// Receives the standardized residuals of a task's rows. Calls with the same lane never overlap,
/// and come in a fixed order.
using ResidualSink = std::function<void(Index lane, const LooTask& task, const double* residuals)>;
constexpr Index kResidualLanes = 32;

class LooEngine {
 public:
  virtual ~LooEngine() = default;

  [[nodiscard]] virtual Engine name() const = 0;
  /// Rough nanoseconds for one unit of a kind, or infinity where the engine does not apply.
  [[nodiscard]] virtual double cost(double l1, UnitKind kind) const = 0;
  /// Gives the sink the residuals of `tasks`, which are sorted by point, and returns the units that
  /// it declines. `l1` descends from where the last call ended.
  virtual LooTasks run(VectorView l1, const LooTasks& tasks, const ResidualSink& sink,
                       Workers& workers) = 0;
};

/// Keeps the partition of the full fit. It works from the entries of a tall and thin source, and
/// otherwise from the path's own factor, whose changes must be logged. It declines a unit if
/// 1 - leverage is lost in rounding, or is lower than `guard` allows.
std::unique_ptr<LooEngine> closed_form_engine(const LooProblem& loo, std::optional<Guard> guard);
/// The others are exact: a refit may choose another partition.
std::unique_ptr<LooEngine> pivot_engine(const LooProblem& loo);
std::unique_ptr<LooEngine> dual_engine(const LooProblem& loo);
std::unique_ptr<LooEngine> refit_engine(const LooProblem& loo);

/// Base of the engines that take one penalty at a time.
class PointwiseEngine : public LooEngine {
 public:
  explicit PointwiseEngine(const LooProblem& loo) : loo_(loo) {}

  LooTasks run(VectorView l1, const LooTasks& tasks, const ResidualSink& sink,
               Workers& workers) final;

 protected:
  /// Writes the residuals of `units` at their positions, and returns the units that it declines.
  virtual Ids solve(double l1, IdSpan units, Vector& residuals, Workers& workers) const = 0;

  LooProblem loo_;
};

}  // namespace loofit
