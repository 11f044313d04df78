#include <utility>

#include "linear/descent/anderson.hpp"
#include "linear/descent/descent_parts.hpp"

namespace loofit {
namespace {

/// A model that will be replaced is solved until a sweep adds less than this share of its progress.
constexpr double kRoughEnough = 3e-3;

}  // namespace

template <class T, int L>
Descent<T, L>::Descent(const DescentProblem<T>& problem, const LanePenalties<T, L>& lane_penalties)
    : descent(L, problem.design.rows()),
      weights(ByLane::Zero(L, descent.cols())),
      problem_(problem),
      lane_penalties_(lane_penalties),
      heaviest_(decltype(heaviest_)::Zero(descent.cols())),
      entry_level_(problem.design.size(), std::numeric_limits<T>::max()) {}

template <class T, int L>
void Descent<T, L>::restart(Workers& workers) {
  constexpr Index kBlock = 64;
  mark_ = point();
  intercept_ = mark_.intercept;
  const Index rows = descent.cols();
  LanesOf<double, L> total = LanesOf<double, L>::Zero(), weight = total;
  for (Index first = 0; first < rows; first += kBlock) {
    Lanes some_total = Lanes::Zero(), some_weight = Lanes::Zero();
    for (Index i = first; i < std::min(first + kBlock, rows); ++i) {
      some_total += descent.col(i);
      some_weight += weights.col(i);
      heaviest_[i] = weights.col(i).maxCoeff();
    }
    total += some_total.template cast<double>();
    weight += some_weight.template cast<double>();
  }
  const auto runs_off = weight < lane_penalties_.least_weight && 2 * total < -weight;
  total_ = total.template cast<T>();
  inverse_weight_ = (weight > std::numeric_limits<T>::min() && !runs_off)
                        .select((problem_.centred ? 1 : 0) / weight, 0)
                        .template cast<T>();
  moved_ = {(total_.square() * inverse_weight_).maxCoeff(),
            (inverse_weight_ > 0).select(total_.abs(), T(0)).maxCoeff()};
  centre();
  workers.checkpoint();
  factors_ = factors_of(working_);
  update_block_grams();
}

template <class T, int L>
void Descent<T, L>::update_block_grams() {
  const auto total = static_cast<T>(heaviest_.template cast<double>().sum());
  const T inverse = (inverse_weight_ > 0).all() ? 1 / total : 0;
  block_gram_.resize(working_.dense * simd::kColumnBlock);
  loops<T, L>().block_grams(working_.view(), heaviest_.data(), inverse, block_gram_.data());
}

template <class T, int L>
void Descent<T, L>::centre() {
  const Lanes shift = total_ * inverse_weight_;
  if (!problem_.centred) return;
  for (Index i = 0; i < descent.cols(); ++i) descent.col(i) -= weights.col(i) * shift;
  intercept_ += shift;
  total_.setZero();
}

template <class T, int L>
void Descent<T, L>::predict(ByLane& eta) const {
  const Lanes level = intercept();
  for (Index i = 0; i < eta.cols(); ++i) eta.col(i) = level;
  loops<T, L>().accumulate(working_.view(), coef_.data(), eta.data());
}

template <class T, int L>
typename Descent<T, L>::Point Descent<T, L>::within_signs(Point target) const {
  target.coef = (target.coef * coef_ > 0).select(target.coef, T(0));
  for (Index k = 0; k < coef_.cols(); ++k)
    target.coef.col(k) = target.coef.col(k).max(lowest_[k]).min(highest_[k]);
  return target;
}

template <class T, int L>
void Descent<T, L>::try_move(const ByLane& target, double l) {
  const ByLane step = target - coef_;
  by_row_.setZero(L, descent.cols());
  loops<T, L>().accumulate(working_.view(), step.data(), by_row_.data());
  work_ += entries_ / 2;
  const Lanes moved = (step * factors_.moment).rowwise().sum();
  Lanes rise = Lanes::Zero();
  for (Index i = 0; i < by_row_.cols(); ++i)
    rise += by_row_.col(i) * (weights.col(i) * by_row_.col(i) / 2 - descent.col(i));
  rise += moved * (total_ - moved / 2) * inverse_weight_;
  for (Index k = 0; k < step.cols() && l < kInfinity; ++k) {
    rise += static_cast<T>(l) * factors_.lasso.col(k) * (target.col(k).abs() - coef_.col(k).abs()) +
            factors_.ridge.col(k) * step.col(k) * (target.col(k) + coef_.col(k)) / 2;
  }
  const Lanes taken = l < kInfinity ? Lanes((rise < 0).template cast<T>()) : Lanes::Ones();
  if (taken.isZero(0) || !rise.allFinite()) return;
  // Exactly, so that a coefficient lands on its bound.
  coef_ = target.colwise() * taken + coef_.colwise() * (1 - taken);
  for (Index i = 0; i < by_row_.cols(); ++i)
    descent.col(i) -= weights.col(i) * by_row_.col(i) * taken;
  total_ -= moved * taken;
  moved_.progress -= 2 * (rise * taken).minCoeff();
}

template <class T, int L>
bool Descent<T, L>::converge(double l, const Tolerance& tolerance, Index& sweeps_left,
                             Workers& workers) {
  Lanes progress, largest;
  const simd::Sweep<T> model{working_.view(),        descent.data(),
                             weights.data(),         total_.data(),
                             inverse_weight_.data(), coef_.data(),
                             factors_.moment.data(), factors_.curvature.data(),
                             factors_.lasso.data(),  factors_.ridge.data(),
                             lowest_.data(),         highest_.data(),
                             block_gram_.data(),     limited<T>(l),
                             progress.data(),        largest.data()};
  std::vector<ByLane> iterates;
  while (sweeps_left-- > 0) {
    workers.checkpoint();
    loops<T, L>().sweep(model);
    work_ += entries_;
    if (!progress.allFinite()) return false;
    const Tolerance made{progress.maxCoeff(), largest.maxCoeff()};
    moved_ = {moved_.progress + made.progress, std::max(moved_.gradient, made.gradient)};
    if (made.is_within(tolerance)) return true;
    // Sweeps go on until they have cost as much as a direct solve would.
    if (++sweeps_in_vain_ > sweeps_per_direct_solve()) {
      solve_directly(l, workers);
      sweeps_in_vain_ = 0;
      iterates.clear();
      continue;
    }
    if (!problem_.loss.traits.quadratic && made.progress < kRoughEnough * moved_.progress)
      return true;
    iterates.push_back(coef_);
    if (length(iterates) <= kAndersonHistory) continue;
    try_move(within_signs({extrapolated(iterates)}).coef, l);
    iterates.clear();
  }
  return false;
}

template <class T, int L>
bool Descent<T, L>::minimize(double l, const Tolerance& tolerance, Index& sweeps_left,
                             Workers& workers) {
  if (!converge(l, tolerance.rough(), sweeps_left, workers)) return false;
  widen(l, tolerance, Look::likely, workers);
  do {
    if (!converge(l, tolerance, sweeps_left, workers)) return false;
  } while (widen(l, tolerance, Look::all, workers));
  return true;
}

template <class T, int L>
void Descent<T, L>::jump(Point target) {
  mark_ = point();
  coef_ = std::move(target.coef);
  intercept_ = target.intercept;
  total_.setZero();
}

template <class T, int L>
void Descent<T, L>::shorten(const Lanes& kept) {
  const auto blend = [&](const Lanes& from, const Lanes& to) -> Lanes {
    return (kept == 1).select(to, (kept == 0).select(from, from + kept * (to - from)));
  };
  for (Index k = 0; k < coef_.cols(); ++k) coef_.col(k) = blend(mark_.coef.col(k), coef_.col(k));
  intercept_ = blend(mark_.intercept, intercept());
  total_.setZero();
}

template <class T, int L>
typename Descent<T, L>::Point Descent<T, L>::continued(T reach) {
  sweeps_in_vain_ = 0;
  const Point before = std::exchange(earlier_, point());
  return within_signs({coef_ + (coef_ - before.coef) * reach,
                       earlier_.intercept + (earlier_.intercept - before.intercept) * reach});
}

template <class T, int L>
LanesOf<double, L> Descent<T, L>::penalty(double l) const {
  Lanes lasso = Lanes::Zero(), ridge = Lanes::Zero();
  for (Index k = 0; k < coef_.cols(); ++k) {
    lasso += factors_.lasso.col(k) * coef_.col(k).abs();
    ridge += factors_.ridge.col(k) * coef_.col(k).square();
  }
  return limited<double>(l) * lasso.template cast<double>() + ridge.template cast<double>() / 2;
}

template <class T, int L>
LanesOf<double, L> Descent<T, L>::centred_intercept() const {
  LanesOf<double, L> level = intercept().template cast<double>();
  for (Index k = working_.dense; k < coef_.cols(); ++k)
    level += problem_.design.mean(working_.positions[k]) * coef_.col(k).template cast<double>();
  return level;
}

template <class T, int L>
Solution Descent<T, L>::mean_solution(Index lanes) const {
  std::vector<std::pair<Index, double>> entries;
  for (Index k = 0; k < coef_.cols(); ++k) {
    const auto mean = static_cast<double>(coef_.col(k).head(lanes).mean());
    const Index at = working_.positions[k];
    if (at >= 0 && mean != 0) entries.emplace_back(problem_.design.features()[at], mean);
  }
  std::sort(entries.begin(), entries.end());
  Solution solution{Ids(entries.size()), Vector(entries.size())};
  for (Index i = 0; i < length(entries); ++i)
    std::tie(solution.features[i], solution.coef[i]) = entries[i];
  return solution;
}

#define LOOFIT_INSTANTIATE(T, L) template class Descent<T, L>;
LOOFIT_FOR_LANES(LOOFIT_INSTANTIATE)

}  // namespace loofit
