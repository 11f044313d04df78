#pragma once

#include <functional>

#include "linear/lars/path_solver.hpp"
#include "linear/model/dataset.hpp"

namespace loofit {

/// A path of its own on part of the rows: a fold of a cross-validation, or a unit whose LOO
/// residual cannot be had from the full fit.
class Refit {
 public:
  /// Keeps the penalties per row, and standardizes as a fit on these rows alone would.
  static std::unique_ptr<Refit> of_fold(const Dataset& data,
                                        const std::shared_ptr<const Problem>& fold,
                                        const ModelOptions& model, double l2, Workers& workers);
  /// Keeps the column scales and the total penalties of the full fit.
  static std::unique_ptr<Refit> without_unit(const Dataset& data, Index unit,
                                             const ModelOptions& model, double l2,
                                             Workers& workers);

  Refit(const Dataset& data, const std::shared_ptr<const Problem>& problem, Penalty penalty,
        double l1_factor, Workers& workers);

  /// Calls take(first, residuals) for consecutive blocks of `rows`, with one column for each `l1`,
  /// in the full fit's standardized units. `l1` descends from where the last call ended.
  void predict(VectorView l1, bool relax, IdSpan rows,
               const std::function<void(Index, const Matrix&)>& take, Workers& workers);

 private:
  const Dataset& data_;
  double l1_factor_;

  PathSolver path_;
};

}  // namespace loofit
