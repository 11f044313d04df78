// Prediction intervals, for both methods. An interval is the prediction plus or minus
//
//     score(level) * sqrt(noise^2 (weight^(-2 weight_power) + leverage) + unknown^2)
//
// where the noise is learned from held-out errors, and the method supplies the last two terms.
#pragma once

#include <vector>

#include "loofit/common.hpp"

namespace loofit {

/// Piecewise-linear functions. Curve i has the knots from offsets[i] up to offsets[i + 1].
struct Curves {
  std::vector<Index> offsets = {0};
  std::vector<double> x;
  std::vector<double> y;
};

/// The expected size of an error, and how many such sizes an error stays within.
struct WidthModel {
  static constexpr Index kPrediction = -1;
  static constexpr Index kLogWeight = -2;

  /// The noise is `size` times a curve of each input: a feature, or one of the above.
  double size = 1;
  std::vector<Index> inputs;
  Curves curves;
  double weight_power = 0;

  std::vector<double> scores;  ///< Held-out errors over their expected size, ascending.
  std::vector<double> levels;  ///< The coverage that each score gives, ascending.
};

struct IntervalModel {
  WidthModel plain;     ///< For a query of unknown weight.
  WidthModel weighted;  ///< Without scores if all rows had the same weight.
  double weight_unit = 1;
};

/// The variance of a linear prediction over that of the noise: floor + |whitener z|^2, where z is
/// the query's `features`, less `centres`, over `scales`.
struct Leverage {
  double floor = 0;
  std::vector<Index> features;
  std::vector<double> centres;
  std::vector<double> scales;
  /// A square matrix by columns or, where that would be large, its diagonal.
  std::vector<double> whitener;
};

struct Interval {
  std::vector<double> lower;
  std::vector<double> upper;
};

}  // namespace loofit
