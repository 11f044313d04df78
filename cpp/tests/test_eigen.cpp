#include "check.hpp"
#include "loofit/eigen.hpp"
#include "loofit/kernel.hpp"

namespace {

using namespace loofit;

void every_layout_gives_least_squares() {
  const Eigen::MatrixXd x = Eigen::MatrixXd::Random(30, 3);
  const Eigen::Vector3d coef(1, -2, 3);
  const Eigen::VectorXd y = x.lazyProduct(coef);
  const Eigen::MatrixXd transposed = x.transpose();
  const Eigen::MatrixXf single = x.cast<float>();
  Eigen::SparseMatrix<double, Eigen::RowMajor, Index> sparse = x.sparseView();
  sparse.makeCompressed();
  const std::vector<FeatureView> views = {matrix_view(x), matrix_view(transposed.transpose()),
                                          matrix_view(single), sparse_view(sparse)};
  for (const FeatureView& view : views) {
    CHECK(eigen_view(fit_elastic_net({view, matrix_view(y)})[0].coef).isApprox(coef, 1e-5));
  }
  const auto smooth = fit_kernel_regression({matrix_view(x), vector_view(y)}, {{5.0}, {}, 1});
  const auto fitted = predict(smooth.model, matrix_view(x.topRows(4)));
  CHECK(eigen_view(fitted).isApprox(y.head(4), 1e-5));
}

}  // namespace

int main() { return loofit::testing::run(every_layout_gives_least_squares); }
