#include "kernel/terms/snapshot.hpp"

#include <map>

#include "kernel/terms/reader.hpp"

namespace loofit::kernel {
namespace {

/// A last cell without rows gets the mean along its axis, and all values a mean of 0. Returns what
/// that took from them.
double normalize(const GridTerm& term, const Vector& masses, Vector& values) {
  const Index a = term.first().cells(), b = term.second().cells();
  Eigen::Map<Matrix> grid(values.data(), b, a);
  const Matrix shares =
      Eigen::Map<const Matrix>(masses.data(), b, a) / std::max(masses.sum(), 1e-300);
  if (shares.col(a - 1).sum() == 0)
    grid.col(a - 1) = Vector(grid * shares.colwise().sum().transpose());
  if (b > 1 && shares.row(b - 1).sum() == 0)
    grid.row(b - 1) = Vector(grid.transpose() * shares.rowwise().sum());
  const double mean = grid.cwiseProduct(shares).sum();
  values.array() -= mean;
  return mean;
}

std::vector<const GridAxis*> axes_of(const GridTerm& term) {
  if (term.is_pair()) return {&term.first(), &term.second()};
  return {&term.first()};
}

/// `bandwidths` has an entry for each column of X.
void narrow(const GridTerm& term, const std::vector<double>& kernels, double* bandwidths) {
  const std::vector<const GridAxis*> axes = axes_of(term);
  for (Index at = 0; at < length(kernels); ++at) {
    const Index k = at % (length(axes) + 1);
    if (k == length(axes) || axes[k]->unit == 0) continue;
    double& bandwidth = bandwidths[axes[k]->axis.feature];
    bandwidth = std::min(bandwidth, std::max(kernels[at] * axes[k]->unit,
                                             std::numeric_limits<double>::denorm_min()));
  }
}

}  // namespace

Snapshot::Snapshot(const std::vector<TermSet>& sets, const Residuals& residuals,
                   const TermLanes& shares, double held_out_loss, const Ids& probed_tests)
    : loss(held_out_loss), probes(residuals.held_out(probed_tests)) {
  for (Index output = 0; output < length(sets); ++output) {
    lane_levels.push_back(residuals.level(output));
    // The lanes' mean will be added to the baseline of all rows, not to their own.
    levels.push_back(((residuals.level(output) + residuals.head_start()) * shares).sum());
    std::vector<OfTerm>& own = terms.emplace_back();
    for (const GridTerm& term : sets[output].terms())
      own.push_back(term.is_used() ? OfTerm{term.values(shares), term.kernels(shares), term.gain()}
                                   : OfTerm());
  }
}

FittedTerms assembled(std::vector<Snapshot>& stages, const std::vector<TermSet>& sets,
                      const Rows& rows, Index lane) {
  FittedTerms fitted;
  fitted.bandwidths.assign(stages.size() * rows.columns(), kInfinity);
  fitted.gains.resize(rows.columns());
  fitted.pair_gains.resize(rows.columns());
  for (Index output = 0; output < length(sets); ++output) {
    TermsComponent& component = fitted.outputs.emplace_back();
    for (const Snapshot& stage : stages) component.levels.push_back(stage.levels[output]);
    std::map<const GridAxis*, Index> numbers;
    for (Index t = 0; t < length(stages.back().terms[output]); ++t) {
      const Snapshot::OfTerm& last = stages.back().terms[output][t];
      if (last.kernels.empty()) continue;
      const GridTerm& source = sets[output].terms()[t];
      const Vector masses = source.masses(lane);
      Term& term = component.terms.emplace_back(Term{{}, {}, as_std(masses), last.kernels});
      for (const GridAxis* axis : axes_of(source)) {
        const auto [entry, is_new] = numbers.try_emplace(axis, length(component.axes));
        if (is_new) component.axes.push_back(axis->axis);
        term.axes.push_back(entry->second);
        fitted.gains[axis->axis.feature] += last.gain / (source.is_pair() ? 2 : 1);
        fitted.pair_gains[axis->axis.feature] += source.is_pair() ? last.gain / 2 : 0;
      }
      for (Index s = 0; s < length(stages); ++s) {
        std::vector<Snapshot::OfTerm>& then = stages[s].terms[output];
        if (t >= length(then) || then[t].kernels.empty()) continue;
        component.levels[s] += normalize(source, masses, then[t].values);
        term.values.insert(term.values.end(), then[t].values.begin(), then[t].values.end());
        narrow(source, then[t].kernels, &fitted.bandwidths[s * rows.columns()]);
      }
    }
    component.weight = component.terms.empty() ? static_cast<double>(rows.training())
                                               : as_eigen(component.terms[0].masses).sum();
    add_neighbour_counts(component);
  }
  for (Snapshot& stage : stages) {
    fitted.losses.push_back(stage.loss);
    fitted.probes.push_back(std::move(stage.probes));
  }
  return fitted;
}

}  // namespace loofit::kernel
