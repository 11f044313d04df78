#pragma once

#include <map>

#include "lars/closed_form.hpp"
#include "lars/losses.hpp"
#include "lars/refit.hpp"

namespace loofit {

UnitWeights unit_weights(const Dataset& data);
Losses losses_of(const Dataset& data, const Vector& residuals);

/// LOO along one path. Each unit takes the cheapest route that is right for it: the closed form,
/// exact steps from the full fit, or a refit.
class LeaveOut {
 public:
  /// The closed form needs a `path` that logs its changes. See ClosedForm for `caution`.
  LeaveOut(const Dataset& data, const PathSolver& path, const ModelOptions& model, LooMethod method,
           bool relax, double caution = 0);

  /// Both take values of l1 that the path has reached, as ClosedForm::evaluate does.
  std::vector<Losses> losses(VectorView l1, Workers& workers);
  /// Standardized, by position, with a column for each l1.
  Matrix residuals(VectorView l1, Workers& workers);

 private:
  void run(VectorView l1, Index unit_count, const ResidualSink& sink, Workers& workers);
  void refit(VectorView l1, const std::vector<Ids>& units, const ResidualSink& sink,
             Workers& workers);

  const Dataset& data_;
  const PathSolver& path_;
  const ModelOptions& model_;
  bool relax_;
  std::unique_ptr<ClosedForm> closed_form_;
  std::map<Index, std::unique_ptr<Refit>> kept_refits_;  // By unit, to go on from next time.
};

}  // namespace loofit
