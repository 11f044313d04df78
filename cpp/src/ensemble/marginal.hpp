#pragma once

#include <vector>

#include "ensemble/points.hpp"

namespace loofit::ensemble {

/// Wilson and Hilferty's normal approximation to a chi-squared variable.
double normal_score(double chi_squared, double freedom);

/// The mean of a response in bins of one input.
struct Marginal {
  /// How far the bins differ beyond chance, as a standard normal score.
  double evidence = 0;
  std::vector<double> x;  ///< The median input of each bin, ascending.
  std::vector<double> y;
  std::vector<double> counts;
};

/// Tries 2, 4, 8, ... bins of equal counts, or one bin per level, and keeps the most telling.
Marginal best_marginal(const std::vector<double>& input, bool categorical,
                       const std::vector<double>& response, const std::vector<double>& weights);

}  // namespace loofit::ensemble
