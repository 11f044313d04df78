#include "loss/loss.hpp"

namespace loofit {

LossAt::LossAt(const Loss& loss, const Matrix& eta, const Vector& shares, Index output)
    : deviances(eta.rows()) {
  using Row = ByLaneOf<double, 1>;
  const Row weights = shares.transpose();
  std::vector<Row> by_output(eta.cols());
  for (Index k = 0; k < eta.cols(); ++k) by_output[k] = eta.col(k).transpose();
  Row slopes(eta.rows()), bends(eta.rows());
  deviance = 2 * loss.expand(Expansion<double, 1>{weights, by_output, output, slopes, bends,
                                                  deviances.data()})[0];
  deviances = (shares.array() > 0).select(2 * deviances, 0);
  descent = slopes.transpose();
  curvature = bends.transpose();
}

}  // namespace loofit
