// Exact LOO where so many features are active that each refit changes hundreds of them.
//
// A refit's residual minimizes a convex piecewise quadratic, and on the full fit's partition that
// is the closed form. Conjugate gradients, preconditioned by the full fit's system, add the effect
// of the features that change side. A block of units shares each pass over X.

#include <algorithm>
#include <cmath>

#include "linalg/line_search.hpp"
#include "linear/lars/dual_solver.hpp"
#include "linear/loo/engine.hpp"

namespace loofit {
namespace {

constexpr int kMostIterations = 300;
constexpr double kAccuracy = 3e-9;  // Of a residual, as a share of the spread of y.
constexpr double kLongestStep = 2;

/// What the units of one call share.
struct Base {
  Base(const FitPoint& point, const Columns& dual_columns, Workers& workers)
      : fit(point),
        columns(dual_columns),
        all_features(id_range(0, columns.size())),
        lower(Vector::Constant(columns.size(), -kInfinity)),
        upper(Vector::Constant(columns.size(), kInfinity)) {
    const DualSolver solver(columns, fit.penalty, fit.solution, workers);
    const Matrix root = solver.system().residual_root(workers);
    response_map = product(root, root, Transposed::left);
    at_zero = solver.residual_at_zero();
    shrinkage = fit.l * solver.residual_slope();
    signs = solver.signs();
    for (const Index j : fit.penalty.allowed) {
      if (fit.penalty.ridge[j] == 0) continue;
      const double bound = fit.l * fit.penalty.lasso[j];
      if (signs[j] > 0) lower[j] = bound;
      if (signs[j] < 0) upper[j] = -bound;
      if (signs[j] == 0) upper[j] = bound;
      if (signs[j] == 0 && !fit.penalty.positive) lower[j] = -bound;
    }
  }

  [[nodiscard]] bool changes_side(Index j, double correlation) const {
    return correlation < lower[j] || correlation > upper[j];
  }

  /// The true coefficient at this correlation, minus what the full fit's partition gives.
  [[nodiscard]] double surplus(Index j, double correlation) const {
    const double bound = fit.l * fit.penalty.lasso[j];
    const double excess = std::max(fit.penalty.push(correlation) - bound, 0.0);
    const double assumed = signs[j] == 0 ? 0 : correlation - signs[j] * bound;
    return (std::copysign(excess, correlation) - assumed) / fit.penalty.ridge[j];
  }

  const FitPoint& fit;
  const Columns& columns;
  Ids all_features;
  Vector lower, upper, signs;
  Matrix response_map;  // From a response to its residual, on the full fit's partition.
  Vector at_zero, shrinkage;
};

/// The refit of one unit. Its residual is the closed form's plus precondition(push_).
class DualRefit {
 public:
  DualRefit(const Base& base, Index unit, Workers& workers)
      : base_(base), unit_(unit), correction_(base.fit.data.correction(base.fit.penalty, unit)) {
    const Dataset& data = base.fit.data;
    for (const Index row : data.units.rows_of(unit)) {
      if (base.columns.root_shares[row] > 0) rows_.push_back(row);
    }
    const Index size = length(rows_);
    Matrix corner(size, size);
    for (Index j = 0; j < size; ++j) corner.col(j) = gather(base.response_map.col(rows_[j]), rows_);
    usable_ = size == data.units.rows_of(unit).size && (corner.diagonal().array() > 1e-12).all();
    if (!usable_) return;
    auto factor = UpdatableCholesky::of(corner, workers);
    usable_ = factor.has_value();
    if (!factor) return;
    corner_ = std::move(*factor);
    for (Index j = 0; j < size; ++j) {
      usable_ = usable_ && corner_.pivot(j) > 1e-6;
      tolerance_ =
          std::min(tolerance_, kAccuracy * corner_.pivot(j) * base.columns.root_shares[rows_[j]]);
    }
    kept_ = correction_.rescale / base.fit.penalty.rescale * base.at_zero + base.shrinkage;
    direction = without_unit(kept_);
    push_ = direction_push_ = last_gradient_ = Vector::Zero(kept_.size());
  }

