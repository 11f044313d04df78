#include "simd/descent_loops.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <limits>

namespace loofit::simd {
namespace {

template <class T, int L>
struct Loops {
  using Lanes = Eigen::Array<T, L, 1>;
  using Block = std::array<Lanes, kColumnBlock>;

  static Eigen::Map<const Lanes> at(const T* array, Index i) {
    return Eigen::Map<const Lanes>(array + i * L);
  }
  static Eigen::Map<Lanes> at(T* array, Index i) { return Eigen::Map<Lanes>(array + i * L); }

  /// The values of a block of dense columns, held where the compiler can see them not to change.
  struct Values {
    explicit Values(const Column<T>* first)
        : a(first[0].values), b(first[1].values), c(first[2].values), d(first[3].values) {}

    const T *a, *b, *c, *d;
  };

  /// R rows with their lanes, as one vector. A single lane fills it with rows instead.
  template <int R>
  struct Rows {
    using Wide = Eigen::Array<T, L * R, 1>;
    using Sums = std::array<Wide, kColumnBlock>;

    [[nodiscard]] auto of(const T* by_row) const {
      return Eigen::Map<const Wide>(by_row + first * L);
    }
    [[nodiscard]] auto of(T* by_row) const { return Eigen::Map<Wide>(by_row + first * L); }
    [[nodiscard]] Wide entries(const T* column) const {
      if constexpr (R == 1) {
        return Wide::Constant(column[first]);
      } else {
        return of(column);
      }
    }
    static Wide widened(const Lanes& lanes) {
      if constexpr (R == 1) {
        return lanes;
      } else {
        return Wide::Constant(lanes[0]);
      }
    }
    [[nodiscard]] Wide combined(const Values& x, const Block& by) const {
      return entries(x.a) * widened(by[0]) + entries(x.b) * widened(by[1]) +
             entries(x.c) * widened(by[2]) + entries(x.d) * widened(by[3]);
    }
    template <bool Squared = false>
    void add_products(const Values& x, const Wide& with, Sums& sums) const {
      const auto term = [&](const T* column) -> Wide {
        return Squared ? Wide(entries(column).square() * with) : Wide(entries(column) * with);
      };
      sums[0] += term(x.a);
      sums[1] += term(x.b);
      sums[2] += term(x.c);
      sums[3] += term(x.d);
    }

    Index first;
  };

  /// Calls visit(some rows, sums) until all are done, and returns the sums by lane.
  template <int R = (L == 1 ? 8 : 1), class Visit>
  static Block over_rows(Index first, Index end, const Visit& visit) {
    using Wide = typename Rows<R>::Wide;
    typename Rows<R>::Sums sums = {Wide::Zero(), Wide::Zero(), Wide::Zero(), Wide::Zero()};
    for (; first + R <= end; first += R) visit(Rows<R>{first}, sums);
    if constexpr (R == 1) {
      return sums;
    } else {
      Block rest = over_rows<1>(first, end, visit);
      for (Index c = 0; c < kColumnBlock; ++c) rest[c] += sums[c].sum();
      return rest;
    }
  }

  template <bool Squared>
  static Lanes sparse_product(const Column<T>& column, const T* by_row) {
    const auto term = [&](Index k) -> Lanes {
      const T value = column.values[k];
      return (Squared ? value * value : value) * at(by_row, column.rows[k]);
    };
    Lanes even = Lanes::Zero(), odd = Lanes::Zero();
    Index k = 0;
    for (; k + 1 < column.size; k += 2) {
      even += term(k);
      odd += term(k + 1);
    }
    if (k < column.size) even += term(k);
    return even + odd;
  }

  template <bool Squared>
  LOOFIT_FLATTEN static void products(const ColumnList<T>& list, const T* by_row, T* out) {
    for (Index j = 0; j < list.dense; j += kColumnBlock) {
      const Values values(list.columns + j);
      const Block sums = over_rows(0, list.columns[j].size, [&](auto rows, auto& partial) {
        rows.template add_products<Squared>(values, rows.of(by_row), partial);
      });
      for (Index c = 0; c < kColumnBlock; ++c) at(out, j + c) = sums[c];
    }
    for (Index j = list.dense; j < list.count; ++j)
      at(out, j) = sparse_product<Squared>(list.columns[j], by_row);
  }

  LOOFIT_FLATTEN static void accumulate(const ColumnList<T>& list, const T* coef, T* by_row) {
    for (Index j = 0; j < list.dense; j += kColumnBlock) {
      const Values values(list.columns + j);
      const Block by = {at(coef, j), at(coef, j + 1), at(coef, j + 2), at(coef, j + 3)};
      over_rows(0, list.columns[j].size,
                [&](auto rows, auto& /*sums*/) { rows.of(by_row) += rows.combined(values, by); });
    }
    for (Index j = list.dense; j < list.count; ++j) {
      const Column<T> column = list.columns[j];
      const Lanes by = at(coef, j);
      if (by.abs().maxCoeff() == 0) continue;
      for (Index k = 0; k < column.size; ++k) at(by_row, column.rows[k]) += column.values[k] * by;
    }
  }

