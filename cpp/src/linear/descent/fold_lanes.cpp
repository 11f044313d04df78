#include "linear/descent/fold_lanes.hpp"

namespace loofit {
namespace {

/// A fold is solved until a sweep lowers its training error by less than this share.
constexpr double kCurveProgress = 5e-5;
/// From the solution on all rows, what is left undone flatters the held-out error.
constexpr double kFinalProgress = 1e-3;
/// Single precision resolves no less.
constexpr double kLeastProgress = 1e-11;
/// Squared error has the exact path to fall back on, and the other losses have nothing.
constexpr Index kMostSweeps = 400, kMostNewtonSweeps = 4000;

template <int L>
ByLaneOf<float, L> shares_of(const FoldPlan& plan, Index first) {
  const Eigen::VectorXf all = (*plan.weights / plan.total_weight).cast<float>();
  ByLaneOf<float, L> shares(L, all.size());
  // A spare lane repeats the fit to all rows, which takes no longer than the others.
  for (Index row = 0; row < all.size(); ++row) shares.col(row).setConstant(all[row]);
  for (Index fold = first; fold < std::min(first + L, length(plan.tests)); ++fold) {
    if (plan.trains.empty() || plan.trains[fold] == nullptr) {
      for (const Index row : plan.tests[fold]) shares(fold - first, row) = 0;
    } else {
      shares.row(fold - first).setZero();
      for (const Index row : *plan.trains[fold]) shares(fold - first, row) += all[row];
    }
  }
  return shares;
}

Index most_sweeps(const Loss& loss) {
  return loss.traits.quadratic ? kMostSweeps : kMostNewtonSweeps;
}

}  // namespace

Index fewest_folds(Index rows, Index features, Index outputs) {
  return rows >= 50 * features * outputs || rows * outputs > 250'000 ? 8 : 32;
}

FoldLanes::FoldLanes(const DescentProblem<float>& problem, const FoldPlan& plan)
    : problem_(problem),
      plan_(plan),
      width_(fewest_folds(problem.design.rows(), problem.penalty.lasso.size(),
                          problem.loss.traits.outputs) /
             2),
      bundles_(block_count(length(plan.tests), width_)) {}

template <int L>
bool FoldLanes::solve_bundle(Index bundle, const Request& request, FoldFits& fits, double& work,
                             Workers& workers) {
  using Solver = Newton<float, L>;
  const Index first = bundle * L, folds = std::min<Index>(L, length(plan_.tests) - first);
  if (bundles_[bundle].index() == 0) {
    bundles_[bundle]
        .emplace<Solver>(problem_, shares_of<L>(plan_, first), plan_.penalty, workers)
        .start_from(request.start, workers);
  }
  auto& solver = std::get<Solver>(bundles_[bundle]);
  work = -solver.work();
  const bool converged = solver.solve(request.l, {std::max(request.progress, kLeastProgress)},
                                      request.most_sweeps, workers);
  work += solver.work();
  const Index outputs = problem_.loss.traits.outputs;
  for (Index lane = 0; lane < folds; ++lane) {
    const Ids& rows = plan_.tests[first + lane];
    fits.held_out[first + lane] = Matrix::NullaryExpr(length(rows), outputs, [&](Index i, Index k) {
      return solver.predictor(k, lane, rows[i]);
    });
  }
  if (bundle == 0) {
    const Index leading = plan_.tests[0].empty() ? 1 : folds;
    fits.coefficients = solver.mean_of(leading);
    fits.size = solver.mean_size(leading);
    fits.fitted = Matrix::NullaryExpr(problem_.design.rows(), outputs, [&](Index row, Index k) {
      return solver.predictor(k, 0, row);
    });
  }
  if (request.state == State::dropped) bundles_[bundle].emplace<0>();
  return converged;
}

FoldFits FoldLanes::solve_all(const Request& request, Workers& workers) {
  FoldFits fits;
  fits.held_out.resize(plan_.tests.size());
  std::vector<double> work(bundles_.size());
  std::atomic<bool> converged{true};
  workers.parallel_for(length(bundles_), kInfinity, [&](Index b) {
    if (!(width_ == 4 ? solve_bundle<4>(b, request, fits, work[b], workers)
                      : solve_bundle<16>(b, request, fits, work[b], workers)))
      converged = false;
  });
  work_ += as_eigen(work).sum();
  fits.converged = converged;
  return fits;
}

FoldFits FoldLanes::step_to(double l, const Coefficients& start, double error_scale,
                            Workers& workers) {
  return solve_all(
      {l, start, kCurveProgress * error_scale, most_sweeps(problem_.loss), State::kept}, workers);
}

FoldFits FoldLanes::around(double l, const Coefficients& start, double error_scale,
                           Workers& workers) {
  const double progress = kFinalProgress * error_scale / static_cast<double>(plan_.tests.size());
  return solve_all({l, start, progress, most_sweeps(problem_.loss), State::dropped}, workers);
}

}  // namespace loofit
