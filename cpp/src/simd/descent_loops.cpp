#include "simd/descent_loops.hpp"

#include <Eigen/Core>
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

    [[nodiscard]] Lanes combined(Index i, const Block& by) const {
      return a[i] * by[0] + b[i] * by[1] + c[i] * by[2] + d[i] * by[3];
    }
    template <bool Squared = false>
    void add_products(Index i, const Lanes& with, Block& sums) const {
      sums[0] += (Squared ? a[i] * a[i] : a[i]) * with;
      sums[1] += (Squared ? b[i] * b[i] : b[i]) * with;
      sums[2] += (Squared ? c[i] * c[i] : c[i]) * with;
      sums[3] += (Squared ? d[i] * d[i] : d[i]) * with;
    }

    const T *a, *b, *c, *d;
  };

  static Block zeros() { return {Lanes::Zero(), Lanes::Zero(), Lanes::Zero(), Lanes::Zero()}; }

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
      Block sums = zeros();
      for (Index i = 0; i < list.columns[j].size; ++i)
        values.template add_products<Squared>(i, at(by_row, i), sums);
      for (Index c = 0; c < kColumnBlock; ++c) at(out, j + c) = sums[c];
    }
    for (Index j = list.dense; j < list.count; ++j)
      at(out, j) = sparse_product<Squared>(list.columns[j], by_row);
  }

  LOOFIT_FLATTEN static void accumulate(const ColumnList<T>& list, const T* coef, T* by_row) {
    for (Index j = 0; j < list.dense; j += kColumnBlock) {
      const Values values(list.columns + j);
      const Block by = {at(coef, j), at(coef, j + 1), at(coef, j + 2), at(coef, j + 3)};
      for (Index i = 0, rows = list.columns[j].size; i < rows; ++i)
        at(by_row, i) += values.combined(i, by);
    }
    for (Index j = list.dense; j < list.count; ++j) {
      const Column<T> column = list.columns[j];
      const Lanes by = at(coef, j);
      if (by.abs().maxCoeff() == 0) continue;
      for (Index k = 0; k < column.size; ++k) at(by_row, column.rows[k]) += column.values[k] * by;
    }
  }

  static void block_grams(const ColumnList<T>& list, const T* weights, T* out) {
    using Array = Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>>;
    for (Index j = 0; j < list.dense; ++j) {
      const Index first = j - j % kColumnBlock, rows = list.columns[j].size;
      for (Index k = first; k <= j; ++k) {
        out[j * kColumnBlock + k - first] = out[k * kColumnBlock + j - first] =
            (Array(list.columns[j].values, rows) * Array(list.columns[k].values, rows) *
             Array(weights, rows))
                .sum();
      }
    }
  }

  /// What one sweep keeps in registers.
  struct State {
    /// Moves coordinate j to its minimum, given minus its gradient. Returns the change.
    Lanes update(const Sweep<T>& model, Index j, const Lanes& descent, const Lanes& curvature) {
      const Lanes before = at(model.coef, j), bound = model.level * at(model.lasso, j);
      const Lanes target = descent + curvature * before, stiffness = curvature + at(model.ridge, j);
      const Lanes after =
          ((target - target.max(-bound).min(bound)) / stiffness.max(std::numeric_limits<T>::min()))
              .max(model.lowest);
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
    const Index rows = model.list.columns[0].size;
    T* const descent = model.descent;
    const T* const weights = model.weights;
    Block changes = zeros();
    for (Index j = 0; j <= model.list.dense; j += kColumnBlock) {
      const Values last(model.list.columns + std::max<Index>(j - kColumnBlock, 0));
      const Values next(model.list.columns + std::min(j, model.list.dense - kColumnBlock));
      Block sums = zeros();
      for (Index i = 0; i < rows; ++i) {
        const Lanes value = at(descent, i) - at(weights, i) * last.combined(i, changes);
        at(descent, i) = value;
        next.add_products(i, value, sums);
      }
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

}  // namespace

extern "C" const DescentLoops LOOFIT_TABLE = {kLoops<float, 16>, kLoops<float, 4>,
                                              kLoops<double, 1>};

}  // namespace loofit::simd
