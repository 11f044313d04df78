#include "simd/kernel_loops.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

namespace loofit::simd {
namespace {

template <class T>
using Lanes = Eigen::Array<T, kLanes, 1>;

/// Centres whose measures fit in the first-level cache.
constexpr Index kChunk = 64;
/// Lanes that fit in eight 256-bit registers.
template <class T>
constexpr int kHeld = sizeof(T) == 4 ? 4 : 2;
/// With 32 registers of 512 bits, the rest of a five-fold stage's columns fit at once.
template <class T>
constexpr int kMostHeld = EIGEN_MAX_ALIGN_BYTES >= 64 ? 10 : kHeld<T>;
template <class T>
constexpr T kTiny = std::numeric_limits<T>::min();
template <class T>
constexpr T kHuge = std::numeric_limits<T>::max() / 4;

template <class T>
auto row(T* rows, Index i = 0) {
  using Plain = Lanes<std::remove_const_t<T>>;
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Plain, Plain>>(rows + i * kLanes);
}

template <class Call>
void with_shape(Shape shape, const Call& call) {
  switch (shape) {
    case Shape::gaussian:
      return call(std::integral_constant<Shape, Shape::gaussian>());
    case Shape::truncated:
      return call(std::integral_constant<Shape, Shape::truncated>());
    case Shape::epanechnikov:
      return call(std::integral_constant<Shape, Shape::epanechnikov>());
    case Shape::tricube:
      return call(std::integral_constant<Shape, Shape::tricube>());
    case Shape::uniform:
      return call(std::integral_constant<Shape, Shape::uniform>());
  }
}

/// The kernel as a function of a squared distance.
template <Shape S, class T>
struct Profile {
  explicit Profile(T cutoff) : limit(cutoff), floor(std::exp(-cutoff) * T(1.001)) {}

  Lanes<T> operator()(const Lanes<T>& square) const {
    if constexpr (S == Shape::gaussian) {
      return ((-square.min(limit)).exp() - floor).max(T(0));
    } else if constexpr (S == Shape::truncated) {
      return (T(1) - square).max(T(0)).square().square().square();
    } else if constexpr (S == Shape::epanechnikov) {
      // In this order no compiler can fuse the product for some centres and not for others.
      return T(1) - square.min(T(1));
    } else if constexpr (S == Shape::tricube) {
      return (T(1) - square * square.sqrt()).max(T(0)).cube();
    } else {
      constexpr T kEdge = 1 + 64 * std::numeric_limits<T>::epsilon();
      return ((kEdge - square).max(T(0)) * kHuge<T>).min(T(1));
    }
  }

  /// The derivative of a product kernel's logarithm by a squared distance. Finite everywhere.
  static Lanes<T> log_slope(const Lanes<T>& square) {
    constexpr T kLeast = std::numeric_limits<T>::epsilon();
    if constexpr (S == Shape::epanechnikov) {
      return T(-1) / (T(1) - square).max(kLeast);
    } else if constexpr (S == Shape::tricube) {
      const Lanes<T> root = square.min(T(1)).sqrt();
      return T(-4.5) * root / (T(1) - root.cube()).max(kLeast);
    } else {
      return Lanes<T>::Zero();
    }
  }

