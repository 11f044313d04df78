#include "simd/linear_loops.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>

namespace loofit::simd {
namespace {

using Stride = Eigen::OuterStride<>;
using InputMap = Eigen::Map<const Eigen::MatrixXd, 0, Stride>;
using OutputMap = Eigen::Map<Eigen::MatrixXd, 0, Stride>;
using Values = Eigen::Map<const Eigen::ArrayXd>;
using MutableValues = Eigen::Map<Eigen::ArrayXd>;

// Loops with several results step through packs, so that each input is loaded once.
constexpr Index kPack = 8;
using Pack = Eigen::Array<double, kPack, 1>;

InputMap map(Input a) { return {a.data, a.rows, a.cols, Stride(a.stride)}; }
OutputMap map(Output a) { return {a.data, a.rows, a.cols, Stride(a.stride)}; }
Pack load(const double* first) { return Eigen::Map<const Pack>(first); }

void add_product(Input left, Input right, Transposed which, double factor, Output out) {
  if (which == Transposed::left) {
    map(out).noalias() += factor * map(left).transpose() * map(right);
  } else if (which == Transposed::right) {
    map(out).noalias() += factor * map(left) * map(right).transpose();
  } else {
    map(out).noalias() += factor * map(left) * map(right);
  }
}

void add_square(Input a, Transposed which, double factor, Output out) {
  OutputMap square = map(out);
  if (which == Transposed::left) {
    square.selfadjointView<Eigen::Lower>().rankUpdate(map(a).transpose(), factor);
  } else {
    square.selfadjointView<Eigen::Lower>().rankUpdate(map(a), factor);
  }
}

bool factorize(Output a) {
  OutputMap mapped = map(a);
  Eigen::Ref<Eigen::MatrixXd> matrix(mapped);
  return Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(matrix).info() == Eigen::Success;
}

void solve_lower(Input lower, Output right_sides) {
  if (right_sides.cols == 1) {
    Eigen::Map<Eigen::VectorXd> vector(right_sides.data, right_sides.rows);
    map(lower).triangularView<Eigen::Lower>().solveInPlace(vector);
  } else {
    map(lower).triangularView<Eigen::Lower>().solveInPlace(map(right_sides));
  }
}

void solve_lower_transposed(Input lower, double* right_side) {
  Eigen::Map<Eigen::VectorXd> vector(right_side, lower.rows);
  map(lower).transpose().triangularView<Eigen::Upper>().solveInPlace(vector);
}

void rotate(Index count, double c, double s, const double* x, double* y, double* moved_x) {
  Index i = 0;
  for (; i + kPack <= count; i += kPack) {
    const Pack old_x = load(x + i), old_y = load(y + i);
    Eigen::Map<Pack>(moved_x + i) = c * old_x + s * old_y;
    Eigen::Map<Pack>(y + i) = c * old_y - s * old_x;
  }
  for (; i < count; ++i) {
    const double old_x = x[i];
    moved_x[i] = c * old_x + s * y[i];
    y[i] = c * y[i] - s * old_x;
  }
}

void combine(Input matrix, const Index* columns, Input weights, Output out) {
  constexpr Index kRowsInCache = 512;
  map(out).setZero();
  for (Index first = 0; first < matrix.rows; first += kRowsInCache) {
    const Index rows = std::min(kRowsInCache, matrix.rows - first);
    const auto column = [&](Index c) {
      return Values(matrix.data + columns[c] * matrix.stride + first, rows);
    };
    for (Index c = 0; c < weights.rows;) {
      const bool four = c + 4 <= weights.rows;
      for (Index v = 0; v < weights.cols; ++v) {
        const double* w = weights.data + v * weights.stride + c;
        MutableValues sum(out.data + v * out.stride + first, rows);
        if (four) {
          sum = sum + w[0] * column(c) + w[1] * column(c + 1) + w[2] * column(c + 2) +
                w[3] * column(c + 3);
        } else {
          sum += w[0] * column(c);
        }
      }
      c += four ? 4 : 1;
    }
  }
}

// Two columns by two vectors at a time; an odd one out is paired with itself.
void dots(Input matrix, const Index* columns, Input vectors, Output out) {
  const Index packed = matrix.rows / kPack * kPack;
  for (Index c0 = 0; c0 < out.rows; c0 += 2) {
    const Index c1 = std::min(c0 + 1, out.rows - 1);
    const double* a = matrix.data + columns[c0] * matrix.stride;
    const double* b = matrix.data + columns[c1] * matrix.stride;
    for (Index v0 = 0; v0 < out.cols; v0 += 2) {
      const Index v1 = std::min(v0 + 1, out.cols - 1);
      const double* x = vectors.data + v0 * vectors.stride;
      const double* y = vectors.data + v1 * vectors.stride;
      Pack ax = Pack::Zero(), ay = Pack::Zero(), bx = Pack::Zero(), by = Pack::Zero();
      for (Index i = 0; i < packed; i += kPack) {
        const Pack a_part = load(a + i), b_part = load(b + i);
        ax += a_part * load(x + i);
        bx += b_part * load(x + i);
        ay += a_part * load(y + i);
        by += b_part * load(y + i);
      }
      const auto finish = [&](const Pack& sum, const double* left, const double* right) {
        double total = sum.sum();
        for (Index i = packed; i < matrix.rows; ++i) total = total + left[i] * right[i];
        return total;
      };
      out.data[c1 + v1 * out.stride] = finish(by, b, y);
      out.data[c1 + v0 * out.stride] = finish(bx, b, x);
      out.data[c0 + v1 * out.stride] = finish(ay, a, y);
      out.data[c0 + v0 * out.stride] = finish(ax, a, x);
    }
  }
}

void add_scaled(Index count, double factor, const double* x, double* y) {
  MutableValues(y, count) += factor * Values(x, count);
}

ColumnStatistics statistics(Index count, const double* values, const double* weights,
                            double total_weight, bool centred) {
  const Values x(values, count), w(weights, count);
  const double largest = x.abs().maxCoeff();
  const double unit = std::max(largest, 1e-300), inverse = 1 / unit;
  const double mean = centred ? (w * (x * inverse)).sum() / total_weight : 0;
  const double squares = (w * (x * inverse - mean).square()).sum();
  return {mean * unit, std::sqrt(squares / total_weight) * unit, largest};
}

void apply_change(const ClosedFormRows& rows, const double* projection, double sign, double fit,
                  double shrinkage) {
  const Values p(projection, rows.count);
  MutableValues(rows.leverage, rows.count) += sign * p * p;
  MutableValues(rows.fit, rows.count) += (sign * fit) * p;
  MutableValues(rows.shrinkage, rows.count) += (sign * shrinkage) * p;
}

double closed_form(const ClosedFormRows& rows, double l, double* residuals) {
  const auto of = [&](const double* first) { return Values(first, rows.count); };
  const auto denominator = 1 - of(rows.weight) * of(rows.leverage);
  MutableValues(residuals, rows.count) =
      of(rows.shift) +
      (of(rows.rescale) * (of(rows.y) - of(rows.fit)) + l * of(rows.shrinkage)) / denominator;
  return denominator.minCoeff();
}

void add_losses(Index count, const double* residuals, const double* weights, double* sums) {
  Pack total = Pack::Zero(), squares = Pack::Zero(), weighted = Pack::Zero();
  Index i = 0;
  for (; i + kPack <= count; i += kPack) {
    const Pack loss = load(weights + i) * load(residuals + i).square();
    total += loss;
    squares += loss.square();
    weighted += loss * load(weights + i);
  }
  sums[0] += total.sum();
  sums[1] += squares.sum();
  sums[2] += weighted.sum();
  for (; i < count; ++i) {
    const double loss = weights[i] * residuals[i] * residuals[i];
    sums[0] += loss;
    sums[1] += loss * loss;
    sums[2] += loss * weights[i];
  }
}

Exit first_exit(Index count, const double* values, const double* rate, double step,
                const double* lower, const double* upper, double tolerance) {
  Exit exit{-1, 1.0};
  const auto inspect = [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      const double change = -step * rate[i];
      const double room = change > 0 ? upper[i] - values[i] : values[i] - lower[i];
      if (std::abs(change) <= std::max(room, 0.0) + tolerance) continue;
      const double fraction = std::max(room, 0.0) / std::abs(change);
      if (fraction < exit.fraction) exit = {i, fraction};
    }
  };
  Index i = 0;
  for (; i + 2 * kPack <= count; i += 2 * kPack) {
    const auto overshoot = [&](Index at) -> Pack {
      const Pack end = load(values + at) - (exit.fraction * step) * load(rate + at);
      return (end - load(upper + at)).max(load(lower + at) - end);
    };
    if (overshoot(i).max(overshoot(i + kPack)).maxCoeff() > 0) inspect(i, i + 2 * kPack);
  }
  inspect(i, count);
  return exit;
}

}  // namespace

extern "C" const LinearLoops LOOFIT_TABLE = {
    add_product,  add_square,  factorize,  solve_lower, solve_lower_transposed,
    rotate,       combine,     dots,       add_scaled,  statistics,
    apply_change, closed_form, add_losses, first_exit,
};

}  // namespace loofit::simd
