#include "linear/descent/descent.hpp"

#include <utility>

#include "linalg/box.hpp"
#include "linear/descent/anderson.hpp"

namespace loofit {
namespace {

constexpr Index kPanel = 512;
/// No gradient comes near it, and products with it stay finite.
constexpr double kLargestPenalty = 1e18;
/// A model that will be replaced is solved until a sweep adds less than this share of its progress.
constexpr double kRoughEnough = 3e-3;
/// Entries of all lanes' Hessians that a direct solve may hold.
constexpr double kMostHessianEntries = 3e7;

template <class T, int L>
const simd::DescentLoopsOf<T>& loops() {
  if constexpr (L == 1) {
    return simd::descent_loops().one_lane;
  } else {
    return L == 4 ? simd::descent_loops().four_lanes : simd::descent_loops().sixteen_lanes;
  }
}

template <class List>
double entries_of(const List& list) {
  double entries = 0;
  for (const auto& column : list.columns) entries += static_cast<double>(column.size);
  return entries;
}

template <class T>
T limited(double factor) {
  return static_cast<T>(std::clamp(factor, -kLargestPenalty, kLargestPenalty));
}

/// The weighted sums of some columns, and of their squares about the mean. The latter are 0 for a
/// column that is constant on a lane's rows.
template <class T, int L, class List>
std::pair<ByLaneOf<T, L>, ByLaneOf<T, L>> moments_of(const List& list,
                                                     const ByLaneOf<T, L>& weights,
                                                     const LanesOf<T, L>& inverse_weight) {
  ByLaneOf<T, L> sums(L, length(list.columns)), squares(L, sums.cols());
  loops<T, L>().products(list.view(), weights.data(), sums.data());
  loops<T, L>().square_products(list.view(), weights.data(), squares.data());
  const ByLaneOf<T, L> centred = squares - (sums.colwise() * inverse_weight) * sums;
  return {std::move(sums),
          (centred > 64 * std::numeric_limits<T>::epsilon() * squares).select(centred, T(0))};
}

}  // namespace

template <class T, int L>
void LanePenalties<T, L>::rescale(const DescentProblem<T>& problem, const ByLaneOf<T, L>& shares,
                                  Workers& workers) {
  const LanesOf<T, L> inverse = (share > 0).select(share.inverse(), T(0));
  const Ids all = id_range(0, problem.design.size());
  variances.resize(L, length(all));
  for (Index first = 0; first < length(all); first += kPanel) {
    workers.checkpoint();
    const auto list = problem.design.list(slice(all, first, kPanel));
    const auto squares =
        moments_of<T, L>(list, shares, inverse * T(problem.centred ? 1 : 0)).second;
    for (Index k = 0; k < squares.cols(); ++k) {
      if (list.positions[k] >= 0)
        variances.col(list.positions[k]) =
            (squares.col(k) > 0).select(squares.col(k) * inverse, T(1));
    }
  }
}

template <class T, int L>
Descent<T, L>::Descent(const DescentProblem<T>& problem, const LanePenalties<T, L>& lane_penalties)
    : descent(L, problem.design.rows()),
      weights(ByLane::Zero(L, descent.cols())),
      problem_(problem),
      lane_penalties_(lane_penalties),
      heaviest_(decltype(heaviest_)::Zero(descent.cols())) {}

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
  // The intercept of a class that a lane lacks would fall for ever. It stops at a thousandth of a
  // row.
  const auto runs_off = weight * static_cast<double>(rows) < 1e-3 && 2 * total < -weight;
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
typename Descent<T, L>::Lanes Descent<T, L>::lasso_at(Index position) const {
  const Lanes lasso = limited<T>(problem_.penalty.lasso[problem_.design.features()[position]]) *
                      lane_penalties_.share;
  return lane_penalties_.variances.size() == 0
             ? lasso
             : Lanes(lasso * lane_penalties_.variances.col(position).sqrt());
}

template <class T, int L>
typename Descent<T, L>::Factors Descent<T, L>::factors_of(const List& list) const {
  const Index size = length(list.columns);
  Factors out{{}, {}, ByLane(L, size), ByLane(L, size)};
  std::tie(out.moment, out.curvature) = moments_of<T, L>(list, weights, inverse_weight_);
  for (Index k = 0; k < size; ++k) {
    const Index at = std::max<Index>(list.positions[k], 0);
    out.lasso.col(k) = lasso_at(at);
    out.ridge.col(k) =
        limited<T>(problem_.penalty.ridge[problem_.design.features()[at]]) * lane_penalties_.share;
    if (lane_penalties_.variances.size() > 0) out.ridge.col(k) *= lane_penalties_.variances.col(at);
  }
  return out;
}

template <class T, int L>
void Descent<T, L>::set_working(const Ids& positions, Workers& workers) {
  List list = problem_.design.list(positions);
  const Index size = length(list.columns);
  Ids before(problem_.design.size() + 1, -1), fresh;  // By position plus 1, so padding has a place.
  for (Index k = 0; k < length(working_.positions); ++k) before[working_.positions[k] + 1] = k;
  before[0] = -1;
  for (const Index at : positions) {
    if (before[at + 1] < 0) fresh.push_back(at);
  }
  const List fresh_list = problem_.design.list(fresh);
  const Factors fresh_factors = factors_of(fresh_list);
  Ids among_fresh(before.size(), -1);
  for (Index k = 0; k < length(fresh_list.positions); ++k)
    among_fresh[fresh_list.positions[k] + 1] = k;
  const auto rearrange = [&](ByLane& values, const ByLane* fresh_values) {
    ByLane moved = ByLane::Zero(L, size);
    for (Index k = 0; k < size; ++k) {
      const Index at = list.positions[k] + 1;
      if (fresh_values != nullptr && among_fresh[at] >= 0) {
        moved.col(k) = fresh_values->col(among_fresh[at]);
      } else if (before[at] >= 0) {
        moved.col(k) = values.col(before[at]);
      }
    }
    values = std::move(moved);
  };
  rearrange(coef_, nullptr);
  rearrange(mark_.coef, nullptr);
  rearrange(earlier_.coef, nullptr);
  for (const auto part :
       {&Factors::moment, &Factors::curvature, &Factors::lasso, &Factors::ridge}) {
    rearrange(factors_.*part, &(fresh_factors.*part));
  }
  working_ = std::move(list);
  ++version_;
  lowest_.clear();
  highest_.clear();
  for (const Index at : working_.positions) {
    const auto [lowest, highest] =
        at < 0 ? std::pair(0.0, 0.0) : problem_.penalty.range(problem_.design.features()[at]);
    lowest_.push_back(limited<T>(lowest));
    highest_.push_back(limited<T>(highest));
  }
  workers.checkpoint();
  update_block_grams();
  entries_ = entries_of(working_);
}

template <class T, int L>
bool Descent<T, L>::widen(double l, const Tolerance& tolerance, Workers& workers) {
  centre();
  const Design<T>& design = problem_.design;
  std::vector<char> is_working(design.size());
  Ids kept, others;
  for (Index k = 0; k < coef_.cols(); ++k) {
    const Index at = working_.positions[k];
    if (at < 0) continue;
    is_working[at] = 1;
    if (!coef_.col(k).isZero(0) || !mark_.coef.col(k).isZero(0)) kept.push_back(at);
  }
  for (Index at = 0; at < design.size(); ++at) {
    if (is_working[at] == 0) others.push_back(at);
  }
  std::vector<std::pair<T, Index>> wanting;
  Lanes progress = Lanes::Zero();
  T largest = 0;
  const T curvature = std::max(heaviest_.sum(), std::numeric_limits<T>::min());
  for (Index first = 0; first < length(others); first += kPanel) {
    workers.checkpoint();
    const List list = design.list(slice(others, first, kPanel));
    ByLane slopes(L, length(list.columns));
    loops<T, L>().products(list.view(), descent.data(), slopes.data());
    work_ += entries_of(list) / 2;
    for (Index k = 0; k < slopes.cols(); ++k) {
      if (list.positions[k] < 0) continue;
      const Index j = design.features()[list.positions[k]];
      const auto [lowest, highest] = problem_.penalty.range(j);
      const Lanes push = (slopes.col(k) * T(limited<T>(highest) > 0 ? 1 : 0))
                             .max(slopes.col(k) * T(limited<T>(lowest) < 0 ? -1 : 0));
      const Lanes excess = (push - limited<T>(l) * lasso_at(list.positions[k])).max(T(0));
      const T most = excess.maxCoeff();
      if (most == 0) continue;
      wanting.emplace_back(-most, list.positions[k]);
      progress += excess.square() / (curvature + limited<T>(problem_.penalty.ridge[j]));
      largest = std::max(largest, most);
    }
  }
  if (progress.maxCoeff() <= tolerance.progress && largest <= tolerance.gradient) return false;
  // Correlated features want to enter together, and few of them stay.
  const Index room = std::min(length(wanting), 2 * length(kept) + kPanel);
  std::nth_element(wanting.begin(), wanting.begin() + room, wanting.end());
  for (Index i = 0; i < room; ++i) kept.push_back(wanting[i].second);
  std::sort(kept.begin(), kept.end());
  set_working(kept, workers);
  return true;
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

// A column of all Hessians costs half a sweep, and each lane then has a factorization to itself.
template <class T, int L>
double Descent<T, L>::sweeps_per_direct_solve() const {
  const auto size = static_cast<double>(coef_.cols());
  if (L * size * size > kMostHessianEntries) return kInfinity;
  return 8 + size / 2 + L * size * size * (size + 100) / (10 * entries_ + 1);
}

template <class T, int L>
typename Descent<T, L>::Point Descent<T, L>::slopes(double l) const {
  Point found{ByLane(L, coef_.cols()), descent.rowwise().sum()};
  loops<T, L>().products(working_.view(), descent.data(), found.coef.data());
  found.coef -= limited<T>(l) * factors_.lasso * coef_.sign() + factors_.ridge * coef_;
  return found;
}

template <class T, int L>
typename Descent<T, L>::Room Descent<T, L>::room_in(Index lane, double l) const {
  Room room{{}, Vector(coef_.cols()), Vector(coef_.cols())};
  for (Index k = 0; k < coef_.cols(); ++k) {
    const T value = coef_(lane, k);
    if (value == 0 || value <= lowest_[k] || value >= highest_[k] ||
        factors_.curvature(lane, k) == 0)
      continue;
    const bool has_kink = l > 0 && factors_.lasso(lane, k) > 0;
    room.lowest[length(room.free)] = has_kink && value > 0 ? 0 : lowest_[k];
    room.highest[length(room.free)] = has_kink && value < 0 ? 0 : highest_[k];
    room.free.push_back(k);
  }
  room.lowest.conservativeResize(length(room.free));
  room.highest.conservativeResize(length(room.free));
  return room;
}

template <class T, int L>
void Descent<T, L>::solve_directly(double l, Workers& workers) {
  centre();
  const Index size = coef_.cols();
  ByLane hessians(L, size * size);
  for (Index k = 0; k < size; ++k) {
    if (coef_.col(k).isZero(0)) continue;
    workers.checkpoint();
    const List one = problem_.design.list({&working_.positions[k], 1});
    const ByLane ones = ByLane::Ones(L, length(one.columns));
    by_row_ = (-factors_.moment.col(k) * inverse_weight_).replicate(1, descent.cols());
    loops<T, L>().accumulate(one.view(), ones.data(), by_row_.data());
    by_row_ *= weights;
    loops<T, L>().products(working_.view(), by_row_.data(), &hessians(0, k * size));
    hessians.col(k * size + k) += factors_.ridge.col(k);
    work_ += entries_ / 2;
  }
  const ByLane downhill = slopes(l).coef;
  ByLane target = coef_;
  for (Index lane = 0; lane < L; ++lane) {
    const Room room = room_in(lane, l);
    const Ids& free = room.free;
    if (free.empty()) continue;
    const auto of_free = [&](const ByLane& values) {
      return gather(values.row(lane).transpose().template cast<double>().matrix(), free);
    };
    const auto hessian = [&](Index a, Index b) {
      return static_cast<double>(hessians(lane, free[b] * size + free[a]));
    };
    const Vector found = minimized_in_box(Matrix::NullaryExpr(length(free), length(free), hessian),
                                          16 * std::numeric_limits<T>::epsilon(), of_free(downhill),
                                          of_free(coef_), room.lowest, room.highest, workers);
    for (Index i = 0; i < found.size(); ++i) target(lane, free[i]) = static_cast<T>(found[i]);
  }
  try_move(target, l);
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
  widen(l, tolerance, workers);
  do {
    if (!converge(l, tolerance, sweeps_left, workers)) return false;
  } while (widen(l, tolerance, workers));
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
typename Descent<T, L>::Point Descent<T, L>::admit(const Affine& start, Workers& workers) {
  Vector by_feature = Vector::Zero(problem_.penalty.lasso.size());
  for (Index i = 0; i < start.solution.coef.size(); ++i)
    by_feature[start.solution.features[i]] = start.solution.coef[i];
  const Ids& features = problem_.design.features();
  Ids positions;
  for (Index at = 0; at < length(features); ++at) {
    if (by_feature[features[at]] != 0) positions.push_back(at);
  }
  set_working(positions, workers);
  Point target{ByLane::Zero(L, coef_.cols())};
  double level = start.intercept;
  for (Index k = 0; k < coef_.cols(); ++k) {
    const Index at = working_.positions[k];
    if (at < 0) continue;
    target.coef.col(k) = static_cast<T>(by_feature[features[at]]);
    level -= by_feature[features[at]] * problem_.design.mean(at);
  }
  target.intercept.setConstant(static_cast<T>(level));
  return target;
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
    if (mean != 0) entries.emplace_back(problem_.design.features()[working_.positions[k]], mean);
  }
  std::sort(entries.begin(), entries.end());
  Solution solution{Ids(entries.size()), Vector(entries.size())};
  for (Index i = 0; i < length(entries); ++i)
    std::tie(solution.features[i], solution.coef[i]) = entries[i];
  return solution;
}

template struct LanePenalties<float, 16>;
template struct LanePenalties<float, 4>;
template struct LanePenalties<double, 1>;
template class Descent<float, 16>;
template class Descent<float, 4>;
template class Descent<double, 1>;

}  // namespace loofit