  T limit;
  T floor;
};

template <class T>
void descend(Neighbourhood<T>& tile, const BoxLevel<T>* levels, Index level, Index node,
             const T* box, T reach) {
  const Index first = node * kLanes;
  Lanes<T> distance = Lanes<T>::Zero();
  for (Index j = 0; j < tile.open; ++j) {
    const Index at = node * tile.open + j;
    const Lanes<T> gap = (row(levels[level].lows, at) - box[3 * j + 1])
                             .max(box[3 * j] - row(levels[level].highs, at))
                             .max(T(0))
                             .square()
                             .min(box[3 * j + 2]);
    distance = is_radial(tile.shape) ? Lanes<T>(distance + gap) : Lanes<T>(distance.max(gap));
  }
  const Index children = std::min(kLanes, levels[level].children - first);
  if (level > 0) {
    for (Index c = 0; c < children; ++c) {
      if (distance[c] <= reach) descend(tile, levels, level - 1, first + c, box, reach);
    }
    return;
  }
  Index count = tile.count;
  for (Index c = 0; c < children; ++c) {
    tile.near[count] = static_cast<std::int32_t>(first + c);
    count += distance[c] <= reach;
  }
  tile.count = count;
}

template <class T>
void find_near(Neighbourhood<T>& tile, const BoxLevel<T>* levels, Index top, T reach) {
  Eigen::Array<T, 3, Eigen::Dynamic> box(3, tile.open);
  for (Index j = 0; j < tile.open; ++j) {
    box(0, j) = row(tile.queries, j).minCoeff();
    box(1, j) = row(tile.queries, j).maxCoeff();
    box(2, j) = row(tile.caps, j).minCoeff();
  }
  tile.count = 0;
  descend(tile, levels, top, 0, box.data(), reach * T(1.001));
  if (tile.count > 0) std::fill_n(tile.near + tile.count, kCentreGroup, tile.near[tile.count - 1]);
}

template <Shape S, class T>
LOOFIT_FLATTEN void measure_range(const Neighbourhood<T> tile, Index first, Index count, T* out) {
  const Profile<S, T> profile(1);
  const auto include = [&](Lanes<T>& total, const Lanes<T>& square) {
    if constexpr (is_radial(S)) {
      total += square;
    } else {
      total *= profile(square);
    }
  };
  for (Index k = 0; k < count; k += kHeld<T>) {
    const std::int32_t* near = tile.near + first + k;
    Lanes<T> total[kHeld<T>];
    const T* centre[kHeld<T>];
    for (int c = 0; c < kHeld<T>; ++c) {
      total[c].setConstant(is_radial(S) ? 0 : 1);
      centre[c] = tile.centres + near[c] * tile.axes;
    }
    for (Index j = 0; j < tile.numeric; ++j) {
      const Lanes<T> query = row(tile.queries, j);
      for (int c = 0; c < kHeld<T>; ++c) include(total[c], (query - centre[c][j]).square());
    }
    for (Index j = tile.numeric; j < tile.open; ++j) {
      for (int c = 0; c < kHeld<T>; ++c) {
        include(total[c], (row(tile.queries, j) - centre[c][j]).square().min(row(tile.caps, j)));
      }
    }
    for (int c = 0; c < kHeld<T>; ++c) row(out, k + c) = total[c];
  }
  for (Index k = 0; tile.query_ids != nullptr && k < count; ++k) {
    const Lanes<T> other =
        (row(tile.query_ids) - tile.centre_ids[tile.near[first + k]]).abs().min(T(1));
    if constexpr (is_radial(S)) {
      row(out, k) += (T(1) - other) * kHuge<T>;
    } else {
      row(out, k) *= other;
    }
  }
}

/// Adds `Width` columns, weighted by weigh(k), to as many rows of `out`.
template <int Width, class T, class Weigh>
LOOFIT_FLATTEN void accumulate(const std::int32_t* near, Index count, const T* columns,
                               Index stride, T* out, const Weigh weigh) {
  Lanes<T> total[Width];
  for (int c = 0; c < Width; ++c) total[c] = row(out, c);
  for (Index k = 0; k < count; ++k) {
    const Lanes<T> weight = weigh(k);
    const T* values = columns + near[k] * stride;
    for (int c = 0; c < Width; ++c) total[c] += weight * values[c];
  }
  for (int c = 0; c < Width; ++c) row(out, c) = total[c];
}

template <bool Kept, Shape S, class T>
void add_trial(const Neighbourhood<T>& tile, const std::int32_t* near, Index count, T* measures,
               const T* columns, Index stride, Trial<T> trial, Profile<S, T> profile, T* out) {
  const Lanes<T> query = row(tile.queries, trial.axis);
  const Lanes<T> cap = row(tile.caps, trial.axis);
  const T* coordinates = tile.centres + trial.axis;
  const Index axes = tile.axes;
  accumulate<2>(near, count, columns + trial.column, stride, out, [=](Index k) -> Lanes<T> {
    const Lanes<T> square = (query - coordinates[near[k] * axes]).square().min(cap);
    Lanes<T> measure = row(measures, k);
    if constexpr (is_radial(S)) {
      measure += (trial.after - trial.before) * square;
    } else {
      measure *= profile(trial.after * square) / profile(trial.before * square).max(kTiny<T>);
    }
    if constexpr (Kept) row(measures, k) = measure;
    if constexpr (is_radial(S)) measure = profile(measure);
    return measure;
  });
}

template <Shape S, class T>
void shaped_sums(const Neighbourhood<T>& tile, const T* columns, Index stride, Index width,
                 const Trial<T>* trials, Index trial_count, T* out) {
  const Profile<S, T> profile(tile.cutoff);
  alignas(64) T buffer[kChunk * kLanes];
  T* const measures = buffer;
  for (Index first = 0; first < tile.count; first += kChunk) {
    const Index count = std::min(kChunk, tile.count - first);
    const std::int32_t* near = tile.near + first;
    measure_range<S>(tile, first, count, measures);
    for (Index t = 0; t < trial_count; ++t) {
      const auto add =
          trials[t].sequel == Sequel::builds_on_it ? add_trial<true, S, T> : add_trial<false, S, T>;
      add(tile, near, count, measures, columns, stride, trials[t], profile,
          out + (width + 2 * t) * kLanes);
    }
    if (width == 0) continue;
    accumulate<2>(near, count, columns, stride, out, [=](Index k) -> Lanes<T> {
      if constexpr (is_radial(S)) row(measures, k) = profile(row(measures, k));
      return row(measures, k);
    });
    const auto stored = [=](Index k) -> Lanes<T> { return row(measures, k); };
    Index c = 2;
    for (; c + kMostHeld<T> <= width; c += kMostHeld<T>) {
      accumulate<kMostHeld<T>>(near, count, columns + c, stride, out + c * kLanes, stored);
    }
    for (; c + kHeld<T> <= width; c += kHeld<T>) {
      accumulate<kHeld<T>>(near, count, columns + c, stride, out + c * kLanes, stored);
    }
    if (c < width) accumulate<2>(near, count, columns + c, stride, out + c * kLanes, stored);
  }
}

template <class T>
void sums(const Neighbourhood<T>& tile, const T* columns, Index stride, Index width,
          const Trial<T>* trials, Index trial_count, T* out) {
  with_shape(tile.shape, [&](auto shape) {
    shaped_sums<decltype(shape)::value>(tile, columns, stride, width, trials, trial_count, out);
  });
}

template <class T>
void measure(const Neighbourhood<T>& tile, T* measures, T* least) {
  with_shape(tile.shape, [&](auto shape) {
    measure_range<decltype(shape)::value>(tile, 0, tile.count, measures);
  });
  Lanes<T> lowest = Lanes<T>::Constant(kHuge<T>);
  for (Index k = 0; k < tile.count; ++k) lowest = lowest.min(row(measures, k));
  row(least) = lowest;
}

/// Fills `terms` with the regressors of centre k: 1, then its offsets from the query.
template <class T>
void load_terms(const Neighbourhood<T>& tile, Index k, T* terms) {
  const T* centre = tile.centres + tile.near[k] * tile.axes;
  row(terms).setOnes();
  for (Index j = 0; j < tile.numeric; ++j) row(terms, j + 1) = centre[j] - row(tile.queries, j);
}

/// Replaces `right` by the solution of (L L') x = right.
template <class T>
void substitute(const T* factor, Index size, T* right) {
  for (Index a = 0; a < size; ++a) {
    for (Index b = 0; b < a; ++b) row(right, a) -= row(factor, a * size + b) * row(right, b);
    row(right, a) /= row(factor, a * size + a);
  }
  for (Index a = size - 1; a >= 0; --a) {
    for (Index b = size - 1; b > a; --b) row(right, a) -= row(factor, b * size + a) * row(right, b);
    row(right, a) /= row(factor, a * size + a);
  }
}

/// Solves the weighted least-squares problem of each lane. `influence` gets the first column of
/// the inverse of its matrix.
template <class T>
LOOFIT_FLATTEN void fit_plane(const Neighbourhood<T>& tile, const LocalFit<T>& fit, T* coefficients,
                              T* influence, T* terms, T* matrix) {
  const Index size = tile.numeric + 1;
  std::fill_n(coefficients, size * kLanes, T(0));
  std::fill_n(influence, size * kLanes, T(0));
  std::fill_n(matrix, size * size * kLanes, T(0));
  for (Index k = 0; k < tile.count; ++k) {
    load_terms(tile, k, terms);
    const T* column = fit.columns + 2 * Index{tile.near[k]};
    for (Index a = 0; a < size; ++a) {
      Lanes<T> term = row(fit.measures, k) * row(terms, a);
      row(coefficients, a) += term * column[1];
      term *= column[0];
      for (Index b = 0; b <= a; ++b) row(matrix, a * size + b) += term * row(terms, b);
    }
  }
  for (Index a = 0; a < size; ++a) {
    // The floor under each pivot shrinks a slope that the rows do not determine to zero.
    const Lanes<T> floor = (a > 0 ? fit.ridge[a - 1] : T(0)) * row(fit.mass) +
                           T(1e-13) * row(matrix, a * size + a) + std::sqrt(kTiny<T>);
    for (Index b = 0; b <= a; ++b) {
      Lanes<T> rest = row(matrix, a * size + b);
      for (Index c = 0; c < b; ++c) rest -= row(matrix, a * size + c) * row(matrix, b * size + c);
      row(matrix, a * size + b) =
          b < a ? Lanes<T>(rest / row(matrix, b * size + b)) : (rest.max(T(0)) + floor).sqrt();
    }
  }
  row(influence).setOnes();
  substitute(matrix, size, coefficients);
  substitute(matrix, size, influence);
}

/// Sums each centre's influence on the value, times the derivative of its weight.
template <Shape S, class T>
LOOFIT_FLATTEN void add_slopes(const Neighbourhood<T> tile, const LocalFit<T> fit) {
  const bool by_query = fit.derivative == Derivative::by_query;
  for (Index j = 0; j < (by_query ? tile.numeric : tile.open); ++j) {
    const Lanes<T> query = row(tile.queries, j);
    const Lanes<T> cap = row(tile.caps, j);
    Lanes<T> total = Lanes<T>::Zero();
    for (Index k = 0; k < tile.count; ++k) {
      const Lanes<T> offset = query - tile.centres[tile.near[k] * tile.axes + j];
      Lanes<T> term = row(fit.measures, k);
      const Lanes<T> square = offset.square().min(cap);
      if constexpr (!is_radial(S)) term *= Profile<S, T>::log_slope(square);
      total += term * (by_query ? offset : square);
    }
    row(fit.slopes, j) += T(2) * total;
  }
}

/// A plane's value, of which only a share counts beyond one unit from the local mean. The share is
/// 1 unless the query is too far from the rows' mean, as measured by their own spread.
template <class T>
struct Restraint {
  /// `variance` is the first entry of the inverse of the plane's matrix.
  Restraint(const LocalFit<T>& fit, const Lanes<T>& weighted_sum, const Lanes<T>& plane,
            const Lanes<T>& variance) {
    const Lanes<T> mass = row(fit.mass).max(kTiny<T>);
    const Lanes<T> unshifted = mass * (-row(fit.shift).min(T(80))).exp();
    const Lanes<T> excess = variance * mass / ((1 + fit.reach * fit.reach) * (1 + unshifted));
    inverse_mass = mass.inverse();
    mean = weighted_sum * inverse_mass;
    const Lanes<T> anchor = mean + (plane - mean).max(T(-1)).min(T(1));
    share = (fit.reach * (plane - mean).abs() > fit.reach).select(excess.max(T(1)).rsqrt(), T(1));
    const Lanes<T> by_log_excess = (share < T(1)).select(share * (anchor - plane) / 2, T(0));
    by_variance = by_log_excess / variance.max(kTiny<T>);
    by_mass = by_log_excess * inverse_mass / (1 + unshifted);
    value = (share < T(1)).select(anchor + share * (plane - anchor), plane);
  }

