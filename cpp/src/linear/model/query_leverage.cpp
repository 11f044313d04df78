#include "linear/model/query_leverage.hpp"

#include "linear/model/tableau.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

/// A square whitener of this size takes half a megabyte, and as many operations for each query.
constexpr Index kMostWhitened = 256;
constexpr double kLargestLeverage = 1e200;

bool is_diagonal(const Leverage& model) { return !has_full_whitener(length(model.features)); }

Scaling scaling_of(const Leverage& model, Index columns) {
  Scaling scaling{Vector::Zero(columns), Vector::Zero(columns), Vector::Zero(columns)};
  for (Index i = 0; i < length(model.features); ++i) {
    scaling.origin[model.features[i]] = model.centres[i];
    scaling.scale[model.features[i]] =
        model.scales[i] / (is_diagonal(model) ? model.whitener[i] : 1);
  }
  return scaling;
}

Vector sparse_squares(const Scaling& scaling, const Table& x, IdSpan rows) {
  const Vector at_zero = Vector::NullaryExpr(
      x.cols(), [&](Index j) { return std::pow(scaling.standardize(j, 0), 2); });
  Vector squares = Vector::Constant(rows.size, at_zero.sum());
  for (Index i = 0; i < rows.size; ++i) {
    const auto [columns, values, size] = x.by_rows().line(rows[i]);
    for (Index at = 0; at < size; ++at) {
      squares[i] +=
          std::pow(scaling.standardize(columns[at], values[at]), 2) - at_zero[columns[at]];
    }
  }
  return squares.cwiseMax(0);
}

/// `gram` is that of the centred features, where the whitener is full.
Leverage assembled(const Scaling& x, const Ids& features, Matrix gram, const Vector& ridge,
                   Index row_count, Centring centring, Workers& workers) {
  const auto rows = static_cast<double>(row_count);
  Leverage model{centring == Centring::mean ? 1 / rows : 0,
                 features,
                 as_std(gather(x.origin + x.mean, features)),
                 as_std(gather(x.scale, features)),
                 {}};
  Matrix whitener;
  if (is_diagonal(model)) {
    whitener = (gather(ridge, features).array() + 1).rsqrt();
  } else {
    gram.diagonal() += gather(ridge, features);
    whitener = UpdatableCholesky::regularized(gram, 0, workers).lower_inverse(workers);
  }
  whitener /= std::sqrt(rows);
  model.whitener.assign(whitener.data(), whitener.data() + whitener.size());
  return model;
}

}  // namespace

bool has_full_whitener(Index features) { return features <= kMostWhitened; }

Leverage leverage_model(const Problem& problem, const Vector& ridge, const Ids& features,
                        Workers& workers) {
  Matrix gram;
  if (has_full_whitener(length(features)))
    gram = system_of(problem, Vector::Zero(problem.size()), features, workers);
  return assembled(problem.x_scaling, features, std::move(gram), ridge, problem.rows,
                   problem.centred ? Centring::mean : Centring::none, workers);
}

Leverage leverage_from_products(const Scaling& x, const Ids& features, const Matrix& products,
                                const Vector& ridge, Index rows, Centring centring,
                                Workers& workers) {
  const Index size = has_full_whitener(length(features)) ? length(features) : 0;
  Vector means = Vector::Zero(size);
  if (centring == Centring::mean) means = products.row(size).head(size);
  Matrix gram = products.topLeftCorner(size, size) - means * means.transpose();
  // Where the weights rest on a few rows, centring leaves little but rounding.
  gram.diagonal().array() += 1e-12 * (products.diagonal().head(size).array() + 1e-6);
  Leverage model = assembled(x, features, std::move(gram), ridge, rows, centring, workers);
  for (Index i = 0; i < size; ++i) model.centres[i] += means[i] * model.scales[i];
  return model;
}

void check(const Leverage& model, Index features) {
  const Index size = length(model.features);
  require_intact(is_size(model.floor) && all_within(model.features, Index{0}, features - 1) &&
                     length(model.centres) == size && are_finite(model.centres) &&
                     length(model.scales) == size && are_sizes(model.scales) &&
                     length(model.whitener) == (is_diagonal(model) ? size : size * size) &&
                     are_finite(model.whitener),
                 "leverage");
}

Vector leverage_at(const Leverage& model, const Table& x, IdSpan rows, Workers& workers) {
  const Index size = length(model.features);
  const Scaling scaling = scaling_of(model, x.cols());
  Vector squares(rows.size);
  if (is_diagonal(model) && x.is_sparse()) {
    squares = sparse_squares(scaling, x, rows);
  } else {
    const Reader reader(x, scaling, model.features);
    const double cost = flops(size, is_diagonal(model) ? 10 : size + 10);
    for_blocks(workers, rows.size, 128, cost, [&](Index begin, Index end) {
      Matrix values(size, end - begin);
      reader.read_transposed(slice(rows, begin, end - begin), values);
      if (!is_diagonal(model))
        values = product(Eigen::Map<const Matrix>(model.whitener.data(), size, size), values);
      squares.segment(begin, end - begin) = values.colwise().squaredNorm();
    });
  }
  return (squares.array() < kLargestLeverage)
      .select(squares.array() + model.floor, kLargestLeverage);
}

Vector as_held_out(const Leverage& model, const Vector& leverage, Vector pulls) {
  // A diagonal whitener was not fitted to these rows.
  if (is_diagonal(model)) return leverage;
  pulls /= pulls.maxCoeff();
  const double mean = (pulls.cwiseProduct(leverage) / pulls.mean()).cwiseMin(1).mean();
  return leverage / std::max(1 - mean, 1e-12);
}

}  // namespace loofit
