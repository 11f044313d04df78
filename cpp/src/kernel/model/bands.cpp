#include "kernel/model/bands.hpp"

#include "kernel/data/feature_maps.hpp"
#include "kernel/model/kernel_intervals.hpp"
#include "kernel/model/stage_prior.hpp"
#include "kernel/smoother/smoother.hpp"
#include "kernel/terms/reader.hpp"
#include "tuning/term_policy.hpp"

namespace loofit::kernel {
namespace {

/// The coordinate of the cell for gaps, beyond the reach of any kernel.
constexpr double kGapCoordinate = -100;
/// A usual level, and the width of its normal interval in standard deviations.
constexpr double kUsualLevel = 0.95, kUsualWidth = 3.92;

/// A term or a joint component, and the queries in its coordinates.
struct Part {
  StageKernels stages;
  Ids features;
  Matrix queries;     ///< Axes x queries. NaN matches any value.
  Matrix stretches;   ///< The coordinates' derivatives by their features.
  double weight = 1;  ///< Of its variance in the total.
};

bool has_terms(const KernelParts& model) {
  return std::any_of(model.components.begin(), model.components.end(), [](const auto& one) {
    const auto* terms = std::get_if<TermsComponent>(&one);
    return terms != nullptr && !terms->terms.empty();
  });
}

Part joint_part(const KernelParts& model, const JointComponent& joint, const Filled& queries) {
  const MatrixView X = queries.view();
  const Index dims = length(joint.features), stages = stage_count(joint);
  const Index first = joint.stage_spans[2 * stages - 2], count = joint.stage_spans.back();
  const bool single = joint.gaussian == GaussianForm::nearest;
  Part part{{}, joint.features, Matrix(dims, X.rows), Matrix(dims, X.rows), 1};
  part.stages.points.assign(&joint.centres[first * dims],
                            &joint.centres[first * dims] + count * dims);
  part.stages.weights = as_std(as_eigen(joint.weights).segment(first, count).cwiseMax(1e-30));
  part.stages.scales = as_std(as_eigen(joint.scales) * KernelForm{joint.kernel}.width());
  part.stages.steps.assign(stages, single ? kTermPolicy.steps_of_one_estimate : 1);
  part.weight =
      single ? kTermPolicy.variance_of_one_estimate
             : (has_terms(model) ? kTermPolicy.variance_beside_terms * model.intervals.joint_share
                                 : kTermPolicy.variance_of_stages_alone);
  const std::vector<bool> flags = categorical_flags(model.inputs);
  for (Index k = 0; k < dims; ++k) {
    const Index j = joint.features[k];
    const Curve map(model.inputs.maps, j);
    part.stages.categorical.push_back(flags[j]);
    if (joint.degree == 1 && !flags[j])
      part.stages.scales[k] = std::max(part.stages.scales[k], kTermPolicy.scale_of_line);
    for (Index row = 0; row < X.rows; ++row) {
      const double at = coordinate(map, X(row, j), flags[j]);
      part.queries(k, row) = flags[j] && at == kUnseenLevel ? std::nan("") : at;
      part.stretches(k, row) = map.slope(X(row, j));
    }
  }
  return part;
}

StageKernels kernels_of(const TermsComponent& terms, const Term& term) {
  const Index dims = length(term.axes), last = length(terms.axes[term.axes.back()].knots) + 1;
  StageKernels stages;
  for (const Index axis : term.axes)
    stages.categorical.push_back(terms.axes[axis].coordinates.empty());
  for (Index c = 0; c < length(term.masses); ++c) {
    if (term.masses[c] <= 0) continue;
    stages.weights.push_back(term.masses[c]);
    for (Index k = 0; k < dims; ++k) {
      const std::vector<double>& coordinates = terms.axes[term.axes[k]].coordinates;
      const Index cell = k + 1 < dims ? c / last : c % last;
      const double numeric = cell < length(coordinates) ? coordinates[cell] : kGapCoordinate;
      stages.points.push_back(stages.categorical[k] ? static_cast<double>(cell) : numeric);
    }
  }
  for (Index at = 0; at < length(term.kernels); ++at) {
    if (at % (dims + 1) == dims) {
      stages.steps.push_back(term.kernels[at]);
    } else {
      stages.scales.push_back(1 / std::max(term.kernels[at], 1e-9));
    }
  }
  return stages;
}

/// Calls `visit` with each part of the model in turn.
template <class Visit>
void for_parts(const KernelParts& model, const Filled& queries, Workers& workers,
               const Visit& visit) {
  const MatrixView X = queries.view();
  for (const KernelComponent& component : model.components) {
    if (const auto* joint = std::get_if<JointComponent>(&component))
      visit(joint_part(model, *joint, queries));
    const auto* terms = std::get_if<TermsComponent>(&component);
    if (terms == nullptr) continue;
    Matrix coordinates(length(terms->axes), X.rows), stretches = coordinates;
    TermReader reader(*terms);
    for (Index row = 0; row < X.rows; ++row) {
      if (row % 1024 == 0) workers.checkpoint();
      reader.move_to(X, row, {});
      for (Index a = 0; a < coordinates.rows(); ++a) {
        const TermAxis& axis = terms->axes[a];
        const double at = reader.coordinate(a);
        coordinates(a, row) = std::isnan(at) && axis.mark >= 0 ? kGapCoordinate : at;
        stretches(a, row) = axis.coordinates.empty()
                                ? 0
                                : Curve(axis.knots, axis.coordinates).slope(X(row, axis.feature));
      }
    }
    for (const Term& term : terms->terms) {
      const Index dims = length(term.axes);
      Part part{kernels_of(*terms, term),
                {},
                Matrix(dims, X.rows),
                Matrix(dims, X.rows),
                dims > 1 ? kTermPolicy.variance_of_pair : 1};
      for (Index k = 0; k < dims; ++k) {
        part.features.push_back(terms->axes[term.axes[k]].feature);
        part.queries.row(k) = coordinates.row(term.axes[k]);
        part.stretches.row(k) = stretches.row(term.axes[k]);
      }
      if (!part.stages.weights.empty() && !part.stages.steps.empty()) visit(part);
    }
  }
}

/// The weight of all rows, which is what determines the level.
double total_weight(const KernelParts& model) {
  double weight = 1;
  for (const KernelComponent& component : model.components) {
    if (const auto* terms = std::get_if<TermsComponent>(&component))
      return std::max(terms->weight, 1.0);
    if (const auto* joint = std::get_if<JointComponent>(&component))
      weight = as_eigen(joint->weights).tail(joint->stage_spans.back()).sum();
  }
  return std::max(weight, 1.0);
}

/// Of the effect of a row's label, which is the damped mean of that label's rows.
void add_label_variances(const KernelParts& model, Vector& variances) {
  for (const KernelComponent& component : model.components) {
    if (const auto* labels = std::get_if<LabelComponent>(&component))
      variances.array() += static_cast<double>(labels->labels.size()) / total_weight(model);
  }
}

}  // namespace

Vector mean_errors(const KernelParts& model, const Filled& queries, Workers& workers) {
  Vector variances = Vector::Constant(queries.view().rows, 1 / total_weight(model));
  // A held-out error holds the fit's own variance as well as the noise.
  double held_out = 1;
  for_parts(model, queries, workers, [&](const Part& part) {
    const StagePrior prior(part.stages, workers);
    variances += part.weight * prior.variances(part.queries, workers);
    held_out += part.weight * prior.mean_variance();
  });
  add_label_variances(model, variances);
  // Overlapping terms can add up to more doubt about the mean than there is about a new row.
  const Interval new_rows = intervals_at(model, queries, kUsualLevel, {}, workers);
  const Vector known = (variances / held_out)
                           .cwiseSqrt()
                           .cwiseProduct(noise_for_means(model, queries, workers))
                           .cwiseMin(as_eigen(new_rows.upper) / kUsualWidth -
                                     as_eigen(new_rows.lower) / kUsualWidth);
  const auto independent = [](double a, double b) { return std::hypot(a, b); };
  return known.binaryExpr(unknown_errors(model, queries, workers), independent)
      .binaryExpr(unseen_errors(model, queries), independent);
}

Matrix slope_errors(const KernelParts& model, const Filled& queries, Workers& workers) {
  Matrix errors = Matrix::Zero(length(model.inputs.gaps.fills), queries.view().rows);
  for_parts(model, queries, workers, [&](const Part& part) {
    const StagePrior prior(part.stages, workers);
    for (Index k = 0; k < length(part.features); ++k) {
      if (part.stages.categorical[k]) continue;
      const Vector own = (kTermPolicy.slope_allowance * part.weight *
                          prior.slope_variances(part.queries, k, workers))
                             .cwiseSqrt();
      for (Index row = 0; row < own.size(); ++row) {
        double& error = errors(part.features[k], row);
        error = std::hypot(error, own[row] * part.stretches(k, row));
      }
    }
  });
  return errors * noise_for_means(model, queries, workers).asDiagonal();
}

Vector effect_errors(const KernelParts& model, const Filled& queries, Index column,
                     Workers& workers) {
  Vector variances = Vector::Zero(queries.view().rows);
  for_parts(model, queries, workers, [&](const Part& part) {
    const Index k =
        std::find(part.features.begin(), part.features.end(), column) - part.features.begin();
    if (k == length(part.features)) return;
    const StagePrior prior(part.stages.along(k), workers);
    variances = variances.cwiseMax(std::min(part.weight, 1.0) *
                                   prior.variances(part.queries.row(k), workers));
  });
  return variances.cwiseSqrt() * (model.intervals.error_size * model.intervals.clustering);
}

}  // namespace loofit::kernel
