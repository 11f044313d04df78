#include "kernel/joint/cells.hpp"

#include <utility>

namespace loofit::kernel {
namespace {

/// The most that the variance within a cell may be, in squared Gaussian bandwidths.
constexpr double kCellSpread = 0.2;
/// A small table gains from finer cells, which are cheap up to this many pairs of cell and site.
constexpr double kFineSpread = 0.02;
constexpr Index kFewPairs = 250'000;
/// Cells are drawn anew once a bandwidth has shrunk by this factor.
constexpr double kRegroupFactor = 1.4;
/// Cells stop multiplying when a query meets about this many, which keeps a stage linear in time.
constexpr double kMostInReach = 2048, kMostInReachBesideTerms = 768;
constexpr Index kMostTrialChecks = 4096;

}  // namespace

bool Cells::regroup(const Schedule& schedule, double reach, Workers& workers) {
  std::vector<double> metric(sites_.categorical.size());
  bool outgrown = !partition_;
  for (Index j = 0; j < length(metric); ++j) {
    metric[j] = schedule.narrowed(j) * rules_.form.width();
    outgrown = outgrown || (!rules_.exact && metric[j] > kRegroupFactor * metric_[j]);
  }

  const double share_in_reach = partition_ ? std::max(reach, 1.0) / static_cast<double>(size()) : 1;
  const auto affordable = static_cast<Index>(
      (rules_.together ? kMostInReachBesideTerms : kMostInReach) / share_in_reach);
  if (!outgrown && !(size() == limit_ && affordable > 2 * limit_)) return false;
  metric_ = std::move(metric);
  limit_ = affordable;
  partition_ =
      std::make_unique<Partition>(sites_.points(), sites_.masses, sites_.categorical, workers);
  if (rules_.exact) {
    partition_->refine(metric_, 0, sites_.count(), workers);
  } else {
    partition_->refine(metric_, kFineSpread, kFewPairs / sites_.count(), workers);
    partition_->refine(metric_, kCellSpread, limit_, workers);
  }
  return true;
}

template <class T>
void Cells::sum(const std::vector<double>& fitted, std::vector<T>& sums, Workers& workers) const {
  const Index columns = sites_.columns, width = 2 * columns;
  sums.resize(size() * width);
  const double cost = flops(width, block_count(sites_.count(), size()), 16);
  for_blocks(workers, size(), block_count(size(), 16), cost, [&](Index begin, Index end) {
    std::vector<double> cell(width);
    for (Index c = begin; c < end; ++c) {
      std::fill(cell.begin(), cell.end(), 0.0);
      for (const Index site : partition_->members(c)) {
        const double* totals = sites_.totals.data() + site * width;
        for (Index k = 0; k < columns; ++k) {
          cell[2 * k] += totals[2 * k];
          cell[2 * k + 1] += totals[2 * k + 1] - totals[2 * k] * fitted[site * columns + k];
        }
      }
      for (Index k = 0; k < width; ++k) sums[c * width + k] = static_cast<T>(cell[k]);
    }
  });
}

template void Cells::sum(const std::vector<double>&, std::vector<float>&, Workers&) const;
template void Cells::sum(const std::vector<double>&, std::vector<double>&, Workers&) const;

std::vector<Check> Cells::trial_checks() const {
  Ids position(sites_.count());
  for (Index i = 0; i < sites_.count(); ++i) position[order()[i]] = i;
  const Index all = length(sites_.checks);
  std::vector<std::pair<Index, Index>> keyed;
  for (const Index c :
       sample_indices(all, rules_.exact ? all : kMostTrialChecks / (rules_.together ? 2 : 1))) {
    const Check& check = sites_.checks[c];
    keyed.emplace_back(check.column * sites_.count() + position[check.site], c);
  }
  std::sort(keyed.begin(), keyed.end());
  std::vector<Check> checks;
  for (Index k = 0; k < length(keyed); ++k) {
    Check check = sites_.checks[keyed[k].second];
    const bool last =
        k + 1 == length(keyed) || sites_.checks[keyed[k + 1].second].column != check.column;
    do {
      checks.push_back(check);
      check.weight = 0;
    } while (last && length(checks) % kLanes != 0);
  }
  return checks;
}

}  // namespace loofit::kernel
