// The leave-one-out error of a single kernel estimate, and its gradient.
#pragma once

#include <vector>

#include "kernel/data/feature_maps.hpp"
#include "kernel/smoother/smoother.hpp"

namespace loofit::kernel {

/// Rows, or cells of them, in an order in which neighbours are close.
struct Centres {
  std::vector<double> coordinates;
  std::vector<double> columns;  ///< Centres x (weight, weighted y).
  std::vector<Index> ids;       ///< A query of the same id does not see the centre.
};

/// Cells may stand in for the rows, and then only a sample of them is left out.
enum class Summation { rows, cells };

/// Rows for a single estimate. Coordinates are those of every feature.
class SingleLoo {
 public:
  SingleLoo(const Rows& rows, const FeatureMaps& maps, Ids chosen, int degree, Summation summation,
            Workers& workers);

  /// Orders, and perhaps merges, the rows for inverse Gaussian bandwidths near `scales`. It must
  /// come before `error`.
  void arrange(const std::vector<double>& scales, Workers& workers);

  /// The mean squared error under the capped weights. `gradient`, unless null, gets its derivatives
  /// by the logarithms of the scales. T is the precision of the sums.
  template <class T>
  double error(Kernel kernel, const std::vector<double>& scales, Workers& workers,
               std::vector<double>* gradient = nullptr);

  /// From the last call of `error`.
  [[nodiscard]] const HeldOut& held_out() const { return held_out_; }

  /// The same under the true weights.
  [[nodiscard]] double weighted_error() const;

  /// What a model with these inverse Gaussian bandwidths sums over.
  [[nodiscard]] Centres centres(const std::vector<double>& scales, Workers& workers,
                                Span<Index> ids = {}) const;

  [[nodiscard]] int degree() const { return degree_; }
  [[nodiscard]] Index size() const { return length(chosen_); }

 private:
  [[nodiscard]] Points points() const { return {coordinates_.data(), size(), rows_.features()}; }

  const Rows& rows_;
  const FeatureMaps& maps_;
  std::vector<Index> chosen_;
  int degree_;
  bool merged_;

  std::vector<double> coordinates_;
  std::vector<Index> ids_;      // From 1 for the units that get left out, and otherwise 0.
  std::vector<Index> queries_;  // Positions in `chosen_`.
  Centres centres_;
  HeldOut held_out_;
};

}  // namespace loofit::kernel
