// Counts and rates, with a log link.

#include "loss/families.hpp"
#include "loss/row_loss.hpp"

namespace loofit {
namespace {

struct Poisson {
  template <class T>
  void operator()(RowBlock<T>& rows) const {
    // Far above any count, and still finite in sums of single precision.
    constexpr T kGreatestExponent = 60;
    rows.curvature = rows.eta[0].max(T(kLeastExponent)).min(kGreatestExponent);
    take_exp(rows.curvature);
    rows.descent = rows.y - rows.curvature;
    rows.loss = rows.y * (rows.constant - rows.eta[0].min(kGreatestExponent)) - rows.descent;
  }
};

}  // namespace

std::unique_ptr<Loss> poisson_loss(const Outcome& outcome) {
  const auto has_weight = outcome.shares.array() > 0;
  Vector y = has_weight.select(as_eigen(outcome.data.y), 0);
  const double mean = outcome.shares.dot(y), unit = mean > 0 ? mean : 1;
  y /= unit;
  Vector offset = Vector::Constant(y.size(), -std::log(unit));
  if (!outcome.data.offset.empty()) offset += as_eigen(outcome.data.offset);
  double level = 0;
  if (outcome.centred) {
    // The intercept of the empty model.
    const double top = has_weight.select(offset, -kInfinity).maxCoeff();
    level = -top - std::log(outcome.shares.dot((offset.array() - top).min(0).exp().matrix()));
  }
  auto loss = std::make_unique<RowLoss<Poisson>>(y, Poisson(), offset.array() + level,
                                                 (y.array() > 0).select(y.array().log(), 0));
  loss->traits.level = level;
  loss->traits.loss_unit = unit;
  for (const double count : y) loss->kinds.push_back(static_cast<Index>(count > 0));
  return loss;
}

}  // namespace loofit
