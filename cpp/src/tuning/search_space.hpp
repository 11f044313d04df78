#pragma once

#include <limits>
#include <vector>

#include "loofit/elastic_net.hpp"

namespace loofit {

/// How the errors of a curve are found.
enum class Measure { closed_form, exact, many_folds, cross_validation };

[[nodiscard]] inline bool has_cv(const ElasticNetOptions& options) {
  return !options.cv.empty() || options.n_folds;
}

/// All that a search knows of the problem and the options.
struct SearchSpace {
  /// Whether the choice may pass over the least error of a curve as chance.
  [[nodiscard]] bool is_smoothed() const {
    return smoothing > 0 && l1.empty() && measure != Measure::cross_validation;
  }

  Index rows = 0;
  Index features = 0;
  /// The l2 that shrinks a typical coefficient by half; 0 if nothing is penalized.
  double l2_unit = 0;
  std::vector<double> l1;  ///< Listed candidates, or empty.
  std::vector<double> l2;
  Measure measure = Measure::closed_form;
  double smoothing = 0;
  Rule rule = Rule::min;
  /// That are left out in turn: rows, or groups.
  double units = 0;
  /// Whether points are far apart and each is dear, as they are for descent.
  bool sampled = false;
  /// The largest correlation of a feature with y.
  double strongest_correlation = 1;
  /// The noise that the far end of the path leaves, in variances of y, if that is known.
  double far_noise = std::numeric_limits<double>::infinity();
  Index outputs = 1;  ///< Predictors for each row. `features` counts those of all.
};

}  // namespace loofit
