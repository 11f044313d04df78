// Which features a Descent works on, and what it keeps for each.

#include <utility>

#include "linear/descent/descent_parts.hpp"

namespace loofit {
namespace {

constexpr Index kPanel = 512;
/// A feature is likely to enter at l if it would have done so at this share of l.
constexpr double kLikely = 0.65;

template <class List>
double entries_of(const List& list) {
  double entries = 0;
  for (const auto& column : list.columns) entries += static_cast<double>(column.size);
  return entries;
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
                                  const LanesOf<T, L>& total, Workers& workers) {
  const LanesOf<T, L> inverse = (total > 0).select(total.inverse(), T(0));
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
bool Descent<T, L>::widen(double l, const Tolerance& tolerance, Look look, Workers& workers) {
  centre();
  const Design<T>& design = problem_.design;
  std::vector<char> is_working(design.size());
  Ids kept, others;
  for (Index k = 0; k < coef_.cols(); ++k) {
    const Index at = working_.positions[k];
    if (at < 0) continue;
    is_working[at] = 1;
    entry_level_[at] = std::numeric_limits<T>::max();
    if (!coef_.col(k).isZero(0) || !mark_.coef.col(k).isZero(0)) kept.push_back(at);
  }
  for (Index at = 0; at < design.size(); ++at) {
    if (is_working[at] == 0 && (look == Look::all || entry_level_[at] >= kLikely * l))
      others.push_back(at);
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
      const Lanes lasso = lasso_at(list.positions[k]);
      entry_level_[list.positions[k]] =
          push.maxCoeff() / std::max(lasso.minCoeff(), std::numeric_limits<T>::min());
      const Lanes excess = (push - limited<T>(l) * lasso).max(T(0));
      const T most = excess.maxCoeff();
      if (!(most > 0)) continue;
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

#define LOOFIT_INSTANTIATE(T, L)                                                \
  template struct LanePenalties<T, L>;                                          \
  template Descent<T, L>::Factors Descent<T, L>::factors_of(const List&) const; \
  template bool Descent<T, L>::widen(double, const Tolerance&, Look, Workers&); \
  template Descent<T, L>::Point Descent<T, L>::admit(const Affine&, Workers&);
LOOFIT_FOR_LANES(LOOFIT_INSTANTIATE)

}  // namespace loofit
