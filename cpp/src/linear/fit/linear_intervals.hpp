// The elastic net's part in its prediction intervals: a sample of held-out rows, and leverage.
#pragma once

#include "linear/loo/engine.hpp"

namespace loofit {

class IntervalSampler {
 public:
  /// For the model of `path` at l1.
  IntervalSampler(const PathSolver& path, double l1, bool relax, Workers& workers);

  /// A record of plain numbers for each of `rows`, whose `errors` are in the units of y. Records of
  /// several blocks may be joined. Rows with the same label in `units` were held out together; with
  /// none, each was by itself.
  [[nodiscard]] std::vector<double> records(const Source& source, Index target, const Ids& rows,
                                            const Vector& errors, const Ids& units,
                                            Workers& workers) const;

  [[nodiscard]] LinearIntervals calibrate(const std::vector<double>& records,
                                          Workers& workers) const;

 private:
  Leverage leverage_;
  Ids inputs_;  // The features that the noise may depend on.
};

}  // namespace loofit
