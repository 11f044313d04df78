#include "loss/families.hpp"
#include "loss/row_loss.hpp"

namespace loofit {
namespace {

struct Squared {
  template <class T>
  void operator()(RowBlock<T>& rows) const {
    rows.descent = rows.y - rows.eta[0];
    rows.loss = rows.descent.square() / 2;
    rows.curvature.setOnes(rows.y.size());
  }
};

}  // namespace

std::unique_ptr<Loss> squared_loss(Vector y) {
  auto loss = std::make_unique<RowLoss<Squared>>(std::move(y));
  loss->traits.quadratic = true;
  return loss;
}

std::unique_ptr<Loss> gaussian_loss(const Outcome& outcome) {
  const auto y = as_eigen(outcome.data.y);
  Index heaviest = 0;
  outcome.shares.maxCoeff(&heaviest);
  // From one of its values, so that a constant y leaves exact zeros.
  const double level =
      outcome.centred ? y[heaviest] + outcome.shares.dot((y.array() - y[heaviest]).matrix()) : 0;
  const Vector centred = (outcome.shares.array() > 0).select(y.array() - level, 0);
  const double spread = centred.cwiseProduct(outcome.shares.cwiseSqrt()).stableNorm();
  const double unit = spread > 0 ? spread : 1;
  auto loss = squared_loss(centred / unit);
  loss->traits.level = level;
  loss->traits.eta_unit = unit;
  loss->traits.loss_unit = unit * unit;
  return loss;
}

}  // namespace loofit
