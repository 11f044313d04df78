#include "kernel/terms/term_set.hpp"

#include "tuning/term_policy.hpp"

namespace loofit::kernel {

GridAxes::GridAxes(const Rows& rows, Residuals& residuals, Workers& workers)
    : screen(rows), rows_(rows) {
  std::vector<double> promises;
  TermSpace space;
  for (Index first = 0; first < rows.columns(); first += kTermPolicy.most_features) {
    std::vector<GridAxis> more(std::min(kTermPolicy.most_features, rows.columns() - first));
    workers.parallel_for(length(more), flops(rows.count(), length(more), 300), [&](Index i) {
      more[i] = GridAxis(rows, first + i, Detail::single, workers);
    });
    for (GridAxis& axis : more) {
      if (axis.cells() > 2 || axis.axis.mark >= 0) singles_.push_back(std::move(axis));
    }
    if (length(singles_) <= kTermPolicy.most_features) continue;
    const Index known = length(promises);
    promises.resize(singles_.size());
    for (Index output = 0; output < residuals.outputs(); ++output) {
      residuals.take_up(output, workers);
      for (Index i = known; i < length(singles_); ++i) {
        GridTerm term(singles_[i], nothing, 1);
        term.visit(residuals, kInfinity, space, workers);
        promises[i] = std::max(promises[i], term.promise());
      }
    }
    Ids kept = largest_first(promises, kTermPolicy.most_features);
    std::sort(kept.begin(), kept.end());
    singles_ = picked(singles_, kept);
    promises = picked(promises, kept);
  }
  paired_.resize(singles_.size());
}

const GridAxis& GridAxes::paired(Index index, Workers& workers) {
  if (!paired_[index])
    paired_[index] =
        std::make_unique<GridAxis>(rows_, singles_[index].axis.feature, Detail::paired, workers);
  return *paired_[index];
}

TermSet::TermSet(GridAxes& axes, double damping)
    : axes_(axes), damping_(damping), bounds_(axes.singles().size(), kInfinity) {
  for (const GridAxis& axis : axes.singles()) terms_.emplace_back(axis, axes.nothing, damping);
}

void TermSet::sweep(Residuals& residuals, double price, TermSpace& space, Workers& workers) {
  for (Index t = 0; t < length(terms_); ++t) {
    bounds_[t] *= kTermPolicy.waking;
    if (bounds_[t] < price) continue;
    terms_[t].visit(residuals, price, space, workers);
    bounds_[t] = terms_[t].promise();
  }
}

void TermSet::add_pairs(const Residuals& residuals, Workers& workers) {
  const Index singles = length(axes_.singles());
  std::vector<double> gains(singles);
  for (Index i = 0; i < singles; ++i) gains[i] = terms_[i].gain() + terms_[i].promise();
  for (Index p = 0; p < length(pairs_); ++p) {
    for (const Index i : {pairs_[p].first, pairs_[p].second})
      gains[i] += terms_[singles + p].gain() / 2;
  }
  const Ids features = largest_first(gains, kTermPolicy.paired_features);
  const std::set<std::pair<Index, Index>> known(pairs_.begin(), pairs_.end());
  std::vector<std::pair<Index, Index>> open;
  std::vector<PairScreen::Pair> candidates;
  for (const Index a : features) {
    for (const Index b : features) {
      if (a >= b || known.count({a, b}) > 0) continue;
      open.emplace_back(a, b);
      candidates.emplace_back(&axes_.singles()[a], &axes_.singles()[b]);
    }
  }
  const std::vector<double> evidence = axes_.screen.evidence(candidates, residuals, workers);
  for (const Index p : largest_first(evidence, kTermPolicy.new_pairs)) {
    if (evidence[p] < kTermPolicy.pair_evidence) break;
    pairs_.push_back(open[p]);
    terms_.emplace_back(axes_.paired(open[p].first, workers), axes_.paired(open[p].second, workers),
                        damping_);
    bounds_.push_back(kInfinity);
  }
}

void TermSet::mark() {
  for (GridTerm& term : terms_) term.mark();
}

void TermSet::rewind(Residuals& residuals, Workers& workers) const {
  for (const GridTerm& term : terms_) term.rewind(residuals, workers);
}

double TermSet::promise() const {
  double most = 0;
  for (const GridTerm& term : terms_) {
    if (term.promise() < kInfinity) most = std::max(most, term.promise());
  }
  return most;
}

}  // namespace loofit::kernel