  [[nodiscard]] Index unit() const { return unit_; }
  [[nodiscard]] bool usable() const { return usable_; }

  /// Takes Z'direction and moves along it. Returns the gradient at the new point.
  Vector advance(const Eigen::Ref<const Vector>& change) {
    Ids changed;
    if (correlations_.size() == 0) {
      correlations_ = change;
      changed = base_.all_features;
    } else {
      for (Index j = 0; j < change.size(); ++j) {
        if (base_.changes_side(j, correlations_[j]) ||
            base_.changes_side(j, correlations_[j] + kLongestStep * change[j])) {
          changed.push_back(j);
        }
      }
      const double at_start = push_.dot(direction), curvature = direction_push_.dot(direction);
      const double t = line_search(
          [&](double at) {
            double slope = at_start + at * curvature;
            for (const Index j : changed)
              slope += change[j] * base_.surplus(j, correlations_[j] + at * change[j]);
            return slope;
          },
          kLongestStep);
      push_ += t * direction_push_;
      correlations_ += t * change;
    }
    changed.erase(std::remove_if(changed.begin(), changed.end(),
                                 [&](Index j) { return !base_.changes_side(j, correlations_[j]); }),
                  changed.end());
    const Vector surplus = Vector::NullaryExpr(length(changed), [&](Index i) {
      return base_.surplus(changed[i], correlations_[changed[i]]);
    });
    surplus_fit_ = base_.columns.combine(changed, surplus);
    return push_ + surplus_fit_;
  }

  /// Takes the gradient and response_map times it. Sets the next direction, unless converged.
  bool turn(const Vector& gradient, const Vector& mapped) {
    const Vector descent = without_unit(mapped);
    const double size = gradient.dot(descent);
    if (size <= tolerance_ * tolerance_) return false;
    const double memory = std::max((size - last_gradient_.dot(descent)) / last_size_, 0.0);
    const bool restart = !(memory * gradient.dot(direction) < size / 2);
    direction = (restart ? 0 : memory) * direction - descent;
    direction_push_ = (restart ? 0 : memory) * direction_push_ - gradient;
    last_gradient_ = gradient;
    last_size_ = size;
    return true;
  }

  void write(Vector& residuals) const {
    const Dataset& data = base_.fit.data;
    Vector indicators = gather(kept_, rows_);
    for (Index i = 0; i < length(rows_); ++i)
      indicators[i] -= base_.response_map.col(rows_[i]).dot(surplus_fit_);
    corner_.solve(indicators);
    for (Index i = 0, at = data.units.start(unit_); i < length(rows_); ++i, ++at) {
      residuals[at] = correction_.residual(data.y[at], base_.fit.penalty.rescale * indicators[i] /
                                                           base_.columns.root_shares[rows_[i]]);
    }
  }

  Vector direction;  ///< At first, the closed form's residual itself.

 private:
  /// Turns a residual of the full fit into that of a fit without the unit.
  [[nodiscard]] Vector without_unit(Vector residual) const {
    Vector indicators = gather(residual, rows_);
    corner_.solve(indicators);
    for (Index i = 0; i < length(rows_); ++i)
      residual -= indicators[i] * base_.response_map.col(rows_[i]);
    for (const Index row : rows_) residual[row] = 0;
    return residual;
  }

