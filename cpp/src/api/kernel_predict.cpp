#include <cmath>

#include "ensemble/evaluate.hpp"
#include "ensemble/noise.hpp"
#include "loofit/kernel.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

using ensemble::Curve;
using ensemble::Evaluation;
using ensemble::length;
using ensemble::Wanted;

/// Queries are sorted and evaluated in blocks of about this many coordinates.
constexpr Index kBlockCoordinates = 1'048'576;
constexpr Index kLargestBlock = 131'072;

/// A checked model and queries.
class Queries {
 public:
  Queries(const KernelModel& model, MatrixView X, const Execution& execution)
      : model_(model), X_(X), workers_(execution) {
    ensemble::check_model(model);
    categorical = ensemble::categorical_flags(model);
    require(X.cols == length(categorical), "X has ", X.cols,
            " columns, but the model was fitted to ", length(categorical));
    require(X.rows >= 0, "X has a negative number of rows");
    ensemble::check_values("X", X, workers_);
  }

  /// Calls use(row of X, evaluation, position in it) for every query.
  template <class Use>
  void for_each(Wanted wanted, const Use& use) {
    const Index dims = length(model_.features);
    const Index block = std::min(kLargestBlock, block_count(kBlockCoordinates, dims));
    for (Index first = 0; first < X_.rows; first += block) {
      const Index count = std::min(block, X_.rows - first);
      std::vector<double> points(count * dims);
      for (Index j = 0; j < dims; ++j) {
        const Index feature = model_.features[j];
        const Curve map(model_.maps, feature);
        for (Index i = 0; i < count; ++i)
          points[i * dims + j] = map.coordinate(X_(first + i, feature), categorical[feature]);
      }
      const Evaluation evaluation =
          ensemble::evaluate(model_, {points.data(), count, dims}, wanted, workers_);
      for (Index i = 0; i < count; ++i) {
        if (i % 1024 == 0) workers_.checkpoint();
        use(first + i, evaluation, i);
      }
    }
  }

  [[nodiscard]] double baseline(Index row) const {
    double value = model_.intercept;
    for (Index j = 0; j < length(model_.coef); ++j) value += model_.coef[j] * X_(row, j);
    return value;
  }

  std::vector<bool> categorical;

 private:
  const KernelModel& model_;
  MatrixView X_;
  Workers workers_;
};

double finite(double value, Index row) {
  require(std::isfinite(value), "the result for row ", row, " of X overflows");
  return value;
}

}  // namespace

std::vector<double> predict(const KernelModel& model, MatrixView X, const Execution& execution) {
  Queries queries(model, X, execution);
  std::vector<double> result(X.rows);
  queries.for_each(Wanted::sum, [&](Index row, const Evaluation& found, Index i) {
    result[row] = finite(queries.baseline(row) + model.y_scale * found.sums[i], row);
  });
  return result;
}

std::vector<double> staged_predict(const KernelModel& model, MatrixView X,
                                   const Execution& execution) {
  Queries queries(model, X, execution);
  const Index stages = ensemble::stage_count(model);
  std::vector<double> result(stages * X.rows);
  queries.for_each(Wanted::sum_by_stage, [&](Index row, const Evaluation& found, Index i) {
    const double baseline = queries.baseline(row);
    for (Index s = 0; s < stages; ++s) {
      result[s * X.rows + row] =
          finite(baseline + model.y_scale * found.sums[s * length(found.masses) + i], row);
    }
  });
  return result;
}

std::vector<double> predict_gradient(const KernelModel& model, MatrixView X,
                                     const Execution& execution) {
  Queries queries(model, X, execution);
  const Index dims = length(model.features);
  std::vector<double> result(X.rows * X.cols);
  queries.for_each(Wanted::gradient, [&](Index row, const Evaluation& found, Index i) {
    double* gradient = result.data() + row * X.cols;
    std::copy(model.coef.begin(), model.coef.end(), gradient);
    for (Index k = 0; k < dims; ++k) {
      const Index j = model.features[k];
      const double slope = model.y_scale * found.slopes[i * dims + k];
      if (slope == 0) continue;
      gradient[j] = finite(gradient[j] + slope * Curve(model.maps, j).slope(X(row, j)), row);
    }
  });
  return result;
}

KernelInterval predict_interval(const KernelModel& model, MatrixView X, double level,
                                const Execution& execution) {
  require(level > 0 && level < 1, "level must lie strictly between 0 and 1, got ", level);
  Queries queries(model, X, execution);
  const double score = ensemble::score_at(model, level);
  KernelInterval result{std::vector<double>(X.rows), std::vector<double>(X.rows)};
  queries.for_each(Wanted::sum, [&](Index row, const Evaluation& found, Index i) {
    const double centre = finite(queries.baseline(row) + model.y_scale * found.sums[i], row);
    const double half =
        score * ensemble::error_size(model, queries.categorical, X, row, centre, found.masses[i]);
    result.lower[row] = finite(centre - half, row);
    result.upper[row] = finite(centre + half, row);
  });
  return result;
}

std::vector<double> effective_neighbors(const KernelModel& model, MatrixView X,
                                        const Execution& execution) {
  Queries queries(model, X, execution);
  std::vector<double> result(X.rows);
  queries.for_each(Wanted::mass, [&](Index row, const Evaluation& found, Index i) {
    result[row] = found.masses[i];
  });
  return result;
}

}  // namespace loofit
