#pragma once

#include <set>

#include "linear/loo/engine.hpp"

namespace loofit {

UnitWeights unit_weights(const Dataset& data);
/// `residuals` are standardized, by position.
ErrorSums errors_of(const Dataset& data, const Vector& residuals);

/// Leave-one-out along one path. Each unit goes to the cheapest engine that does not decline it.
class LooRouter {
 public:
  /// With the exact engines alone.
  explicit LooRouter(const LooProblem& loo);
  /// Lets the closed form take part; see closed_form_engine.
  void admit_closed_form(std::optional<Guard> guard);

  /// Both take values of l1 that the path has reached, descending from where the last call ended.
  /// A sampled value must come alone, as the path's latest.
  std::vector<ErrorSums> errors(VectorView l1, Workers& workers);
  /// Standardized, by position, with a column for each l1.
  Matrix residuals(VectorView l1, Workers& workers);

  /// Rough nanoseconds for all units with weight, if none is declined.
  [[nodiscard]] double cost(double l1) const;

  /// Those that have given a residual so far.
  [[nodiscard]] const std::set<Engine>& engines_used() const { return used_; }

 private:
  void route(VectorView l1, Index unit_count, const ResidualSink& sink, Workers& workers);

  LooProblem loo_;
  std::vector<std::unique_ptr<LooEngine>> engines_;
  std::set<Engine> used_;
};

}  // namespace loofit
