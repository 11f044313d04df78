// Classes: the log-odds of two, or a softmax over more.

#include "loss/families.hpp"
#include "loss/row_loss.hpp"

namespace loofit {
namespace {

struct TwoClasses {
  // y is -1 or 1.
  template <class T>
  void operator()(RowBlock<T>& rows) const {
    using Values = typename RowBlock<T>::Values;
    const Values margin = rows.y * rows.eta[0];
    Values odds = (-margin).max(T(kLeastExponent)).min(T(-kLeastExponent));
    rows.loss = (-margin - odds).max(T(0));
    take_exp(odds);
    Values total = 1 + odds;
    const Values right = total.inverse();
    rows.descent = rows.y * odds * right;
    rows.curvature = odds * right * right;
    take_log(total);
    rows.loss += total;
  }
};

struct ManyClasses {
  template <class T>
  void operator()(RowBlock<T>& rows) const {
    using Values = typename RowBlock<T>::Values;
    Values top = rows.eta[0];
    for (const Values& eta : rows.eta) top = top.max(eta);
    Values own, is_own, others = Values::Zero(top.size());
    rows.loss = others;
    for (Index k = 0; k < length(rows.eta); ++k) {
      const Values is_k = (1 - (rows.y - static_cast<T>(k)).abs()).max(T(0));
      rows.loss += is_k * (top - rows.eta[k]);
      Values odds = (rows.eta[k] - top).max(T(kLeastExponent));
      take_exp(odds);
      if (k == rows.output) {
        own = odds;
        is_own = is_k;
      } else {
        others += odds;
      }
    }
    Values total = own + others;
    const Values inverse = total.inverse();
    rows.descent = (is_own * others - (1 - is_own) * own) * inverse;
    rows.curvature = own * others * inverse.square();
    take_log(total);
    rows.loss += total;
  }
};

}  // namespace

std::unique_ptr<Loss> logistic_loss(const Outcome& outcome) {
  const auto y = as_eigen(outcome.data.y);
  return logistic_loss(y, static_cast<Index>(y.maxCoeff()) + 1);
}

std::unique_ptr<Loss> logistic_loss(const Vector& y, Index classes) {
  std::unique_ptr<Loss> loss;
  if (classes <= 2) {
    loss = std::make_unique<RowLoss<TwoClasses>>(2 * y.array() - 1);
  } else {
    loss = std::make_unique<RowLoss<ManyClasses>>(y);
    loss->traits.outputs = classes;
    loss->traits.contraction = 4;
    loss->traits.ignores_level = true;
  }
  loss->traits.can_separate = true;
  for (const double label : y) loss->kinds.push_back(static_cast<Index>(label));
  return loss;
}

}  // namespace loofit
