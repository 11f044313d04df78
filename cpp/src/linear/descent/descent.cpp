#include "linear/descent/descent.hpp"

#include <utility>

#include "linear/descent/anderson.hpp"

namespace loofit {
namespace {

/// Sweeps between extrapolations.
constexpr Index kHistory = 5;
constexpr Index kPanel = 512;
/// No gradient comes near it, and products with it stay finite.
constexpr double kLargestPenalty = 1e18;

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

}  // namespace

template <class T, int L>
Descent<T, L>::Descent(const DescentProblem<T>& problem, ByLane shares, LanePenalty lane_penalty,
                       Workers& workers)
    : problem_(problem),
      shares_(std::move(shares)),
      lane_penalty_(lane_penalty),
      share_totals_(shares_.template cast<double>().rowwise().sum().template cast<T>()) {
  linearize(workers);
  if (problem.loss.is_quadratic()) shares_.resize(L, 0);
}

template <class T, int L>
void Descent<T, L>::linearize(Workers& workers) {
  constexpr Index kBlock = 256;
  const Index rows = problem_.design.rows();
  linear_predictors();
  descent_.resize(L, rows);
  weights_.resize(L, rows);
  Eigen::Array<double, L, Eigen::Dynamic> y, eta, gradient, curvature;
  Eigen::Array<double, L, 1> total = Eigen::Array<double, L, 1>::Zero(), weight = total;
  for (Index first = 0; first < rows; first += kBlock) {
    workers.checkpoint();
    const Index size = std::min(kBlock, rows - first);
    y = problem_.y.segment(first, size).transpose().array().template replicate<L, 1>();
    gradient = curvature = eta = by_row_.middleCols(first, size).template cast<double>();
    problem_.loss.derivatives(y.size(), y.data(), eta.data(), gradient.data(), curvature.data());
    gradient *= -shares_.middleCols(first, size).template cast<double>();
    curvature *= shares_.middleCols(first, size).template cast<double>();
    descent_.middleCols(first, size) = gradient.template cast<T>();
    weights_.middleCols(first, size) = curvature.template cast<T>();
    total += gradient.rowwise().sum();
    weight += curvature.rowwise().sum();
  }
  total_ = total.template cast<T>();
  inverse_weight_ = (weight > 0).select((problem_.centred ? 1 : 0) / weight, 0).template cast<T>();
  heaviest_ = weights_.colwise().maxCoeff();
  centre();
}

template <class T, int L>
void Descent<T, L>::centre() {
  const Lanes shift = total_ * inverse_weight_;
  if (!problem_.centred) return;
  descent_ -= weights_.colwise() * shift;
  intercept_ += shift;
  total_.setZero();
}

template <class T, int L>
const typename Descent<T, L>::ByLane& Descent<T, L>::linear_predictors() {
  by_row_ = (intercept_ + total_ * inverse_weight_).replicate(1, problem_.design.rows());
  loops<T, L>().accumulate(working_.view(), coef_.data(), by_row_.data());
  return by_row_;
}

template <class T, int L>
typename Descent<T, L>::Factors Descent<T, L>::factors_of(
    const typename Design<T>::List& list) const {
  const Index size = length(list.columns);
  Factors out{ByLane(L, size), ByLane(L, size), ByLane(L, size), ByLane(L, size)};
  loops<T, L>().products(list.view(), weights_.data(), out.moment.data());
  loops<T, L>().square_products(list.view(), weights_.data(), out.curvature.data());
  const Lanes share = lane_penalty_ == LanePenalty::total ? Lanes::Ones() : share_totals_;
  for (Index k = 0; k < size; ++k) {
    const Lanes squares = out.curvature.col(k);
    const Lanes centred = squares - out.moment.col(k).square() * inverse_weight_;
    // A column that is constant on a lane's rows stays out of it.
    const auto varies = centred > 64 * std::numeric_limits<T>::epsilon() * squares;
    out.curvature.col(k) = varies.select(centred, T(1));
    const Index j = problem_.design.features()[std::max<Index>(list.positions[k], 0)];
    Lanes variance = Lanes::Ones();
    if (lane_penalty_ == LanePenalty::rescaled) variance = varies.select(centred / share, T(1));
    const auto limited = [](double factor) {
      return static_cast<T>(std::min(factor, kLargestPenalty));
    };
    out.lasso.col(k) = limited(problem_.penalty.lasso[j]) * share * variance.sqrt();
    out.ridge.col(k) =
        varies.select(limited(problem_.penalty.ridge[j]) * share * variance, limited(kInfinity));
  }
  return out;
}

template <class T, int L>
void Descent<T, L>::set_working(const Ids& positions, Workers& workers) {
  typename Design<T>::List list = problem_.design.list(positions);
  const Index size = length(list.columns);
  Ids before(problem_.design.size() + 1, -1), fresh;  // By position plus 1, so padding has a place.
  for (Index k = 0; k < length(working_.positions); ++k) before[working_.positions[k] + 1] = k;
  before[0] = -1;
  for (const Index at : positions) {
    if (before[at + 1] < 0 || !problem_.loss.is_quadratic()) fresh.push_back(at);
  }
  const typename Design<T>::List fresh_list = problem_.design.list(fresh);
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
  rearrange(earlier_, nullptr);
  for (const auto part :
       {&Factors::moment, &Factors::curvature, &Factors::lasso, &Factors::ridge}) {
    rearrange(factors_.*part, &(fresh_factors.*part));
  }
  working_ = std::move(list);
  workers.checkpoint();
  block_gram_.resize(working_.dense * simd::kColumnBlock);
  loops<T, L>().block_grams(working_.view(), heaviest_.data(), block_gram_.data());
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
    if (!coef_.col(k).isZero(0)) kept.push_back(at);
  }
  for (Index at = 0; at < design.size(); ++at) {
    if (is_working[at] == 0) others.push_back(at);
  }
  std::vector<std::pair<T, Index>> wanting;
  Lanes progress = Lanes::Zero();
  T largest = 0;
  const Lanes share = lane_penalty_ == LanePenalty::total ? Lanes::Ones() : share_totals_;
  for (Index first = 0; first < length(others); first += kPanel) {
    workers.checkpoint();
    const typename Design<T>::List list = design.list(slice(others, first, kPanel));
    ByLane slopes(L, length(list.columns));
    loops<T, L>().products(list.view(), descent_.data(), slopes.data());
    work_ += entries_of(list) / 2;
    if (!problem_.penalty.positive) slopes = slopes.abs();
    const ByLane lasso = lane_penalty_ == LanePenalty::rescaled ? factors_of(list).lasso : ByLane();
    for (Index k = 0; k < slopes.cols(); ++k) {
      if (list.positions[k] < 0) continue;
      const Index j = design.features()[list.positions[k]];
      const Lanes bound =
          lasso.size() > 0
              ? Lanes(static_cast<T>(l) * lasso.col(k))
              : static_cast<T>(std::min(l * problem_.penalty.lasso[j], kLargestPenalty)) * share;
      const Lanes excess = (slopes.col(k) - bound).max(T(0));
      const T most = excess.maxCoeff();
      if (most == 0) continue;
      wanting.emplace_back(-most, list.positions[k]);
      progress += excess.square() /
                  static_cast<T>(1 + std::min(problem_.penalty.ridge[j], kLargestPenalty));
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
void Descent<T, L>::try_move(ByLane target, double l) {
  if (l < kInfinity) target = (target * coef_ > 0).select(target, T(0));
  const ByLane step = target - coef_;
  by_row_.setZero();
  loops<T, L>().accumulate(working_.view(), step.data(), by_row_.data());
  work_ += entries_ / 2;
  const Lanes moved = (step * factors_.moment).rowwise().sum();
  Lanes rise = Lanes::Zero();
  for (Index i = 0; i < by_row_.cols(); ++i)
    rise += by_row_.col(i) * (weights_.col(i) * by_row_.col(i) / 2 - descent_.col(i));
  rise += moved * (total_ - moved / 2) * inverse_weight_;
  for (Index k = 0; k < step.cols() && l < kInfinity; ++k) {
    rise += static_cast<T>(l) * factors_.lasso.col(k) * (target.col(k).abs() - coef_.col(k).abs()) +
            factors_.ridge.col(k) * step.col(k) * (target.col(k) + coef_.col(k)) / 2;
  }
  const Lanes taken = l < kInfinity ? Lanes((rise < 0).template cast<T>()) : Lanes::Ones();
  if (taken.isZero(0) || !rise.allFinite()) return;
  coef_ += step.colwise() * taken;
  descent_ -= (weights_ * by_row_).colwise() * taken;
  total_ -= moved * taken;
}

template <class T, int L>
bool Descent<T, L>::converge(double l, const Tolerance& tolerance, Index& sweeps_left,
                             Workers& workers) {
  Lanes progress, largest;
  const simd::Sweep<T> model{working_.view(),
                             descent_.data(),
                             weights_.data(),
                             total_.data(),
                             inverse_weight_.data(),
                             coef_.data(),
                             factors_.moment.data(),
                             factors_.curvature.data(),
                             factors_.lasso.data(),
                             factors_.ridge.data(),
                             block_gram_.data(),
                             static_cast<T>(l),
                             problem_.penalty.positive ? 0 : -std::numeric_limits<T>::infinity(),
                             progress.data(),
                             largest.data()};
  std::vector<ByLane> iterates;
  for (; sweeps_left > 0; --sweeps_left) {
    workers.checkpoint();
    loops<T, L>().sweep(model);
    work_ += entries_;
    if (progress.maxCoeff() <= tolerance.progress && largest.maxCoeff() <= tolerance.gradient)
      return true;
    iterates.push_back(coef_);
    if (length(iterates) <= kHistory) continue;
    try_move(extrapolated(iterates), l);
    iterates.clear();
  }
  return false;
}

template <class T, int L>
void Descent<T, L>::start_from(const Solution& solution, Workers& workers) {
  Vector by_feature = Vector::Zero(problem_.penalty.lasso.size());
  for (Index i = 0; i < solution.coef.size(); ++i)
    by_feature[solution.features[i]] = solution.coef[i];
  const Ids& features = problem_.design.features();
  Ids positions;
  for (Index at = 0; at < length(features); ++at) {
    if (by_feature[features[at]] != 0) positions.push_back(at);
  }
  set_working(positions, workers);
  ByLane target = ByLane::Zero(L, coef_.cols());
  for (Index k = 0; k < target.cols(); ++k) {
    if (working_.positions[k] >= 0)
      target.col(k) = static_cast<T>(by_feature[features[working_.positions[k]]]);
  }
  try_move(std::move(target), kInfinity);
}

template <class T, int L>
bool Descent<T, L>::solve(double l, const Tolerance& tolerance, Index most_sweeps,
                          Workers& workers) {
  // The path is nearly straight over a step, so it is continued.
  const ByLane before = std::exchange(earlier_, coef_);
  if (earlier_l_ < kInfinity && earlier_l_ > last_l_) {
    try_move(coef_ + (coef_ - before) * static_cast<T>((last_l_ - l) / (earlier_l_ - last_l_)), l);
  }
  earlier_l_ = std::exchange(last_l_, l);
  while (most_sweeps-- > 0) {
    if (!problem_.loss.is_quadratic()) {
      linearize(workers);
      Ids positions = working_.positions;
      positions.erase(std::remove(positions.begin(), positions.end(), -1), positions.end());
      set_working(positions, workers);
    }
    const Index sweeps = most_sweeps;
    const Lanes start = intercept_;
    // A first look for features takes only a rough fit.
    if (!converge(l, {100 * tolerance.progress, 10 * tolerance.gradient}, most_sweeps, workers))
      return false;
    widen(l, tolerance, workers);
    do {
      if (!converge(l, tolerance, most_sweeps, workers)) return false;
    } while (widen(l, tolerance, workers) && most_sweeps-- > 0);
    if (most_sweeps < 0) return false;
    // Newton's method has arrived once a fresh quadratic model asks for no move.
    const auto shift = static_cast<double>((intercept_ - start).abs().maxCoeff());
    const bool at_rest =
        most_sweeps == sweeps && shift <= tolerance.gradient && shift * shift <= tolerance.progress;
    const bool settled = problem_.loss.is_quadratic() || at_rest;
    if (settled) return true;
  }
  return false;
}

template <class T, int L>
Solution Descent<T, L>::mean_solution() const {
  const auto lanes = static_cast<double>((share_totals_ > 0).count());
  std::vector<std::pair<Index, double>> entries;
  for (Index k = 0; k < coef_.cols(); ++k) {
    const auto sum = static_cast<double>((share_totals_ > 0).select(coef_.col(k), T(0)).sum());
    if (sum != 0)
      entries.emplace_back(problem_.design.features()[working_.positions[k]], sum / lanes);
  }
  std::sort(entries.begin(), entries.end());
  Solution solution{Ids(entries.size()), Vector(entries.size())};
  for (Index i = 0; i < length(entries); ++i)
    std::tie(solution.features[i], solution.coef[i]) = entries[i];
  return solution;
}

template <class T, int L>
Index Descent<T, L>::mean_size() const {
  return (coef_ != 0).count() / (share_totals_ > 0).count();
}

template class Descent<float, 16>;
template class Descent<float, 4>;
template class Descent<double, 1>;

}  // namespace loofit