  Lanes<T> inverse_mass, mean, share, value;
  Lanes<T> by_variance, by_mass;  ///< The value's derivatives through the share.
};

/// Replaces each centre's kernel weight by its derivative by the squared distance, times
/// effect(k, column), which is the value's derivative by that weight.
template <Shape S, class T, class Effect>
void differentiate(const Neighbourhood<T>& tile, const LocalFit<T>& fit, const Effect& effect) {
  for (Index k = 0; k < tile.count; ++k) {
    Lanes<T> weight = row(fit.measures, k);
    if constexpr (S == Shape::gaussian) weight = -weight;
    // Its measure is still the squared distance.
    if constexpr (S == Shape::truncated) {
      const Lanes<T> base = (T(1) - weight).max(T(0));
      weight = T(-8) * base * base.square().cube();
    }
    row(fit.measures, k) = weight * effect(k, fit.columns + 2 * Index{tile.near[k]});
  }
  std::fill_n(fit.slopes, tile.open * kLanes, T(0));
  add_slopes<S>(tile, fit);
}

template <Shape S, class T>
LOOFIT_FLATTEN void shaped_fit(const Neighbourhood<T>& tile, const LocalFit<T>& fit) {
  const Index size = tile.numeric + 1;
  T* coefficients = fit.scratch;
  T* influence = coefficients + size * kLanes;
  T* terms = influence + size * kLanes;
  T* measures = fit.measures;
  const Profile<S, T> profile(tile.cutoff);
  const Lanes<T> shift = row(fit.shift);
  alignas(64) T totals[2 * kLanes] = {};
  accumulate<2>(tile.near, tile.count, fit.columns, 2, totals, [=](Index k) -> Lanes<T> {
    if constexpr (S == Shape::truncated) return profile(row(measures, k));
    if constexpr (S == Shape::gaussian) row(measures, k) = profile(row(measures, k) - shift);
    return row(measures, k);
  });
  row(fit.mass) = row(+totals);
  if (fit.ridge == nullptr) {
    const Lanes<T> inverse = (row(fit.mass) + fit.damping).max(kTiny<T>).inverse();
    const Lanes<T> mean = row(fit.value) = row(+totals, 1) * inverse;
    if (fit.derivative == Derivative::none) return;
    return differentiate<S>(tile, fit, [&](Index /*k*/, const T* column) -> Lanes<T> {
      return inverse * (column[1] - column[0] * mean);
    });
  }
  fit_plane(tile, fit, coefficients, influence, terms, terms + size * kLanes);
  const Restraint<T> held(fit, row(+totals, 1), row(coefficients), row(influence));
  row(fit.value) = held.value;
  if (fit.derivative == Derivative::none) return;
  differentiate<S>(tile, fit, [&](Index k, const T* column) -> Lanes<T> {
    Lanes<T> fitted = row(coefficients);
    Lanes<T> leverage = row(influence);
    load_terms(tile, k, terms);
    for (Index a = 1; a < size; ++a) {
      fitted += row(coefficients, a) * row(terms, a);
      leverage += row(influence, a) * row(terms, a);
    }
    return held.share * leverage * (column[1] - column[0] * fitted) +
           (1 - held.share) * held.inverse_mass * (column[1] - column[0] * held.mean) +
           column[0] * (held.by_mass - held.by_variance * leverage * leverage);
  });
  for (Index j = 0; fit.derivative == Derivative::by_query && j < tile.numeric; ++j) {
    row(fit.slopes, j) +=
        held.share * row(coefficients, j + 1) + 2 * held.by_variance * row(influence, j + 1);
  }
}

template <class T>
void local_fit(const Neighbourhood<T>& tile, const LocalFit<T>& fit) {
  with_shape(tile.shape, [&](auto shape) { shaped_fit<decltype(shape)::value>(tile, fit); });
}

template <class T>
constexpr KernelLoopsOf<T> kLoops = {find_near<T>, sums<T>, measure<T>, local_fit<T>};

}  // namespace

extern "C" const KernelLoops LOOFIT_TABLE = {kLoops<float>, kLoops<double>};

}  // namespace loofit::simd
