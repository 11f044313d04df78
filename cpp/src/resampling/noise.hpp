// How the size of an error varies with the inputs, learned without trusting any unit twice.
#pragma once

#include <cstdint>

#include "linalg/matrix.hpp"
#include "loofit/interval.hpp"
#include "support/workers.hpp"

namespace loofit {

/// Something that the noise may depend on, for each held-out row.
struct NoiseInput {
  Index id;  ///< As in WidthModel::inputs.
  std::vector<double> values;
  bool categorical = false;  ///< Its values are then the numbers of the labels, from 0.
  /// Differences below this are not to be told apart.
  double resolution = 0;
};

/// Sets `inputs` and `curves` of `model`, and multiplies its `size` by the mean that is left of
/// `sizes`. Returns each row's noise according to a model that was chosen and fitted without the
/// row's unit, so that dividing by it gives honest scores. `units` are numbered from 0.
Vector fit_noise(const Vector& sizes, const Ids& units,
                 const std::vector<const NoiseInput*>& inputs, WidthModel& model, Workers& workers);

}  // namespace loofit
