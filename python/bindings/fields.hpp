// The fields of the plain structs that cross into Python. Their names are the saved format.
#pragma once

#include <tuple>

#include "loofit/glm_blockwise.hpp"
#include "loofit/kernel.hpp"

namespace loofit::bindings {

template <class Struct, class Member>
struct Field {
  const char* name;
  Member Struct::* member;
};
template <class Struct, class Member>
Field(const char*, Member Struct::*) -> Field<Struct, Member>;

#define LOOFIT_FIELD(name) \
  Field { #name, &T::name }

inline auto fields_of(const Curves& /*tag*/) {
  using T = Curves;
  return std::tuple(LOOFIT_FIELD(offsets), LOOFIT_FIELD(x), LOOFIT_FIELD(y));
}

inline auto fields_of(const WidthModel& /*tag*/) {
  using T = WidthModel;
  return std::tuple(LOOFIT_FIELD(size), LOOFIT_FIELD(inputs), LOOFIT_FIELD(curves),
                    LOOFIT_FIELD(weight_power), LOOFIT_FIELD(scores), LOOFIT_FIELD(levels));
}

inline auto fields_of(const IntervalModel& /*tag*/) {
  using T = IntervalModel;
  return std::tuple(LOOFIT_FIELD(plain), LOOFIT_FIELD(weighted), LOOFIT_FIELD(weight_unit));
}

inline auto fields_of(const Leverage& /*tag*/) {
  using T = Leverage;
  return std::tuple(LOOFIT_FIELD(floor), LOOFIT_FIELD(features), LOOFIT_FIELD(centres),
                    LOOFIT_FIELD(scales), LOOFIT_FIELD(whitener));
}

inline auto fields_of(const LinearIntervals& /*tag*/) {
  using T = LinearIntervals;
  return std::tuple(LOOFIT_FIELD(widths), LOOFIT_FIELD(leverage), LOOFIT_FIELD(mean_count),
                    LOOFIT_FIELD(largest_count));
}

inline auto fields_of(const ColumnScales& /*tag*/) {
  using T = ColumnScales;
  return std::tuple(LOOFIT_FIELD(centres), LOOFIT_FIELD(scales));
}

inline auto fields_of(const Gaps& /*tag*/) {
  using T = Gaps;
  return std::tuple(LOOFIT_FIELD(fills), LOOFIT_FIELD(deviations), LOOFIT_FIELD(marked));
}

inline auto fields_of(const KernelInputs& /*tag*/) {
  using T = KernelInputs;
  return std::tuple(LOOFIT_FIELD(maps), LOOFIT_FIELD(categorical), LOOFIT_FIELD(gaps));
}

inline auto fields_of(const LinearComponent& /*tag*/) {
  using T = LinearComponent;
  return std::tuple(LOOFIT_FIELD(coef), LOOFIT_FIELD(leverage), LOOFIT_FIELD(error_size));
}

inline auto fields_of(const LabelComponent& /*tag*/) {
  using T = LabelComponent;
  return std::tuple(LOOFIT_FIELD(feature), LOOFIT_FIELD(labels), LOOFIT_FIELD(effects));
}

inline auto fields_of(const JointComponent& /*tag*/) {
  using T = JointComponent;
  return std::tuple(LOOFIT_FIELD(kernel), LOOFIT_FIELD(gaussian), LOOFIT_FIELD(degree),
                    LOOFIT_FIELD(damping), LOOFIT_FIELD(reach), LOOFIT_FIELD(features),
                    LOOFIT_FIELD(scales), LOOFIT_FIELD(centres), LOOFIT_FIELD(weights),
                    LOOFIT_FIELD(stage_spans), LOOFIT_FIELD(values));
}

inline auto fields_of(const TermAxis& /*tag*/) {
  using T = TermAxis;
  return std::tuple(LOOFIT_FIELD(feature), LOOFIT_FIELD(mark), LOOFIT_FIELD(knots),
                    LOOFIT_FIELD(coordinates), LOOFIT_FIELD(width), LOOFIT_FIELD(neighbours));
}

inline auto fields_of(const Term& /*tag*/) {
  using T = Term;
  return std::tuple(LOOFIT_FIELD(axes), LOOFIT_FIELD(values), LOOFIT_FIELD(masses),
                    LOOFIT_FIELD(kernels));
}

inline auto fields_of(const TermsComponent& /*tag*/) {
  using T = TermsComponent;
  return std::tuple(LOOFIT_FIELD(levels), LOOFIT_FIELD(axes), LOOFIT_FIELD(terms),
                    LOOFIT_FIELD(weight));
}

inline auto fields_of(const KernelIntervals& /*tag*/) {
  using T = KernelIntervals;
  return std::tuple(LOOFIT_FIELD(widths), LOOFIT_FIELD(thin_mass), LOOFIT_FIELD(unseen_features),
                    LOOFIT_FIELD(unseen), LOOFIT_FIELD(joint_share), LOOFIT_FIELD(clustering),
                    LOOFIT_FIELD(error_size));
}

inline auto fields_of(const KernelParts& /*tag*/) {
  using T = KernelParts;
  return std::tuple(LOOFIT_FIELD(link), LOOFIT_FIELD(intercept), LOOFIT_FIELD(y_scale),
                    LOOFIT_FIELD(inputs), LOOFIT_FIELD(components), LOOFIT_FIELD(intervals));
}

inline auto fields_of(const Moments& /*tag*/) {
  using T = Moments;
  return std::tuple(LOOFIT_FIELD(n_features), LOOFIT_FIELD(n_targets), LOOFIT_FIELD(n_rows),
                    LOOFIT_FIELD(weight), LOOFIT_FIELD(centred), LOOFIT_FIELD(origin),
                    LOOFIT_FIELD(mean), LOOFIT_FIELD(scale), LOOFIT_FIELD(correlations),
                    LOOFIT_FIELD(extremes));
}

inline auto fields_of(const LooSums& /*tag*/) {
  using T = LooSums;
  return std::tuple(LOOFIT_FIELD(values), LOOFIT_FIELD(records), LOOFIT_FIELD(moments));
}

inline auto fields_of(const RowsApart& /*tag*/) {
  using T = RowsApart;
  return std::tuple(LOOFIT_FIELD(others), LOOFIT_FIELD(records));
}

inline auto fields_of(const PassRequest::Item& /*tag*/) {
  using T = PassRequest::Item;
  return std::tuple(LOOFIT_FIELD(target), LOOFIT_FIELD(l2), LOOFIT_FIELD(guarded),
                    LOOFIT_FIELD(l1));
}

inline auto fields_of(const PassRequest& /*tag*/) {
  using T = PassRequest;
  return std::tuple(LOOFIT_FIELD(kind), LOOFIT_FIELD(items), LOOFIT_FIELD(apart));
}

inline auto fields_of(const GlmPass& /*tag*/) {
  using T = GlmPass;
  return std::tuple(LOOFIT_FIELD(family), LOOFIT_FIELD(last), LOOFIT_FIELD(n_rows),
                    LOOFIT_FIELD(weight), LOOFIT_FIELD(centres), LOOFIT_FIELD(scales),
                    LOOFIT_FIELD(point), LOOFIT_FIELD(previous), LOOFIT_FIELD(leverage),
                    LOOFIT_FIELD(curvature), LOOFIT_FIELD(noise_inputs));
}

#undef LOOFIT_FIELD

}  // namespace loofit::bindings
