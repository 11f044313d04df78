#include "lars/selection.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <utility>

#include "lars/relax.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

constexpr double kNoError = 1e-28;  // A smaller mean square is rounding.
// The powers of ten of l2 that are always tried, beside 0, and the furthest ones.
constexpr int kFirstPower = -2, kLastPower = 0, kLowestPower = -10, kHighestPower = 5;

// A local parabola, since a plain average would drag the minimum away from the curve's steep side.
// Its window is wider by the factor that leaves it the same variance.
std::vector<double> smoothed(const LooCurve& curve, double smoothing) {
  const double width = 1.6 * smoothing;
  // l1 = 0 is infinitely far from the other points, and keeps its own error.
  const Index size = count(curve.l1) - (!curve.l1.empty() && curve.l1.back() == 0 ? 1 : 0);
  Vector at(size), log_error(size), stretch(size);
  double least = kInfinity;
  for (Index i = 0; i < size; ++i) {
    at[i] = -std::log(curve.l1[i]);
    stretch[i] = i > 0 ? std::max((at[i] - at[i - 1]) / L1Grid::kLogStep, 1.0) : 1;
    // A parabola would dig a trough beside a cliff, so a rise counts only up to a factor of 2.
    least = std::min(least, curve.error[i]);
    log_error[i] = std::log(std::max(std::min(curve.error[i], 2 * least), kNoError));
  }
  std::vector<double> out = curve.error;
  for (Index i = 0; i < size; ++i) {
    // The tiny ridge settles the slope and the bend where there are too few points.
    Eigen::Matrix3d normal = Eigen::Vector3d(0, 1e-9, 1e-9).asDiagonal();
    Eigen::Vector3d right = Eigen::Vector3d::Zero();
    for (Index j = 0; j < size; ++j) {
      const double distance = (at[j] - at[i]) / width;
      if (std::abs(distance) > 3.9) continue;
      const Eigen::Vector3d powers(1, distance, distance * distance);
      const Eigen::Vector3d weighted = stretch[j] * std::exp(-powers[2] / 2) * powers;
      normal += weighted * powers.transpose();
      right += weighted * (log_error[j] - log_error[i]);
    }
    // Where the curve levels off, the parabola dips below it. Only a point above the local
    // average may be lowered, and no further than that.
    const double floor = std::min(right[0] / normal(0, 0), 0.0);
    out[i] = std::exp(log_error[i] + std::max(normal.inverse().row(0).dot(right), floor));
  }
  return out;
}

/// The first of the least, so that rounding cannot break a tie.
Index first_least(VectorView values) {
  const double least = std::max(*std::min_element(values.begin(), values.end()), kNoError);
  return std::find_if(values.begin(), values.end(),
                      [&](double x) { return x <= least * (1 + 1e-10); }) -
         values.begin();
}

Index best_of(const Candidates& candidates) {
  std::vector<double> scores;
  for (const auto& candidate : candidates) scores.push_back(candidate->score());
  return first_least(scores);
}

}  // namespace

Candidate::Candidate(const std::shared_ptr<const Problem>& problem,
                     const ElasticNetOptions& options, double l2, bool careful, Workers& workers)
    : path(problem, Penalty(*problem, options.model, problem->x_scaling.scale, l2),
           {options.model.max_features,
            options.cv.empty() && curve_method(options) == LooMethod::closed_form, !options.relax},
           workers),
      options_(options),
      careful_(careful) {
  curve.l2 = l2;
}

L1Grid Candidate::grid() { return {path, options_.l1, curve.l2 == 0 || options_.relax, careful_}; }

