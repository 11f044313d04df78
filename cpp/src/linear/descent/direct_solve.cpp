// A Descent's way out where sweeps crawl: a factorization on the selected features.

#include "linalg/box.hpp"
#include "linear/descent/descent_parts.hpp"

namespace loofit {
namespace {

/// Entries of all lanes' Hessians that a direct solve may hold.
constexpr double kMostHessianEntries = 3e7;

}  // namespace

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

#define LOOFIT_INSTANTIATE(T, L)                                            \
  template double Descent<T, L>::sweeps_per_direct_solve() const;           \
  template Descent<T, L>::Point Descent<T, L>::slopes(double) const;        \
  template Descent<T, L>::Room Descent<T, L>::room_in(Index, double) const; \
  template void Descent<T, L>::solve_directly(double, Workers&);
LOOFIT_FOR_LANES(LOOFIT_INSTANTIATE)

}  // namespace loofit
