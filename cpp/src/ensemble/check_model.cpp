#include <cmath>
#include <limits>

#include "ensemble/evaluate.hpp"
#include "ensemble/feature_maps.hpp"
#include "ensemble/smoother.hpp"
#include "support/validation.hpp"

namespace loofit::ensemble {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();

void expect(bool holds, const char* field) {
  require(holds, "the fitted model is corrupt: its ", field, " cannot come from a fit");
}

template <class T>
bool within(const std::vector<T>& values, T lowest, T highest) {
  return std::all_of(values.begin(), values.end(),
                     [=](T value) { return value >= lowest && value <= highest; });
}

bool finite(const std::vector<double>& values) { return within(values, -kLargest, kLargest); }

bool well_formed(const Curves& curves) {
  const std::vector<Index>& offsets = curves.offsets;
  if (offsets.empty() || offsets[0] != 0 || offsets.back() != length(curves.x) ||
      curves.x.size() != curves.y.size() || !finite(curves.x) || !finite(curves.y) ||
      std::adjacent_find(offsets.begin(), offsets.end(), std::greater_equal<>()) != offsets.end()) {
    return false;
  }
  for (Index c = 0; c + 1 < length(offsets); ++c) {
    const auto last = curves.x.begin() + offsets[c + 1];
    if (std::adjacent_find(curves.x.begin() + offsets[c], last, std::greater_equal<>()) != last)
      return false;
  }
  return true;
}

void check_stages(const KernelModel& model) {
  const Index dims = length(model.features);
  const Index centres = length(model.weights);
  const Index stages = stage_count(model);
  expect(stages > 0 && length(model.stage_spans) == 2 * stages &&
             within(model.stage_spans, Index{0}, centres),
         "stage_spans");
  Index values = 0;
  for (Index s = 0; s < stages; ++s) {
    const Index count = model.stage_spans[2 * s + 1];
    expect(count > 0 && count <= kMostRows && model.stage_spans[2 * s] + count <= centres,
           "stage_spans");
    values += count;
  }
  expect(length(model.values) == values && finite(model.values), "values");
  expect(within(model.weights, 0.0, kLargest), "weights");
  expect(length(model.centres) == centres * dims &&
             within(model.centres, -2 * kLargestCoordinate, 2 * kLargestCoordinate),
         "centres");
  expect(length(model.scales) == stages * dims && within(model.scales, 0.0, kLargestGivenScale),
         "scales");
}

void check_noise(const KernelModel& model, Index features) {
  expect(well_formed(model.noise) && within(model.noise.y, 0.0, kLargest), "noise");
  expect(model.noise_inputs.size() + 1 == model.noise.offsets.size() &&
             within(model.noise_inputs, Index{-1}, features - 1),
         "noise_inputs");
  expect(within({model.noise_level}, 0.0, kLargest), "noise_level");
  expect(model.thin_mass > 0 && model.thin_mass <= kLargest, "thin_mass");
  expect(!model.scores.empty() && within(model.scores, 0.0, kLargest) &&
             std::is_sorted(model.scores.begin(), model.scores.end()),
         "scores");
  expect(model.levels.size() == model.scores.size() && within(model.levels, 0.0, 1.0) &&
             std::is_sorted(model.levels.begin(), model.levels.end()),
         "levels");
}

}  // namespace

void check_model(const KernelModel& model) {
  expect(model.kernel >= Kernel::gaussian && model.kernel <= Kernel::uniform, "kernel");
  expect(model.degree == 0 || (model.degree == 1 && model.single &&
                               length(model.features) <= kMostLocalLinearFeatures),
         "degree");
  expect(within({model.damping}, 0.0, kLargest), "damping");
  expect(std::isfinite(model.intercept), "intercept");
  expect(within({model.y_scale}, 0.0, kLargest), "y_scale");
  expect(well_formed(model.maps) && model.maps.offsets.size() > 1, "maps");
  const Index features = length(model.maps.offsets) - 1;
  expect(model.coef.empty() || (length(model.coef) == features && finite(model.coef)), "coef");
  expect(within(model.categorical, Index{0}, features - 1), "categorical");
  expect(!model.features.empty() && length(model.features) <= features &&
             within(model.features, Index{0}, features - 1),
         "features");
  check_stages(model);
  check_noise(model, features);
}

}  // namespace loofit::ensemble