void Candidate::record(VectorView l1, const std::vector<Losses>& losses,
                       const UnitWeights& weights) {
  const Index rows = path.problem().rows;
  // The noise in a difference of errors falls as the root of the row count. A short path is
  // followed to its end, in case a rise is followed by a deeper fall.
  const double noise = std::max(3 / std::sqrt(static_cast<double>(rows)), 0.005);
  // Under a weak ridge, a dip long after the last gain is chance, so patience runs out as features
  // are added in vain.
  const double patience =
      curve.l2 < path.penalty().l2_unit / 2 ? 0.35 * static_cast<double>(rows) : kInfinity;
  const Index short_path = std::min<Index>(rows / 2, 64);
  for (Index i = 0; i < l1.size && !is_over(); ++i) {
    const double error = weights.error(losses[i]);
    curve.l1.push_back(l1[i]);
    curve.error.push_back(error < 1e300 ? error : 1e300);
    curve.standard_error.push_back(error < 1e100 ? weights.standard_error(losses[i]) : error);
    const Index size = path.size_at(l1[i]);
    if (error < least_error_) size_at_least_ = size;
    least_error_ = std::min(least_error_, std::max(error, kNoError));
    const auto in_vain = static_cast<double>(size - size_at_least_);
    const double clearly = 1 + noise * std::clamp(1 - in_vain / patience, 0.0, 1.0);
    points_above_ = curve.l1.size() == 1 || error <= clearly * least_error_ ? 0 : points_above_ + 1;
    if (!options_.l1.empty()) continue;
    if (points_above_ >= points_past() && size >= short_path) state_ = State::risen;
    if (careful_ && !is_over() && has_flattened()) state_ = State::flat;
    if (!careful_ && last_is_inflated(weights)) state_ = State::inflated;
  }
}

// Generalized cross-validation gives every row the mean leverage. It is too hopeful to choose by,
// but it is close to the closed form wherever that is sound.
bool Candidate::last_is_inflated(const UnitWeights& weights) const {
  const auto rows = static_cast<double>(path.problem().rows);
  if (path.log() == nullptr || weights.units < rows) return false;
  const double l1 = curve.l1.back(), error = curve.error.back();
  const double free = 1 - static_cast<double>(path.size_at(l1) + 1) / rows;
  if (free < 0.25 || error < 1e-10) return false;
  const double hopeful = path.training_error(l1) / (free * free);
  return hopeful < least_error_ && error > hopeful * (1.15 + 3 / (std::sqrt(rows) * free));
}

// With so many features each point costs several times the last, so the curve ends once the
// parabola through its last three points promises less than 2% more.
bool Candidate::has_flattened() const {
  const Index last = count(curve.l1) - 1;
  if (last < 2 || curve.l1[last] == 0 || path.size_at(curve.l1[last]) < 400) return false;
  const auto step = [&](Index i) { return std::log(curve.l1[i - 1] / curve.l1[i]); };
  const auto rise = [&](Index i) {
    return std::log(curve.error[i] / curve.error[i - 1]) / step(i);
  };
  const double bend = 2 * (rise(last) - rise(last - 1)) / (step(last) + step(last - 1));
  const double slope = std::min(rise(last) + bend * step(last) / 2, 0.0);
  return bend > 0 && slope * slope / (2 * bend) < 0.02;
}

void Candidate::finish() {
  const bool smooth = options_.smoothing > 0 && options_.l1.empty() && options_.cv.empty();
  curve.smoothed = smooth ? smoothed(curve, options_.smoothing) : curve.error;
}

// Smoothing flatters the rise that ended the curve, as it sees nothing of what would follow.
Index Candidate::best_point() const {
  return first_least(
      {curve.smoothed.data(), count(curve.l1) - (state_ == State::risen ? points_past() : 0)});
}

double Candidate::score() const {
  return curve.l1.empty() ? kInfinity : curve.smoothed[best_point()];
}

void insert_in_order(Candidates& candidates, std::unique_ptr<Candidate> candidate) {
  const auto after = std::find_if(candidates.begin(), candidates.end(), [&](const auto& other) {
    return other->curve.l2 > candidate->curve.l2;
  });
  candidates.insert(after, std::move(candidate));
}

