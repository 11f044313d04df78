// The data as the stages see it: weighted points that carry one residual column for each fold,
// and a last one for all rows. A site is a row or, in a large table, a cell of nearby rows.
#pragma once

#include <vector>

#include "kernel/data/feature_maps.hpp"
#include "kernel/data/validation_plan.hpp"

namespace loofit::kernel {

/// The rows at one site that a column is tested on.
struct Check {
  Index site;
  Index column;
  double weight;
  double residual;  ///< Their mean residual from the baseline.
};

struct Sites {
  /// Each of the `chosen` rows is a site, unless `metric` gives inverse bandwidths for merging
  /// them into `limit` cells.
  Sites(const Rows& rows, const FeatureMaps& maps, const Validation& validation,
        const std::vector<Index>& chosen, const std::vector<Index>& features, Workers& workers,
        const std::vector<double>& metric = {}, Index limit = 0);

  [[nodiscard]] Index count() const { return length(masses); }
  [[nodiscard]] Points points() const { return {coordinates.data(), count(), length(categorical)}; }

  Index columns;
  std::vector<bool> categorical;
  std::vector<double> coordinates;
  std::vector<double> masses;
  Ids site_of_row;             ///< -1 for a row that was not chosen.
  std::vector<double> totals;  ///< Sites x columns x (training weight, weighted residual).

  std::vector<Check> checks;
  double check_weight = 0;
  double scatter = 0;  ///< The weighted squares of test residuals about their check's mean.

  /// The loss that is left out by holding test residuals within reach; see Baseline.
  double beyond_reach = 0;

  /// A sample of single test rows, each at its own position and again at the site it is part of.
  std::vector<Check> probes;
  std::vector<Index> probe_rows;
  std::vector<Index> probe_homes;
  std::vector<double> probe_excess;  ///< The part of each residual that is beyond reach.

 private:
  void add_columns(const Rows& rows, const Validation& validation, Workers& workers);
  void add_probes(const Rows& rows, const Validation& validation, Index limit);
};

}  // namespace loofit::kernel
