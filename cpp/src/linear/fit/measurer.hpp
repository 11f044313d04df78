// What answers a search's requests from rows in memory, by one solver or the other.
#pragma once

#include "linear/fit/candidate.hpp"
#include "linear/loo/cross_validation.hpp"

namespace loofit {

/// A point of a curve, solved to full accuracy and left out row by row.
struct Finalist {
  std::shared_ptr<const Candidate> candidate;  ///< Its path knows the solution at that point.
  Vector residuals;                            ///< Standardized, by position.
  std::set<Engine> engines;
  std::optional<Vector> leverage;          ///< If known. An estimate if the residuals are one.
  std::optional<FoldResiduals> validated;  ///< Those of `cv`, if they are known already.
};

/// One target of a source, and how it is to be fitted.
struct Task {
  const Dataset& data;
  const Folds* folds;  ///< Null without `cv`.
  const ElasticNetOptions& options;
};

class Measurer {
 public:
  virtual ~Measurer() = default;

  /// How the curves will be measured.
  [[nodiscard]] virtual Measure measure() const = 0;
  /// Whether their points are few and far apart.
  [[nodiscard]] virtual bool samples() const = 0;
  /// Tells each curve its points, from the first l1 on. Returns false if the search should start
  /// again with the other solver.
  [[nodiscard]] virtual bool trace(std::vector<ErrorCurve>& curves, Workers& workers) = 0;
  /// For a point of a curve that was traced.
  [[nodiscard]] virtual Finalist finalist(const Choice& choice, Workers& workers) = 0;
};

enum class Persistence { while_cheaper, to_the_end };

/// Along the exact path.
std::unique_ptr<Measurer> path_measurer(const Task& task, Persistence persistence);
/// By descent on many folds at sampled penalties. Null where that cannot serve the task.
std::unique_ptr<Measurer> descent_measurer(const Task& task, Workers& workers);

/// Whether descent can serve these options at all.
bool suits_descent(const Task& task);

}  // namespace loofit
