#include "kernel/model/importance.hpp"

#include "kernel/joint/evaluate.hpp"
#include "kernel/terms/reader.hpp"

namespace loofit::kernel {
namespace {

/// Pairs of rows: one for so many training rows, within bounds.
constexpr Index kRowsPerPair = 32;
constexpr Index kFewestPairs = 128;
constexpr Index kMostPairs = 1024;

}  // namespace

Importances::Importances(const Rows& rows, const FeatureMaps& maps)
    : rows_(rows),
      maps_(maps),
      own_(sample_indices(rows.training(),
                          std::clamp(rows.training() / kRowsPerPair, kFewestPairs, kMostPairs))),
      changes_(Matrix::Zero(rows.columns(), length(own_))),
      squares_(Vector::Zero(rows.columns())) {
  for (Index i = 0; i < length(own_); ++i)
    other_.push_back((own_[i] + 1 + random_below(rows.training() - 1, kMostPairs + i)) %
                     rows.training());
}

void Importances::add(const Baseline& baseline) {
  if (baseline.line.coef.empty() && baseline.labels.empty()) return;
  for (Index i = 0; i < length(own_); ++i) {
    for (Index j = 0; j < rows_.columns(); ++j)
      changes_(j, i) +=
          baseline.term(j, rows_.x(other_[i], j)) - baseline.term(j, rows_.x(own_[i], j));
  }
}

void Importances::add(const JointComponent& joint, Workers& workers) {
  const Index dims = length(joint.features), pairs = length(own_);
  const std::vector<double> at_own = maps_.coordinates(rows_, own_, joint.features, workers);
  const std::vector<double> at_other = maps_.coordinates(rows_, other_, joint.features, workers);
  std::vector<double> queries = at_own;
  Ids columns;  // Each has a block of queries. A feature is shuffled together with its mark.
  for (Index j = 0; j < dims; ++j) {
    if (joint.scales[length(joint.scales) - dims + j] == 0 || !maps_.varies(joint.features[j]))
      continue;
    const Index column = column_of(rows_.gaps, joint.features[j]);
    const Index block = std::find(columns.begin(), columns.end(), column) - columns.begin() + 1;
    if (block > length(columns)) {
      columns.push_back(column);
      queries.insert(queries.end(), at_own.begin(), at_own.end());
    }
    for (Index i = 0; i < pairs; ++i)
      queries[(block * pairs + i) * dims + j] = at_other[i * dims + j];
  }
  const std::vector<double> sums =
      evaluate(joint, joint.scales, rows_.categorical_among(joint.features),
               {queries.data(), length(queries) / dims, dims}, Wanted::sum, workers)
          .sums;
  for (Index k = 0; k < length(columns); ++k) {
    for (Index i = 0; i < pairs; ++i)
      changes_(columns[k], i) += sums[(k + 1) * pairs + i] - sums[i];
  }
}

void Importances::add(const TermsComponent& terms, double factor, Workers& workers) {
  const Matrix own = rows_.table(own_), other = rows_.table(other_);
  TermReader reader(terms), donor(terms);
  for (Index i = 0; i < length(own_); ++i) {
    workers.checkpoint();
    reader.move_to(view_of(own), i, {});
    donor.move_to(view_of(other), i, {});
    reader.add_changes(donor, factor, changes_.col(i).data());
  }
}

void Importances::finish_predictor() {
  squares_ += changes_.cwiseAbs2() * gather(as_eigen(rows_.capped_weights), own_);
  changes_.setZero();
}

std::vector<double> Importances::shares() const {
  const double total = squares_.sum();
  return as_std(total > 0 && rows_.y_scale > 0 ? Vector(squares_ / total)
                                               : Vector::Zero(squares_.size()));
}

}  // namespace loofit::kernel
