#pragma once

#include <memory>

#include "kernel/joint/schedule.hpp"
#include "kernel/joint/sites.hpp"
#include "kernel/smoother/partition.hpp"

namespace loofit::kernel {

/// Cells of nearby sites, which stand in for them as the centres of a stage's kernel.
class Cells {
 public:
  /// Both must outlive it.
  Cells(const Sites& sites, const StageRules& rules) : sites_(sites), rules_(rules) {}

  /// Keeps the cells small beside the bandwidths of every candidate for the next stage. Returns
  /// whether they changed. `reach` is the mean number of cells that a site met in the last stage.
  bool regroup(const Schedule& schedule, double reach, Workers& workers);

  [[nodiscard]] Index size() const { return partition_->size(); }
  [[nodiscard]] const Ids& order() const { return partition_->order(); }
  [[nodiscard]] Points centres() const {
    return {partition_->centres().data(), size(), length(metric_)};
  }

  /// Cells x columns x (weight, weighted residual), given the fit so far by site and column.
  template <class T>
  void sum(const std::vector<double>& fitted, std::vector<T>& sums, Workers& workers) const;

  /// A sample of the checks, by column and then in the order of the cells. A tile serves one
  /// column, so the last of each is filled with checks of no weight.
  [[nodiscard]] std::vector<Check> trial_checks() const;

 private:
  const Sites& sites_;
  const StageRules& rules_;
  std::unique_ptr<Partition> partition_;
  std::vector<double> metric_;
  Index limit_ = 0;  // The number of cells that could be afforded.
};

}  // namespace loofit::kernel