  const Base& base_;
  Index unit_;
  Dataset::Correction correction_;
  Ids rows_;
  UpdatableCholesky corner_;
  bool usable_;
  double tolerance_ = kInfinity, last_size_ = kInfinity;
  Vector kept_, correlations_, push_, direction_push_, surplus_fit_, last_gradient_;
};

/// Returns the units that it declines.
Ids solve_block(const Base& base, IdSpan units, Vector& residuals, Workers& workers) {
  std::vector<std::unique_ptr<DualRefit>> open;
  Ids declined;
  for (const Index unit : units) {
    auto refit = std::make_unique<DualRefit>(base, unit, workers);
    if (refit->usable()) {
      open.push_back(std::move(refit));
    } else {
      declined.push_back(unit);
    }
  }
  for (int iteration = 0; iteration < kMostIterations && !open.empty(); ++iteration) {
    Matrix vectors(base.at_zero.size(), length(open));
    for (Index i = 0; i < vectors.cols(); ++i) vectors.col(i) = open[i]->direction;
    const Matrix changes = base.columns.products(base.all_features, vectors, workers);
    for (Index i = 0; i < vectors.cols(); ++i) vectors.col(i) = open[i]->advance(changes.col(i));
    const Matrix mapped = product(base.response_map, vectors);
    for (Index i = 0; i < vectors.cols(); ++i) {
      if (open[i]->turn(vectors.col(i), mapped.col(i))) continue;
      open[i]->write(residuals);
      open[i].reset();
    }
    open.erase(std::remove(open.begin(), open.end(), nullptr), open.end());
  }
  for (const auto& refit : open) declined.push_back(refit->unit());
  return declined;
}

/// A row without weight changes nothing by leaving.
void predict_weightless(const FitPoint& fit, const Ids& units, Vector& residuals,
                        Workers& workers) {
  const Dataset& data = fit.data;
  if (units.empty()) return;
  Ids rows;
  for (const Index unit : units) rows.push_back(data.units.rows_of(unit)[0]);
  const Vector fitted = combined(data.source.x, data.problem->x_scaling, fit.solution.features,
                                 fit.solution.coef, rows, workers);
  for (Index i = 0; i < fitted.size(); ++i) {
    const Index at = data.units.start(units[i]);
    residuals[at] = data.y[at] - fit.penalty.rescale * fitted[i];
  }
}

class DualEngine : public PointwiseEngine {
 public:
  explicit DualEngine(const LooProblem& loo)
      : PointwiseEngine(loo),
        form_(loo.relax ? std::nullopt : dual_form_of(*loo.data.problem, loo.path.penalty())) {}

  [[nodiscard]] Engine name() const override { return Engine::dual; }

  // Passes over X, the more of them the less the ridge holds the refits to the full fit.
  [[nodiscard]] double cost(double l1, UnitKind kind) const override {
    if (!form_ || kind == UnitKind::large_group || loo_.path.size_at(l1) <= form_->size)
      return kInfinity;
    const Table& x = loo_.data.source.x;
    const auto rows = static_cast<double>(x.rows());
    const double pass = 0.02 * rows * rows + 4 * static_cast<double>(x.cols()) +
                        (x.is_sparse() ? 0.2 * static_cast<double>(x.by_rows().entries())
                                       : 0.02 * rows * static_cast<double>(x.cols()));
    const Penalty& penalty = loo_.path.penalty();
    const double free = std::max(1 - static_cast<double>(loo_.path.size_at(l1)) / rows, 0.0);
    const double passes = l1 == 0 ? 1
                                  : 8 + 25 * free * std::sqrt(penalty.l2_unit / penalty.l2) +
                                        5 * std::log1p(penalty.l2_unit / penalty.l2);
    return passes * pass + 0.05 * rows * rows;
  }

 private:
  Ids solve(double l1, IdSpan units, Vector& residuals, Workers& workers) const override {
    const FitPoint fit(loo_, l1);
    Ids weighted, weightless;
    for (const Index unit : units)
      (unit < fit.data.units.weighted ? weighted : weightless).push_back(unit);
    predict_weightless(fit, weightless, residuals, workers);
    if (weighted.empty() || !form_) return weighted;
    const Base base(fit, *form_->columns, workers);
    constexpr Index kBlock = 50;
    std::vector<Ids> declined(block_count(length(weighted), kBlock));
    const double cost = flops(length(weighted) * base.at_zero.size(), base.columns.size(), 20);
    workers.parallel_for(length(declined), cost, [&](Index block) {
      declined[block] =
          solve_block(base, slice(weighted, block * kBlock, kBlock), residuals, workers);
    });
    return joined(declined);
  }

  std::optional<DualForm> form_;
};

}  // namespace

std::unique_ptr<LooEngine> dual_engine(const LooProblem& loo) {
  return std::make_unique<DualEngine>(loo);
}

}  // namespace loofit