std::vector<double> next_l2(const Problem& problem, const ElasticNetOptions& options,
                            const Candidates& tried, bool all_at_once) {
  std::vector<double> next;
  if (!options.l2.empty()) {
    if (tried.empty()) next = options.l2;
    std::sort(next.begin(), next.end());
    next.erase(std::unique(next.begin(), next.end()), next.end());
    return next;
  }
  const double unit = tried.empty()
                          ? Penalty(problem, options.model, problem.x_scaling.scale, 0).l2_unit
                          : tried[0]->path.penalty().l2_unit;
  const auto add = [&](int first, int last) {
    for (int power = first; power <= last; ++power) next.push_back(unit * std::pow(10.0, power));
  };
  if (tried.empty()) {
    const bool has_ridge = unit > 1e-290 && unit < 1e290;
    // With neither penalty, wide data has no unique fit.
    const bool only_ridge = !options.l1.empty() && as_eigen(options.l1).isZero(0);
    if (!has_ridge || !only_ridge || problem.size() < problem.rows) next.push_back(0);
    if (has_ridge) add(kFirstPower, kLastPower);
  }
  if (tried.size() < 3) return next;
  const auto power_of = [&](const auto& candidate) {
    return static_cast<int>(std::lround(std::log10(candidate->curve.l2 / unit)));
  };
  const Index best = best_of(tried);
  // Go down while weaker is better, and the weakest ridge still helps or does real harm.
  const Index weakest = tried[0]->curve.l2 == 0 ? 1 : 0;
  const int lowest = power_of(tried[weakest]);
  const double effect = weakest == 1 ? tried[1]->score() / tried[0]->score() : 0;
  if (best <= weakest && tried[weakest]->score() < 0.995 * tried[weakest + 1]->score() &&
      (effect < 0.98 || effect > 1.1) && lowest > kLowestPower && tried[0]->score() > 1e-12) {
    add(all_at_once ? kLowestPower : lowest - 1, lowest - 1);
  }
  // Go up while the strongest is best. Many weak effects want a ridge of about columns / rows, so
  // below that it need only be close.
  const int highest = power_of(tried.back());
  const bool below_dense = std::pow(10.0, highest) * static_cast<double>(problem.rows) <
                           static_cast<double>(problem.size());
  const double gain = tried.end()[-2]->score() / tried.back()->score();
  const bool promising = (best + 1 == count(tried) && gain > 1.001) ||
                         (below_dense && tried.back()->score() < 1.03 * tried[best]->score());
  if (promising && highest < kHighestPower)
    add(highest + 1, all_at_once ? kHighestPower : highest + 1);
  return next;
}

std::vector<Choice> finalists(const Candidates& candidates, const ElasticNetOptions& options) {
  const Candidate& best = *candidates[best_of(candidates)];
  require(!best.curve.l1.empty(), "every value of l1 is below the end of the path at ",
          best.path.last_l1(), options.model.max_features ? ", where it reaches max_features" : "");
  const auto at_minimum = [](const Candidate& candidate) {
    return Choice{&candidate, candidate.curve.l1[candidate.best_point()]};
  };
  const Problem& problem = best.path.problem();
  const bool run_off = options.l1.empty() && options.l2.empty() && best.curve.l2 > 0 &&
                       best.path.log() != nullptr && problem.rows < 100 * problem.size();
  if (run_off) return {at_minimum(*candidates[0]), at_minimum(best)};
  return {at_minimum(best)};
}

// The best of several ridges is flattered by its selection, and is the less sparse model.
bool ridge_wins(const Losses& lasso, const Losses& ridge, const UnitWeights& weights) {
  return weights.error(ridge) * (1 + 0.5 / std::sqrt(weights.units)) < weights.error(lasso);
}

Choice choose(const Candidate& best, const ElasticNetOptions& options) {
  const LooCurve& curve = best.curve;
  Index point = best.best_point();
  if (options.rule == Rule::one_standard_error) {
    const double limit = curve.smoothed[point] + curve.standard_error[point];
    point = std::find_if(curve.smoothed.begin(), curve.smoothed.begin() + point,
                         [&](double error) { return error <= limit; }) -
            curve.smoothed.begin();
  }
  return {&best, curve.l1[point]};
}

ElasticNetFit describe(const Candidates& candidates, const Choice& choice,
                       const ElasticNetOptions& options, Workers& workers) {
  const PathSolver& path = choice.candidate->path;
  const Problem& problem = path.problem();
  ElasticNetFit fit;
  fit.l1 = choice.l1;
  fit.l2 = path.penalty().l2;
  Solution solution = path.solution_at(choice.l1);
  if (options.relax)
    solution = relaxed(problem, std::move(solution), options.model.positive, workers);
  fit.intercept =
      to_data_units(problem, options.relax ? 1 : path.penalty().gain, solution.features.data(),
                    solution.coef.data(), solution.coef.size());
  fit.coef.resize(problem.size());
  for (Index i = 0; i < solution.coef.size(); ++i)
    fit.coef[solution.features[i]] = solution.coef[i];
  fit.path = path.path_to(choice.candidate->curve.l1.back(),
                          options.l1.empty() ? StopReason::past_minimum : StopReason::l1_min);
  for (const auto& candidate : candidates) {
    LooCurve& curve = fit.curves.emplace_back(candidate->curve);
    for (auto* values : {&curve.error, &curve.smoothed, &curve.standard_error}) {
      for (double& value : *values) value = value * problem.y_scale() * problem.y_scale();
    }
  }
  return fit;
}

}  // namespace loofit
