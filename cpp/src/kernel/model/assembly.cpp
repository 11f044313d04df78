#include "kernel/model/assembly.hpp"

#include "support/validation.hpp"

namespace loofit::kernel {

KernelParts parts_from(const Rows& rows, const FeatureMaps& maps, const Baseline& baseline) {
  KernelParts parts;
  parts.y_scale = rows.y_scale;
  parts.intercept = rows.y_mean + rows.y_scale * baseline.intercept;
  parts.inputs.maps = maps.curves;
  parts.inputs.gaps = rows.gaps;
  for (Index j = 0; j < rows.features(); ++j) {
    if (rows.categorical[j]) parts.inputs.categorical.push_back(j);
  }
  if (LinearComponent line = baseline.line; !line.coef.empty()) {
    for (double& coef : line.coef) coef *= rows.y_scale;
    require(are_finite(line.coef), "X and y differ so much in scale that a linear base overflows");
    line.error_size *= rows.y_scale;
    parts.components.emplace_back(std::move(line));
  }
  for (LabelComponent labels : baseline.labels) {
    for (double& effect : labels.effects) effect *= rows.y_scale;
    parts.components.emplace_back(std::move(labels));
  }
  return parts;
}

Ids features_in_use(const KernelParts& parts) {
  Ids joint, others;
  for (const KernelComponent& component : parts.components) {
    if (const auto* stages = std::get_if<JointComponent>(&component)) joint = stages->features;
    if (const auto* labels = std::get_if<LabelComponent>(&component))
      others.push_back(labels->feature);
    if (const auto* terms = std::get_if<TermsComponent>(&component)) {
      for (const TermAxis& axis : terms->axes) others.push_back(axis.feature);
    }
  }
  for (const Index j : others) {
    if (std::count(joint.begin(), joint.end(), j) == 0) joint.push_back(j);
  }
  return joint;
}

}  // namespace loofit::kernel