  LOOFIT_FLATTEN static void block_grams(const ColumnList<T>& list, const T* weights,
                                         T inverse_weight, T* out) {
    constexpr Index kRowsInCache = 1024;
    using Array = Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>>;
    using Square = Eigen::Matrix<T, kColumnBlock, kColumnBlock>;
    for (Index first = 0; first < list.dense; first += kColumnBlock) {
      Square gram = Square::Zero();
      Eigen::Matrix<T, kColumnBlock, 1> sums = gram.col(0);
      for (Index row = 0; row < list.columns[first].size; row += kRowsInCache) {
        const Index rows = std::min(kRowsInCache, list.columns[first].size - row);
        const auto column = [&](Index c) {
          return Array(list.columns[first + c].values + row, rows);
        };
        for (Index j = 0; j < kColumnBlock; ++j) {
          const auto weighted = column(j) * Array(weights + row, rows);
          sums[j] += weighted.sum();
          for (Index k = 0; k <= j; ++k) gram(k, j) = gram(j, k) += (weighted * column(k)).sum();
        }
      }
      // The diagonal is raised above what centring may lose to rounding.
      gram.diagonal() *= 1 + 256 * std::numeric_limits<T>::epsilon();
      Eigen::Map<Square>(out + first * kColumnBlock) =
          gram - sums * (sums.transpose() * inverse_weight);
    }
  }

  /// What one sweep keeps in registers.
  struct State {
    /// Moves coordinate j to its minimum, given minus its gradient. Returns the change.
    Lanes update(const Sweep<T>& model, Index j, const Lanes& descent, const Lanes& curvature) {
      const Lanes before = at(model.coef, j), bound = model.level * at(model.lasso, j);
      // A column that is constant on a lane's rows has only rounding for a slope, and stays out of
      // it.
      const Lanes varies =
          (at(model.curvature, j).min(T(1)) * std::numeric_limits<T>::max()).min(T(1));
      const Lanes target = varies * (descent + curvature * before),
                  stiffness = curvature + at(model.ridge, j);
      const Lanes after =
          ((target - target.max(-bound).min(bound)) / stiffness.max(std::numeric_limits<T>::min()))
              .max(model.lowest[j])
              .min(model.highest[j]);
      at(model.coef, j) = after;
      Lanes change = after - before;
      total -= change * at(model.moment, j);
      progress += stiffness * change.square();
      largest = largest.max((stiffness * change).abs());
      return change;
    }

    Lanes total, progress = Lanes::Zero(), largest = Lanes::Zero();
  };

  // One pass over the rows applies the changes of a block and takes the products of the next.
  static void sweep_dense(const Sweep<T>& model, State& state) {
    T* const descent = model.descent;
    const T* const weights = model.weights;
    Block changes = {Lanes::Zero(), Lanes::Zero(), Lanes::Zero(), Lanes::Zero()};
    for (Index j = 0; j <= model.list.dense; j += kColumnBlock) {
      const Values last(model.list.columns + std::max<Index>(j - kColumnBlock, 0));
      const Values next(model.list.columns + std::min(j, model.list.dense - kColumnBlock));
      const Block by = changes;
      const Block sums = over_rows(0, model.list.columns[0].size, [&](auto rows, auto& partial) {
        const auto value = (rows.of(descent) - rows.of(weights) * rows.combined(last, by)).eval();
        rows.of(descent) = value;
        rows.add_products(next, value, partial);
      });
      if (j == model.list.dense) return;
      const Lanes mean = state.total * at(model.inverse_weight, 0);
      for (Index c = 0; c < kColumnBlock; ++c) {
        const T* gram = model.block_gram + (j + c) * kColumnBlock;
        Lanes slope = sums[c] - mean * at(model.moment, j + c);
        for (Index b = 0; b < c; ++b) slope -= gram[b] * changes[b];
        changes[c] = state.update(model, j + c, slope, Lanes::Constant(gram[c]));
      }
    }
  }

  LOOFIT_FLATTEN static void sweep(const Sweep<T>& given) {
    const Sweep<T> model = given;
    State state{at(model.total, 0)};
    if (model.list.dense > 0) sweep_dense(model, state);
    for (Index j = model.list.dense; j < model.list.count; ++j) {
      const Column<T> column = model.list.columns[j];
      const Lanes slope = sparse_product<false>(column, model.descent) -
                          state.total * at(model.inverse_weight, 0) * at(model.moment, j);
      const Lanes change = state.update(model, j, slope, at(model.curvature, j));
      if (change.abs().maxCoeff() == 0) continue;
      for (Index k = 0; k < column.size; ++k) {
        at(model.descent, column.rows[k]) -=
            at(model.weights, column.rows[k]) * (column.values[k] * change);
      }
    }
    at(model.total, 0) = state.total;
    at(model.progress, 0) = state.progress;
    at(model.largest, 0) = state.largest;
  }
};

template <class T, int L>
constexpr DescentLoopsOf<T> kLoops = {Loops<T, L>::sweep, Loops<T, L>::template products<false>,
                                      Loops<T, L>::template products<true>, Loops<T, L>::accumulate,
                                      Loops<T, L>::block_grams};

// In fixed packs, since Eigen would treat the unaligned ends of an array by other formulas.
template <class T, bool Log>
LOOFIT_FLATTEN void apply(Index count, T* values) {
  constexpr Index kPack = 16;
  using Pack = Eigen::Array<T, kPack, 1>;
  const auto of = [](const Pack& pack) { return Log ? Pack(pack.log()) : Pack(pack.exp()); };
  for (; count >= kPack; count -= kPack, values += kPack)
    Eigen::Map<Pack>{values} = of(Eigen::Map<Pack>(values));
  if (count == 0) return;
  Pack last = Pack::Ones();
  std::copy_n(values, count, last.data());
  last = of(last);
  std::copy_n(last.data(), count, values);
}

}  // namespace

extern "C" const DescentLoops LOOFIT_TABLE = {kLoops<float, 16>,
                                              kLoops<float, 4>,
                                              kLoops<double, 1>,
                                              {apply<float, false>, apply<float, true>},
                                              {apply<double, false>, apply<double, true>}};

}  // namespace loofit::simd
