#include "api/glm_options.hpp"

#include "api/linear_options.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

/// Each class has a model of its own in every fold.
constexpr Index kMostClasses = 1000;
/// The gradients of a start that is further off would overflow single precision.
constexpr double kLargestLogExcess = 25;
/// No exposures differ by 130 orders of magnitude.
constexpr double kWidestOffsets = 300;

}  // namespace

void require_valid(const GlmOptions& options, Index features) {
  const ElasticNetOptions& search = options.search;
  require_valid(search, features);
  require(options.family >= Family::gaussian && options.family <= Family::huber,
          "family is unknown");
  const char* reason = options.family == Family::gaussian ? "cannot be combined with bounds"
                                                          : "is for squared error alone";
  require(!search.relax, "relax ", reason);
  require(search.model.variant == Variant::naive, "variant='corrected' ", reason);
  require(options.family != Family::cox || search.model.fit_intercept,
          "fit_intercept has no meaning for survival times, whose baseline takes its place");
  if (!options.threshold) return;
  require(options.family == Family::huber, "threshold is for Huber's loss alone");
  require(*options.threshold > 0 && std::isfinite(*options.threshold),
          "threshold must be positive and finite, got ", *options.threshold);
}

void require_valid(const GlmData& data, Family family, Index rows) {
  require_length("y", data.y.size, rows);
  require_finite("y", MatrixView::column(data.y));
  require(family == Family::poisson || data.offset.empty(), "offset is for counts alone");
  require(family == Family::cox || (data.event.empty() && data.strata.empty()),
          "event and strata are for survival times alone");
  if (!data.offset.empty()) require_length("offset", data.offset.size, rows);
  require_finite("offset", MatrixView::column(data.offset));
  if (!data.strata.empty()) require_length("strata", data.strata.size, rows);
  if (family == Family::cox) require_length("event", data.event.size, rows);
  for (Index row = 0; row < rows; ++row) {
    const double y = data.y[row];
    if (family == Family::poisson)
      require(y >= 0, "y must not hold negative counts, got ", y, " in row ", row);
    if (family == Family::logistic) {
      require(y >= 0 && y == std::floor(y), "y must number the classes from 0, got ", y, " in row ",
              row);
      require(y < kMostClasses, "y has too many classes; the limit is ", kMostClasses);
    }
    if (family == Family::cox) {
      require(y >= 0, "y must not hold negative times, got ", y, " in row ", row);
      require(data.event[row] == 0 || data.event[row] == 1, "the event in y must be 0 or 1, got ",
              data.event[row], " in row ", row);
    }
  }
}

void require_variety(Family family, double size_of_y, double spread_of_y) {
  require(family != Family::logistic || spread_of_y > 0,
          "y has only one class of positive weight, but a classifier needs at least 2");
  require(family != Family::poisson || size_of_y > 0,
          "y has no positive count, so no rate can be fitted");
}

void require_variety(const Outcome& outcome, Family family) {
  const GlmData& data = outcome.data;
  const Vector& shares = outcome.shares;
  const auto y = as_eigen(data.y).array();
  const auto has_weight = shares.array() > 0;
  require_variety(
      family, has_weight.select(y, 0).maxCoeff(),
      has_weight.select(y, -kInfinity).maxCoeff() - has_weight.select(y, kInfinity).minCoeff());
  if (!data.offset.empty()) {
    const auto offset = as_eigen(data.offset);
    const double range = has_weight.select(offset, -kInfinity).maxCoeff() -
                         has_weight.select(offset, kInfinity).minCoeff();
    require(range < kWidestOffsets, "offset has a range of ", range,
            ", which is too many orders of magnitude; it must be the logarithm of the exposure");
  }
  if (family == Family::poisson && !outcome.centred) {
    const double offset =
        data.offset.empty() ? 0 : has_weight.select(as_eigen(data.offset), -kInfinity).maxCoeff();
    require(offset - std::log(shares.dot(y.matrix())) < kLargestLogExcess,
            "without an intercept, exp(offset) is too many orders of magnitude above y");
  }
  if (family == Family::cox)
    require((has_weight && as_eigen(data.event).array() > 0).any(),
            "y has no events: every time is censored");
}

}  // namespace loofit
