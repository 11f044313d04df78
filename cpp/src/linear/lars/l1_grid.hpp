#pragma once

#include "linear/lars/path_solver.hpp"

namespace loofit {

/// On wide data only the lasso's penalty decides among the features, and `l` can be too small to do
/// so beside the rounding of the coefficients: the optimality conditions hold to under six digits.
bool is_undecidable(const Problem& problem, const Penalty& penalty, double l,
                    const Solution& solution);

/// The values of l1 at which a path's error is measured, in descending order: the listed ones, or
/// a logarithmic grid from the first knot. They depend on the data alone, not on the batches.
class L1Grid {
 public:
  struct Settings {
    std::vector<double> listed;
    /// End where the fit would interpolate or be undecidable, unless listed.
    bool stop_at_saturation = false;
    bool coarse = false;     ///< Skip steps.
    Index least_stride = 1;  ///< Steps of the grid between values that are not listed.
  };

  L1Grid(PathSolver& path, Settings settings);

  /// Extends the path by about `knots` knots and returns the values passed; none once it is over.
  /// A sampled value comes alone.
  std::vector<double> next_batch(Index knots, Workers& workers,
                                 Index size_limit = std::numeric_limits<Index>::max());
  /// Whether the last call returned nothing because the path had outgrown `size_limit`.
  [[nodiscard]] bool met_size_limit() const { return met_size_limit_; }

 private:
  [[nodiscard]] double planned() const;
  [[nodiscard]] bool saturated(double l1) const;
  [[nodiscard]] Index coarse_stride(double l1) const;
  void plan_after(double l1);

  PathSolver& path_;
  std::vector<double> listed_;
  bool stop_at_saturation_;
  bool coarse_;
  Index least_stride_;
  Index step_ = 0;
  double last_ = kInfinity;
  bool zero_is_next_ = false;
  bool over_ = false;
  bool met_size_limit_ = false;
};

}  // namespace loofit
