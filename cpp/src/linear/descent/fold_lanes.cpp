#include "linear/descent/fold_lanes.hpp"

namespace loofit {
namespace {

/// A fold is solved until a sweep lowers its training error by less than this share.
constexpr double kCurveProgress = 5e-5;
/// What a curve makes do with, where sweeps crawl.
constexpr double kRoughProgress = 5e-3;
/// From the solution on all rows, what is left undone flatters the held-out error.
constexpr double kFinalProgress = 1e-3;
/// Single precision resolves no less.
constexpr double kLeastProgress = 1e-11;
/// Products with a smaller share would underflow.
constexpr double kLeastLaneShare = 1e-18;

template <int L>
ByLaneOf<float, L> shares_of(const FoldPlan& plan, Index first) {
  const auto exact = plan.weights->array() / plan.total_weight;
  const Eigen::VectorXf all = (exact > kLeastLaneShare).select(exact, 0).cast<float>();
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

}  // namespace

Index fewest_folds(Index rows, Index features, Index outputs) {
  return rows >= 50 * features * outputs || rows * outputs > 250'000 ? 8 : 32;
}

FoldLanes::FoldLanes(const DescentProblem<float>& problem, const FoldPlan& plan, Index most_sweeps)
    : problem_(problem),
      most_sweeps_(most_sweeps),
      plan_(plan),
      width_(fewest_folds(problem.design.rows(), problem.penalty.lasso.size(),
                          problem.loss.traits.outputs) /
             2),
      bundles_(block_count(length(plan.tests), width_)) {}

template <int L>
FoldLanes::Reached FoldLanes::solve_bundle(Index bundle, const Request& request, FoldFits& fits,
                                           double& work, Workers& workers) {
  using Solver = Newton<float, L>;
  const Index first = bundle * L, folds = std::min<Index>(L, length(plan_.tests) - first);
  if (bundles_[bundle].index() == 0) {
    bundles_[bundle]
        .emplace<Solver>(problem_, shares_of<L>(plan_, first), plan_.penalty, workers)
        .start_from(request.start, workers);
  }
  auto& solver = std::get<Solver>(bundles_[bundle]);
  work = -solver.work();
  const auto solves_to = [&](double progress) {
    return solver.solve(request.l, {std::max(progress, kLeastProgress)}, most_sweeps_, workers);
  };
  Reached reached = Reached::closely;
  if (!solves_to(request.progress))
    reached = request.rough_progress > request.progress && solves_to(request.rough_progress)
                  ? Reached::roughly
                  : Reached::nothing;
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
  return reached;
}

FoldFits FoldLanes::solve_all(const Request& request, Workers& workers) {
  FoldFits fits;
  fits.held_out.resize(plan_.tests.size());
  std::vector<double> work(bundles_.size());
  std::vector<Reached> reached(bundles_.size());
  workers.parallel_for(length(bundles_), kInfinity, [&](Index b) {
    reached[b] = width_ == 4 ? solve_bundle<4>(b, request, fits, work[b], workers)
                             : solve_bundle<16>(b, request, fits, work[b], workers);
  });
  work_ += as_eigen(work).sum();
  const Reached worst = *std::min_element(reached.begin(), reached.end());
  fits.converged = worst != Reached::nothing;
  fits.closely = worst == Reached::closely;
  return fits;
}

FoldFits FoldLanes::step_to(double l, const Coefficients& start, double error_scale,
                            Workers& workers) {
  return solve_all(
      {l, start, kCurveProgress * error_scale, kRoughProgress * error_scale, State::kept}, workers);
}

FoldFits FoldLanes::around(double l, const Coefficients& start, double error_scale,
                           double closeness, Workers& workers) {
  const double progress =
      kFinalProgress * closeness * error_scale / static_cast<double>(plan_.tests.size());
  return solve_all({l, start, progress, kCurveProgress * error_scale, State::dropped}, workers);
}

}  // namespace loofit
