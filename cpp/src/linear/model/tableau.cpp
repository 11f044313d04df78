#include "linear/model/tableau.hpp"

#include <algorithm>
#include <utility>

namespace loofit {
namespace {

constexpr Index kPanel = 128;

}  // namespace

Matrix system_of(const Problem& problem, const Vector& ridge, IdSpan active, Workers& workers) {
  Matrix gram(active.size, active.size);
  problem.gram(active, active, gram, workers);
  gram.diagonal() += gather(ridge, active);
  return gram;
}

std::unique_ptr<Tableau> Tableau::of(const Problem& problem, const Vector& ridge, IdSpan features,
                                     Index active, Workers& workers) {
  Matrix system = system_of(problem, ridge, features, workers);
  const auto factor = UpdatableCholesky::of(system.topLeftCorner(active, active), workers);
  return factor ? std::make_unique<Tableau>(std::move(system), *factor, workers) : nullptr;
}

Tableau::Tableau(Matrix system, const UpdatableCholesky& factor, Workers& workers)
    : spread_(Matrix::Zero(factor.size(), system.rows())), table_(std::move(system)) {
  const Index size = table_.rows(), active = factor.size(), others = size - active;
  spread_.leftCols(active) = factor.lower_inverse(workers);
  workers.parallel_for(
      block_count(others, kPanel), flops(active, active, 2 * others), [&](Index i) {
        const Index first = active + i * kPanel, width = std::min(kPanel, size - first);
        add_lower_product(spread_.middleCols(first, width), spread_.leftCols(active),
                          table_.block(0, first, active, width), Transposed::neither, -1);
      });

  table_.leftCols(active).setZero();
  workers.parallel_for(block_count(size, kPanel), flops(size, size, active), [&](Index i) {
    const Index first = i * kPanel, width = std::min(kPanel, size - first);
    const Index depth = active - (first + width <= active ? first : 0);  // L^-1 is triangular.
    add_product(table_.block(first, first, size - first, width),
                spread_.bottomRightCorner(depth, size - first),
                spread_.block(active - depth, first, depth, width), Transposed::left, -1);
  });
  mirror_lower(table_);
}

void Tableau::sweep(In products, Auxiliaries& auxiliaries) const {
  auxiliaries.whitened.setZero(active(), products.cols());
  add_lower_product(auxiliaries.whitened, spread_.leftCols(active()), products.topRows(active()));
  auxiliaries.columns = products;
  auxiliaries.columns.topRows(active()).setZero();
  add_lower_product(auxiliaries.columns.topRows(active()), spread_.leftCols(active()),
                    auxiliaries.whitened, Transposed::left);
  add_product(auxiliaries.columns.bottomRows(size() - active()),
              spread_.rightCols(size() - active()), auxiliaries.whitened, Transposed::left);
}

void Tableau::sweep(In products, In baseline, const Auxiliaries& swept, VectorView multiples,
                    Auxiliaries& auxiliaries) const {
  struct {
    Ids offsets = {0}, indices;
    std::vector<double> values;
  } rest;
  for (Index g = 0; g < products.cols(); ++g) {
    for (Index j = 0; j < active(); ++j) {
      // Auxiliaries and features have unit norm, so anything smaller is rounding.
      const double value = products(j, g) - multiples[g] * baseline(j, 0);
      if (std::abs(value) <= kEpsilon / 2) continue;
      rest.indices.push_back(j);
      rest.values.push_back(value);
    }
    rest.offsets.push_back(length(rest.indices));
  }
  if (6 * length(rest.indices) >= active() * products.cols()) return sweep(products, auxiliaries);
  auxiliaries.whitened.resize(active(), products.cols());
  auxiliaries.columns.resize(size(), products.cols());
  const Index others = size() - active();
  for (Index g = 0; g < products.cols(); ++g) {
    const IdSpan ids(rest.indices.data() + rest.offsets[g], rest.offsets[g + 1] - rest.offsets[g]);
    const auto values = as_eigen({rest.values.data() + rest.offsets[g], ids.size});
    auto column = auxiliaries.columns.col(g);
    combine(auxiliaries.whitened.col(g), spread_, ids, values);
    auxiliaries.whitened.col(g) += multiples[g] * swept.whitened;
    combine(column, table_, ids, values);
    column = multiples[g] * swept.columns - column;
    column.tail(others) +=
        products.col(g).tail(others) - multiples[g] * baseline.bottomRows(others);
  }
}

void Pivots::reset(const Tableau::Auxiliaries& auxiliaries, IdSpan chosen, In products) {
  auxiliaries_ = &auxiliaries;
  chosen_ = chosen;
  among_auxiliaries_ = products;
  for (Index b = 0; b < chosen.size; ++b) {
    for (Index a = b; a < chosen.size; ++a) {
      among_auxiliaries_(a, b) -=
          auxiliaries.whitened.col(chosen[a]).dot(auxiliaries.whitened.col(chosen[b]));
      among_auxiliaries_(b, a) = among_auxiliaries_(a, b);
    }
  }
  followed.resize(tableau_.size() + chosen.size);
  active_.assign(size(), 0);
  std::fill_n(active_.begin(), tableau_.active(), 1);
  variables_.clear();
  if (columns_.rows() < size()) columns_.resize(size() + 16, std::max<Index>(columns_.cols(), 16));
}

void Pivots::follow(Index variable) { fetch(variable, followed); }

void Pivots::fetch(Index variable, Eigen::Ref<Vector> column) {
  const Index features = tableau_.size();
  const auto diagonal = [&](Index pivot) { return columns_(variables_[pivot], pivot); };
  const Index first =
      variables_.rend() - std::find(variables_.rbegin(), variables_.rend(), variable);
  if (first > 0) {
    column = columns_.col(first - 1).head(size()) / std::abs(diagonal(first - 1));
    column[variable] = -1 / diagonal(first - 1);
  } else if (variable < features) {
    column.head(features) = tableau_.table().col(variable);
    for (Index g = 0; g < chosen_.size; ++g)
      column[features + g] = auxiliaries_->columns(variable, chosen_[g]);
  } else {
    column.head(features) = auxiliaries_->columns.col(chosen_[variable - features]);
    column.tail(chosen_.size) = among_auxiliaries_.col(variable - features);
  }
  if (first == made()) return;
  if (weights_.size() < made()) weights_.resize(2 * made());
  for (Index p = first; p < made(); ++p) weights_[p] = columns_(variable, p) / diagonal(p);
  add_product(column, columns_.block(0, first, size(), made() - first),
              weights_.segment(first, made() - first), Transposed::neither, -1);
  // A pivot replaces the entry of its own variable.
  for (Index p = first; p < made(); ++p) {
    double entry = diagonal(p) > 0 ? weights_[p] : -weights_[p];
    for (Index q = p + 1; q < made(); ++q) entry -= columns_(variables_[p], q) * weights_[q];
    column[variables_[p]] = entry;
  }
}

bool Pivots::exchange(Index variable, std::optional<double> least) {
  if (made() == columns_.cols()) columns_.conservativeResize(Eigen::NoChange, 2 * made());
  auto column = columns_.col(made()).head(size());
  fetch(variable, column);
  const bool enters = !is_active(variable);
  if (enters && least && !(column[variable] >= *least)) return false;
  column[variable] = enters ? std::max(column[variable], 64 * kEpsilon)
                            : std::min(column[variable], -std::numeric_limits<double>::min());
  const double weight = followed[variable] / column[variable];
  simd::linear_loops().add_scaled(size(), -weight, column.data(), followed.data());
  followed[variable] = enters ? weight : -weight;
  active_[variable] = static_cast<char>(enters);
  variables_.push_back(variable);
  return true;
}

}  // namespace loofit
