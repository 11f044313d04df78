// All that a solver knows of a family.
#pragma once

#include <optional>

#include "linalg/matrix.hpp"
#include "simd/descent_loops.hpp"

namespace loofit {

/// A value for each of L fits that are solved together, and a column of them for each row or
/// feature.
template <class T, int L>
using LanesOf = Eigen::Array<T, L, 1>;
template <class T, int L>
using ByLaneOf = Eigen::Array<T, L, Eigen::Dynamic>;

/// A row on the flat side of its loss must not ask for an endless step, so its curvature is at
/// least its gradient over this. A line search can still shorten such a step to under 1.
constexpr double kLongestStep = 1e6;

/// The quadratic model of a loss in one of its predictors, for L weightings of the rows.
template <class T, int L>
struct Expansion {
  const ByLaneOf<T, L>& shares;
  const std::vector<ByLaneOf<T, L>>& eta;  ///< By output.
  Index output;
  ByLaneOf<T, L>& descent;       ///< Gets the shares times minus the gradient,
  ByLaneOf<T, L>& curvature;     ///< and times the second derivative, or a bound on it.
  double* row_losses = nullptr;  ///< With one lane, it may ask for the loss of each row too.
};

/// A convex function of each row's linear predictors eta: half the deviance, in standard units.
class Loss {
 public:
  struct Traits {
    Index outputs = 1;
    bool quadratic = false;  ///< One Newton step is exact.
    /// A Newton step leaves about so many times less to gain than it gained. That is few where the
    /// curvature is a loose bound on the Hessian.
    double contraction = 30;
    bool can_separate = false;   ///< The loss can near 0 as the coefficients grow without end.
    bool ignores_level = false;  ///< Adding a constant to every eta changes nothing.
    // The user's predictor is level + eta_unit * eta, and their loss is loss_unit times this one.
    double level = 0;
    double eta_unit = 1;
    double loss_unit = 1;
    double errors_per_loss = 2;  ///< What is reported: a deviance, or the loss itself.
    /// If positive, deviances have a part that no fit removes, so only their differences mean
    /// anything. This is the deviance of noise alone,
    double noise = 0;
    /// and up to this much of a row's deviance counts towards the standard error of a curve.
    double usual_deviance = 0;
    std::optional<double> typical_curvature;  ///< If the empty model's would mislead.
  };

  virtual ~Loss() = default;

  /// Each returns the weighted loss of every lane.
  [[nodiscard]] virtual LanesOf<double, 16> expand(const Expansion<float, 16>& at) const = 0;
  [[nodiscard]] virtual LanesOf<double, 4> expand(const Expansion<float, 4>& at) const = 0;
  [[nodiscard]] virtual LanesOf<double, 1> expand(const Expansion<double, 1>& at) const = 0;

  Traits traits;
  /// Folds get equal numbers of the rows of each kind. Empty if all are alike.
  Ids kinds;
};

/// A family derives from this, and writes `expand_lanes` once for all precisions and widths.
template <class Derived>
class LossOf : public Loss {
 public:
  [[nodiscard]] LanesOf<double, 16> expand(const Expansion<float, 16>& at) const final {
    return static_cast<const Derived&>(*this).expand_lanes(at);
  }
  [[nodiscard]] LanesOf<double, 4> expand(const Expansion<float, 4>& at) const final {
    return static_cast<const Derived&>(*this).expand_lanes(at);
  }
  [[nodiscard]] LanesOf<double, 1> expand(const Expansion<double, 1>& at) const final {
    return static_cast<const Derived&>(*this).expand_lanes(at);
  }

 private:
  LossOf() = default;
  friend Derived;
};

/// These work in place, with the processor's widest instructions.
template <class Array>
void take_exp(Array& values) {
  simd::elementary<typename Array::Scalar>().exp(values.size(), values.data());
}
template <class Array>
void take_log(Array& values) {
  simd::elementary<typename Array::Scalar>().log(values.size(), values.data());
}

/// A loss at one fit, in double precision.
struct LossAt {
  /// `eta` is rows x outputs.
  LossAt(const Loss& loss, const Matrix& eta, const Vector& shares, Index output = 0);

  Vector deviances;  ///< Not weighted, and 0 without weight.
  Vector descent;    ///< As in an Expansion.
  Vector curvature;
  double deviance;  ///< The weighted sum.
};

}  // namespace loofit
