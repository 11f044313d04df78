#include <utility>

#include "kernel/data/feature_maps.hpp"
#include "kernel/model/components.hpp"
#include "kernel/smoother/smoother.hpp"
#include "linear/model/query_leverage.hpp"
#include "resampling/intervals.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace kernel {
namespace {

void check_stages(const JointComponent& joint) {
  const Index dims = length(joint.features);
  const Index centres = length(joint.weights);
  const Index stages = stage_count(joint);
  require_intact(stages > 0 && length(joint.stage_spans) == 2 * stages &&
                     all_within(joint.stage_spans, Index{0}, centres),
                 "stage_spans");
  Index values = 0;
  for (Index s = 0; s < stages; ++s) {
    const Index count = joint.stage_spans[2 * s + 1];
    require_intact(count > 0 && count <= kMostRows && joint.stage_spans[2 * s] + count <= centres,
                   "stage_spans");
    values += count;
  }
  require_intact(length(joint.values) == values && are_finite(joint.values), "values");
  require_intact(are_sizes(joint.weights), "weights");
  require_intact(length(joint.centres) == centres * dims &&
                     all_within(joint.centres, -2 * kLargestCoordinate, 2 * kLargestCoordinate),
                 "centres");
  require_intact(
      length(joint.scales) == stages * dims && all_within(joint.scales, 0.0, kLargestGivenScale),
      "scales");
}

void check_component(const JointComponent& joint, Index features) {
  require_intact(joint.kernel >= Kernel::gaussian && joint.kernel <= Kernel::uniform, "kernel");
  require_intact(joint.gaussian >= GaussianForm::plain && joint.gaussian <= GaussianForm::nearest,
                 "gaussian");
  require_intact(
      joint.degree == 0 || (joint.degree == 1 && joint.gaussian == GaussianForm::nearest &&
                            length(joint.features) <= 2 * kMostLocalLinearFeatures),
      "degree");
  require_intact(is_size(joint.damping), "damping");
  require_intact(is_size(joint.reach), "reach");
  require_intact(!joint.features.empty() && length(joint.features) <= features &&
                     all_within(joint.features, Index{0}, features - 1),
                 "features");
  check_stages(joint);
}

void check_component(const LinearComponent& line, Index features) {
  require_intact(length(line.coef) == features && are_finite(line.coef), "coef");
  require_intact(is_size(line.error_size), "error_size");
  check(line.leverage, features);
}

void check_component(const LabelComponent& labels, Index features) {
  require_intact(labels.feature >= 0 && labels.feature < features, "feature");
  require_intact(well_formed({{0, length(labels.labels)}, labels.labels, labels.effects}),
                 "labels");
}

void check_axis(const TermAxis& axis, Index features) {
  const Index knots = length(axis.knots);
  require_intact(axis.feature >= 0 && axis.feature < features, "feature");
  require_intact(axis.mark >= -1 && axis.mark < features, "mark");
  require_intact(well_formed({{0, knots}, axis.knots, axis.knots}), "knots");
  require_intact((axis.coordinates.empty() || length(axis.coordinates) == knots) &&
                     all_within(axis.coordinates, 0.0, 2.0),
                 "coordinates");
  require_intact(is_size(axis.width) && axis.width > 0, "width");
  require_intact(length(axis.neighbours) == knots + 1 && are_sizes(axis.neighbours), "neighbours");
}

void check_component(const TermsComponent& component, Index features) {
  require_intact(!component.levels.empty() && are_finite(component.levels), "levels");
  require_intact(is_size(component.weight), "weight");
  for (const TermAxis& axis : component.axes) check_axis(axis, features);
  for (const Term& term : component.terms) {
    const Index dims = length(term.axes);
    require_intact(
        (dims == 1 || dims == 2) && all_within(term.axes, Index{0}, length(component.axes) - 1),
        "axes");
    Index cells = 1;
    for (const Index axis : term.axes) cells *= length(component.axes[axis].knots) + 1;
    require_intact(length(term.masses) == cells && are_sizes(term.masses), "masses");
    require_intact(
        !term.values.empty() && length(term.values) % cells == 0 && are_finite(term.values),
        "values");
    require_intact(length(term.kernels) % (dims + 1) == 0 && are_sizes(term.kernels), "kernels");
  }
}

void check_parts(const KernelParts& model) {
  require_intact(model.link == Link::identity, "link");
  require_intact(std::isfinite(model.intercept), "intercept");
  require_intact(is_size(model.y_scale), "y_scale");
  require_intact(well_formed(model.inputs.maps) && model.inputs.maps.offsets.size() > 1, "maps");
  const Index features = length(model.inputs.maps.offsets) - 1;
  require_intact(all_within(model.inputs.categorical, Index{0}, features - 1), "categorical");
  const Gaps& gaps = model.inputs.gaps;
  require_intact(length(gaps.fills) + length(gaps.marked) == features && are_finite(gaps.fills) &&
                     gaps.deviations.size() == gaps.fills.size() && are_sizes(gaps.deviations) &&
                     all_within(gaps.marked, Index{0}, length(gaps.fills) - 1),
                 "gaps");
  for (const KernelComponent& component : model.components) {
    std::visit([&](const auto& one) { check_component(one, features); }, component);
  }
  require_intact(stage_count(model) > 0, "components");
  const KernelIntervals& intervals = model.intervals;
  check(intervals.widths, features);
  require_intact(is_size(intervals.thin_mass) && intervals.thin_mass > 0, "thin_mass");
  require_intact(intervals.unseen.size() == intervals.unseen_features.size() &&
                     all_within(intervals.unseen_features, Index{0}, features - 1),
                 "unseen_features");
  require_intact(intervals.joint_share >= 0 && intervals.joint_share <= 1, "joint_share");
  require_intact(is_size(intervals.clustering), "clustering");
  require_intact(is_size(intervals.error_size), "error_size");
  for (const WidthModel& unseen : intervals.unseen) check(unseen, features);
}

}  // namespace
}  // namespace kernel

KernelModel::KernelModel(KernelParts parts) {
  kernel::check_parts(parts);
  parts_ = std::make_shared<const KernelParts>(std::move(parts));
}

const KernelParts& KernelModel::parts() const {
  require_intact(parts_ != nullptr, "parts");
  return *parts_;
}

}  // namespace loofit
