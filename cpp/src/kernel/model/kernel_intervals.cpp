#include "kernel/model/kernel_intervals.hpp"

#include <array>

#include "kernel/data/feature_maps.hpp"
#include "kernel/model/assembly.hpp"
#include "linear/model/query_leverage.hpp"
#include "resampling/intervals.hpp"
#include "support/validation.hpp"

namespace loofit::kernel {
namespace {

/// Rows to predict with a label hidden: so many for all features together, and at least so many
/// each.
constexpr Index kHiddenRows = 1024, kFewestHiddenRows = 128;

/// The size of an independent error that takes `part` up to `whole`.
double beyond(double whole, double part) {
  return whole > part ? std::sqrt(whole - part) * std::sqrt(whole + part) : 0;
}

/// The variance of a local mean over that of the noise.
double leverage_of(double mass) { return 1 / (1 + mass); }

/// As the neighbours run out, the error grows to the spread of y.
double unknown_at(const KernelParts& model, double thin_mass, double mass) {
  return model.y_scale * thin_mass / (thin_mass + mass);
}

/// A mass well below that of most held-out rows, and below one row's.
double thin_mass_of(std::vector<double> masses) {
  const auto tenth = masses.begin() + length(masses) / 10;
  std::nth_element(masses.begin(), tenth, masses.end());
  return std::clamp(*tenth / 20, 1e-12, 0.25);
}

/// The standard error of a linear base at each row of X.
Vector uncertainty_of(const LinearComponent& line, MatrixView X, Workers& workers) {
  const Ids all = id_range(0, X.rows);
  return line.error_size * leverage_at(line.leverage, Table("X", X), all, workers).cwiseSqrt();
}

void add_baseline_uncertainty(const Rows& rows, const HeldOut& held_out,
                              const std::vector<Baseline>& baselines, Vector& unknown,
                              Workers& workers) {
  for (Index first = 0, last = 0; first < length(held_out.folds); first = last) {
    while (last < length(held_out.folds) && held_out.folds[last] == held_out.folds[first]) ++last;
    const LinearComponent& line = baselines[held_out.folds[first]].line;
    if (line.coef.empty()) continue;
    const Matrix X = rows.table(slice(held_out.rows, first, last - first));
    const Vector more = rows.y_scale * uncertainty_of(line, view_of(X), workers);
    for (Index i = first; i < last; ++i) unknown[i] = std::hypot(unknown[i], more[i - first]);
  }
}

std::vector<NoiseInput> noise_inputs(const KernelParts& model, const Rows& rows,
                                     const Ids& held_out, Ids features) {
  const Index limit = noise_input_limit(length(held_out));
  for (Index j = 0; j < rows.features() && length(features) < limit; ++j) {
    if (std::count(features.begin(), features.end(), j) == 0) features.push_back(j);
  }
  features.resize(std::min(length(features), limit));
  std::vector<NoiseInput> inputs;
  for (const Index j : features) {
    NoiseInput& input = inputs.emplace_back(NoiseInput{j, {}, rows.categorical[j]});
    const Curve map(model.inputs.maps, j);
    for (const Index row : held_out) {
      const double at = coordinate(map, rows.x(row, j), input.categorical);
      // A label that only validation rows have counts as one more.
      input.values.push_back(input.categorical && at == kUnseenLevel ? static_cast<double>(map.size)
                                                                     : at);
    }
  }
  return inputs;
}

/// The errors when a feature's label is hidden. Each label is one draw of what an unseen one does.
WidthModel widths_without_label(const KernelParts& model, const Rows& rows, const Ids& sample,
                                Index feature, Workers& workers) {
  Matrix X = rows.table(sample);
  const Curve map(model.inputs.maps, feature);
  Ids labels(sample.size());
  for (Index i = 0; i < X.rows(); ++i) labels[i] = map.find(X(i, feature));
  X.col(feature).setConstant(std::nextafter(map.x[0], -kInfinity));
  const std::vector<double> predicted =
      sum_components(model, view_of(X), Wanted::sum, workers).values;
  const Vector errors = Vector::NullaryExpr(X.rows(), [&](Index i) {
    return rows.response(sample[i]) - through_link(model.link, predicted[i]);
  });
  // So few draws give their spread only roughly, and it is taken a standard error higher.
  const auto count = static_cast<double>(map.size);
  return calibrate_constant(errors * (1 + 1 / std::sqrt(2 * (count - 1))), labels, workers);
}

/// Adds what each unknown value could change, as seen at a few values that it might have.
void add_unknown_values(const KernelParts& model, const Filled& queries, Vector& unknown,
                        Workers& workers) {
  constexpr std::array kDeviations = {-1.4, -0.45, 0.45, 1.4};
  constexpr Index kTries = kDeviations.size(), kBlock = 4096;
  const MatrixView X = queries.view();
  for (Index first = 0; first < length(queries.unknown); first += kBlock) {
    const Index count = std::min(kBlock, length(queries.unknown) - first);
    const Matrix tries = Matrix::NullaryExpr(count * kTries, X.cols, [&](Index i, Index j) {
      const auto [row, feature] = queries.unknown[first + i / kTries];
      return X(row, j) +
             (j == feature ? kDeviations.at(i % kTries) * model.inputs.gaps.deviations[j] : 0);
    });
    const Sums sums = sum_components(model, view_of(tries), Wanted::sum, workers);
    for (Index i = 0; i < count; ++i) {
      const Eigen::Array4d own(&sums.values[i * kTries]);
      double& size = unknown[queries.unknown[first + i].row];
      size = std::hypot(size, (own - own.mean()).matrix().stableNorm() / std::sqrt(kTries));
    }
  }
}

/// By how much rows of the same unit, and uneven weights, raise the standard error of a mean.
double clustering_of(const Rows& rows, const HeldOut& held_out, const Ids& units,
                     Workers& workers) {
  const Grouping groups = grouped_by(units, workers);
  Vector by_unit = Vector::Zero(groups.count);
  double squares = 0, weighted = 0, weight = 0;
  for (Index i = 0; i < length(units); ++i) {
    const double own = rows.capped_weights[held_out.rows[i]], error = held_out.errors[i];
    by_unit[groups.of_row[i]] += own * error;
    squares += error * error;
    weighted += own * own * error * error;
    weight += own;
  }
  // A sample holds only some of each unit's rows.
  const auto count = static_cast<double>(units.size());
  const double shared = (by_unit.squaredNorm() - weighted) *
                        std::max(static_cast<double>(rows.training()) / count, 1.0);
  return squares > 0 ? std::sqrt((weighted + std::max(shared, 0.0)) / weight / (squares / count))
                     : 1;
}

/// A query's coordinate along a feature, or nothing for an unseen label.
auto coordinates_at(const KernelParts& model, const std::vector<bool>& categorical, MatrixView X,
                    Index row) {
  return [&model, &categorical, X, row](Index j) -> std::optional<double> {
    const double at = coordinate(Curve(model.inputs.maps, j), X(row, j), categorical[j]);
    return categorical[j] && at == kUnseenLevel ? std::nullopt : std::optional(at);
  };
}

}  // namespace

KernelModel with_intervals(KernelParts model, const Rows& rows, const HeldOut& held_out,
                           const std::vector<Baseline>& baselines, Index tuned, Workers& workers) {
  const Ids features = features_in_use(model);
  KernelIntervals& intervals = model.intervals;
  intervals.thin_mass = thin_mass_of(held_out.masses);
  const Index count = length(held_out.rows);
  HeldOutRows sample;
  for (const Index row : held_out.rows)
    sample.units.push_back(row < rows.training() ? rows.units.of_row[row] : row);
  sample.errors = rows.y_scale * as_eigen(held_out.errors);
  sample.predictions = Vector::NullaryExpr(
      count, [&](Index i) { return rows.response(held_out.rows[i]) - sample.errors[i]; });
  sample.weights =
      Vector::NullaryExpr(count, [&](Index i) { return rows.given_weight(held_out.rows[i]); });
  sample.leverage = as_eigen(held_out.masses).unaryExpr(&leverage_of);
  sample.unknown = as_eigen(held_out.masses).unaryExpr([&](double mass) {
    return unknown_at(model, intervals.thin_mass, mass);
  });
  add_baseline_uncertainty(rows, held_out, baselines, sample.unknown, workers);
  sample.features = noise_inputs(model, rows, held_out.rows, features);
  sample.tuned = tuned;
  intervals.error_size = sample.errors.stableNorm() / std::sqrt(static_cast<double>(count));
  intervals.clustering = clustering_of(rows, held_out, sample.units, workers);
  intervals.widths = calibrate(sample, workers);

  for (const Index j : features) {
    if (rows.categorical[j] && Curve(model.inputs.maps, j).size > 1)
      intervals.unseen_features.push_back(j);
  }
  for (const Index j : intervals.unseen_features) {
    const Index size = std::max(kHiddenRows / length(intervals.unseen_features), kFewestHiddenRows);
    intervals.unseen.push_back(
        widths_without_label(model, rows, sample_indices(rows.training(), size), j, workers));
  }
  return KernelModel(std::move(model));
}

Vector noise_for_means(const KernelParts& model, const Filled& queries, Workers& workers) {
  const MatrixView X = queries.view();
  const WidthModel& plain = model.intervals.widths.plain;
  const std::vector<bool> categorical = categorical_flags(model.inputs);
  const std::vector<double> predictions =
      sum_components(model, X, Wanted::sum, workers, queries.unknown).values;
  return Vector::NullaryExpr(X.rows, [&](Index row) {
    return model.intervals.clustering *
           std::max(model.intervals.error_size,
                    Widths::noise(plain, predictions[row], 0,
                                  coordinates_at(model, categorical, X, row)));
  });
}

Vector unseen_errors(const KernelParts& model, const Filled& queries) {
  const KernelIntervals& intervals = model.intervals;
  const std::vector<bool> categorical = categorical_flags(model.inputs);
  return Vector::NullaryExpr(queries.view().rows, [&](Index row) {
    const auto seen = coordinates_at(model, categorical, queries.view(), row);
    double error = 0;
    for (Index k = 0; k < length(intervals.unseen); ++k) {
      if (!seen(intervals.unseen_features[k]))
        error = std::hypot(error, beyond(intervals.unseen[k].size, intervals.error_size));
    }
    return error;
  });
}

Vector unknown_errors(const KernelParts& model, const Filled& queries, Workers& workers) {
  Vector unknown = Vector::Zero(queries.view().rows);
  for (const KernelComponent& component : model.components) {
    if (const auto* line = std::get_if<LinearComponent>(&component))
      unknown = uncertainty_of(*line, queries.view(), workers);
  }
  add_unknown_values(model, queries, unknown, workers);
  return unknown;
}

Interval intervals_at(const KernelParts& model, const Filled& queries, double level,
                      VectorView sample_weight, Workers& workers) {
  const MatrixView X = queries.view();
  const KernelIntervals& intervals = model.intervals;
  const Widths widths(intervals.widths, level, sample_weight, X.rows);
  const Sums sums = sum_components(model, X, Wanted::sum_and_mass, workers, queries.unknown);
  const Vector unknown =
      unknown_errors(model, queries, workers)
          .binaryExpr(as_eigen(sums.masses), [&](double other, double mass) {
            return std::hypot(other, unknown_at(model, intervals.thin_mass, mass));
          });
  const std::vector<bool> categorical = categorical_flags(model.inputs);
  Interval bounds{std::vector<double>(X.rows), std::vector<double>(X.rows)};
  for (Index row = 0; row < X.rows; ++row) {
    if (row % 1024 == 0) workers.checkpoint();
    const auto seen = coordinates_at(model, categorical, X, row);
    const double centre = through_link(model.link, sums.values[row]);
    const double usual =
        widths.at({row, centre, leverage_of(sums.masses[row]), unknown[row]}, seen);
    double half = usual;
    for (Index k = 0; k < length(intervals.unseen); ++k) {
      if (seen(intervals.unseen_features[k])) continue;
      // What each unseen label adds to the usual width counts as independent of the others.
      const double alone = intervals.unseen[k].size * score_at(intervals.unseen[k], level);
      half = std::hypot(half, beyond(alone, usual));
    }
    bounds.lower[row] = finite_result(centre - half, row);
    bounds.upper[row] = finite_result(centre + half, row);
  }
  return bounds;
}

}  // namespace loofit::kernel
