#include "linear/descent/fold_lanes.hpp"

#include "linear/descent/polish.hpp"
#include "loss/squared.hpp"
#include "support/random.hpp"

namespace loofit {
namespace {

const SquaredError kSquaredError;

/// A fold is solved until a sweep lowers its training error by less than this share.
constexpr double kCurveProgress = 5e-5;
/// From the solution on all rows, what is left undone flatters the held-out error.
constexpr double kFinalProgress = 1e-3;
/// Single precision resolves no less.
constexpr double kLeastProgress = 1e-11;
constexpr Index kMostSweeps = 400;

Index lane_count(const Dataset& data) {
  const Index rows = data.source.x.rows();
  return rows >= 50 * data.problem->size() || rows > 250'000 ? 4 : 16;
}

template <int L>
Eigen::Array<float, L, Eigen::Dynamic> shares_of(const FoldPlan& plan, Index first, double total) {
  const Eigen::VectorXf all = (*plan.weights / total).cast<float>();
  Eigen::Array<float, L, Eigen::Dynamic> shares =
      Eigen::Array<float, L, Eigen::Dynamic>::Zero(L, all.size());
  const Index lanes = std::min<Index>(L, length(plan.tests) - first);
  if (plan.trains.empty()) shares.topRows(lanes).rowwise() = all.transpose().array();
  for (Index lane = 0; lane < lanes; ++lane) {
    if (plan.trains.empty()) {
      for (const Index row : plan.tests[first + lane]) shares(lane, row) = 0;
    } else {
      for (const Index row : *plan.trains[first + lane]) shares(lane, row) += all[row];
    }
  }
  return shares;
}

}  // namespace

Index fewest_folds(const Dataset& data) { return 2 * lane_count(data); }

FoldPlan FoldPlan::near_leave_one_out(const Dataset& data, Index count) {
  const Units& units = data.units;
  FoldPlan plan{&data.weights,
                std::vector<Ids>(std::min(
                    block_count(count, fewest_folds(data)) * fewest_folds(data), units.weighted)),
                {},
                LanePenalty::total};
  const Ids folds = dealt_at_random(units.weighted, length(plan.tests), 0);
  for (Index unit = 0; unit < units.weighted; ++unit) {
    for (const Index row : units.rows_of(unit)) {
      if (data.weights[row] > 0) plan.tests[folds[unit]].push_back(row);
    }
  }
  return plan;
}

FoldLanes::FoldLanes(const Dataset& data, const Design<float>& design, const Penalty& penalty,
                     const FoldPlan& plan)
    : data_(data),
      plan_(plan),
      y_(response_by_row(data, *plan.weights)),
      problem_{design, penalty, kSquaredError, y_, data.problem->centred},
      width_(lane_count(data)),
      bundles_(block_count(length(plan.tests), width_)) {}

void FoldLanes::open(Bundle& bundle, Index first, Workers& workers) const {
  const double total = data_.source.total_weight;
  if (width_ == 4) {
    bundle.emplace<Descent<float, 4>>(problem_, shares_of<4>(plan_, first, total), plan_.penalty,
                                      workers);
  } else {
    bundle.emplace<Descent<float, 16>>(problem_, shares_of<16>(plan_, first, total), plan_.penalty,
                                       workers);
  }
}

template <class Solve>
FoldFits FoldLanes::solve_all(const Solve& solve, Workers& workers) {
  FoldFits fits;
  fits.residuals.resize(plan_.tests.size());
  std::vector<double> work(bundles_.size());
  std::atomic<bool> converged{true};
  const auto run = [&](Index b, auto& descent) {
    work[b] = -descent.work();
    const bool keep = solve(descent, converged);
    work[b] += descent.work();
    const auto& eta = descent.linear_predictors();
    const double rescale = problem_.penalty.rescale;
    for (Index fold = b * width_; fold < std::min((b + 1) * width_, length(plan_.tests)); ++fold) {
      const Ids& rows = plan_.tests[fold];
      fits.residuals[fold] = Vector::NullaryExpr(length(rows), [&](Index i) {
        return y_[rows[i]] - rescale * eta(fold % width_, rows[i]);
      });
    }
    if (b > 0) return keep;
    fits.solution = descent.mean_solution();
    fits.size = descent.mean_size();
    Vector residuals = y_ - rescale * eta.row(0).transpose().template cast<double>().matrix();
    for (const Index row : plan_.tests[0]) residuals[row] = 0;
    const double tested = gather(*plan_.weights, plan_.tests[0]).sum();
    fits.training_error = SquaredError::total(y_.size(), residuals.data(), plan_.weights->data()) /
                          std::max(data_.source.total_weight - tested, 1e-300);
    return keep;
  };
  workers.parallel_for(length(bundles_), kInfinity, [&](Index b) {
    Bundle& bundle = bundles_[b];
    if (bundle.index() == 0) open(bundle, b * width_, workers);
    if (!(width_ == 4 ? run(b, std::get<2>(bundle)) : run(b, std::get<1>(bundle))))
      bundle.emplace<0>();
  });
  work_ += as_eigen(work).sum();
  fits.converged = converged;
  return fits;
}

FoldFits FoldLanes::step_to(double l, Workers& workers) {
  const Tolerance tolerance{std::max(kCurveProgress * training_error_, kLeastProgress)};
  FoldFits fits = solve_all(
      [&](auto& descent, std::atomic<bool>& converged) {
        if (!descent.solve(l, tolerance, kMostSweeps, workers)) converged = false;
        return true;
      },
      workers);
  training_error_ = fits.training_error;
  return fits;
}

FoldFits FoldLanes::around(const Solution& solution, double l, double error_scale,
                           Workers& workers) {
  const Tolerance tolerance{std::max(
      kFinalProgress * error_scale / static_cast<double>(plan_.tests.size()), kLeastProgress)};
  return solve_all(
      [&](auto& descent, std::atomic<bool>& converged) {
        descent.start_from(solution, workers);
        if (!descent.solve(l, tolerance, kMostSweeps, workers)) converged = false;
        return false;
      },
      workers);
}

}  // namespace loofit
