// Kernel sums against a plain loop over all pairs, and the cells that stand in for points.

#include <cmath>

#include "fixtures.hpp"
#include "kernel/smoother/partition.hpp"
#include "kernel/smoother/smoother.hpp"

namespace {

using namespace loofit;
using namespace loofit::kernel;
using namespace loofit::testing;

Points points_of(const Matrix& by_columns) {
  return {by_columns.data(), by_columns.cols(), by_columns.rows()};
}

double weight_of(Kernel kernel, double u) {
  if (kernel == Kernel::gaussian) return std::exp(-u * u / 2);
  if (kernel == Kernel::epanechnikov) return std::max(1 - u * u, 0.0);
  return kernel == Kernel::tricube ? std::pow(std::max(1 - std::pow(u, 3), 0.0), 3)
                                   : static_cast<double>(u <= 1);
}

/// With one, two and three levels of boxes. The last coordinate is a label.
template <class T>
void sums_match(double tolerance) {
  Workers workers({2, {}});
  const std::vector<double> scales = {2, 0.7, 0.8};
  const std::vector<Axis> axes = open_axes(scales.data(), {false, false, true});
  for (const Index count : {16, 17, 300}) {
    Matrix centres = gaussian(3, count, 1), queries = gaussian(3, 21, 2);
    for (Matrix* points : {&centres, &queries})
      points->row(2) = (2 * points->row(2)).array().abs().round();
    const Matrix values = gaussian(2, count, 3);
    const std::vector<T> columns(values.data(), values.data() + values.size());
    const Ids all = id_range(0, 21);
    for (const Kernel kernel :
         {Kernel::gaussian, Kernel::epanechnikov, Kernel::tricube, Kernel::uniform}) {
      Matrix found(2, 21), expected = Matrix::Zero(2, 21);
      Smoother<T>({kernel}, axes, 3, points_of(centres))
          .for_tiles(workers, points_of(queries), all, {}, 10,
                     [&](auto& tile, Index first, Index lanes) {
                       const T* sums = tile.sums(columns.data(), 2, 2);
                       for (Index lane = 0; lane < lanes; ++lane)
                         found.col(first + lane) << sums[lane], sums[kLanes + lane];
                     });
      for (Index pair = 0; pair < 21 * count; ++pair) {
        Vector gaps = (queries.col(pair % 21) - centres.col(pair / 21)).cwiseAbs();
        gaps[2] = std::min(gaps[2], 1.0);
        double weight = 1;
        for (Index j = 0; j < 3; ++j) weight *= weight_of(kernel, gaps[j] * scales[j]);
        expected.col(pair % 21) += weight * values.col(pair / 21);
      }
      CHECK(near(found, expected, tolerance));
    }
  }
}

void sums_match_in_both_precisions() {
  sums_match<double>(1e-10);
  sums_match<float>(1e-4);
}

void a_local_plane_reproduces_a_plane() {
  Workers workers({});
  const Matrix centres = gaussian(2, 200, 4), queries = gaussian(2, 5, 5) / 2;
  std::vector<double> columns;
  for (Index k = 0; k < 200; ++k)
    columns.insert(columns.end(), {1, 3 * centres(0, k) - centres(1, k)});
  const std::vector<double> scales = {2, 2};
  const Ids all = id_range(0, 5);
  Smoother<double>({Kernel::gaussian, GaussianForm::nearest},
                   open_axes(scales.data(), {false, false}), 2, points_of(centres))
      .for_tiles(workers, points_of(queries), all, {}, 10, [&](auto& tile, Index, Index lanes) {
        tile.fit(columns.data(), {1, 0, 3}, Derivative::by_query);
        for (Index q = 0; q < lanes; ++q) {
          CHECK(std::abs(tile.value(q) - 3 * queries(0, q) + queries(1, q)) < 1e-8);
          CHECK(std::abs(tile.slope(0, q) - 3) < 1e-8);
        }
      });
}

void cells_are_small_and_hold_each_point_once() {
  Workers workers({2, {}});
  const Matrix points = gaussian(2, 500, 6);
  const std::vector<double> weights(500, 1);
  Partition cells(points_of(points), weights, {false, false}, workers);
  cells.refine({3, 3}, 0.2, 500, workers);
  Ids seen = cells.order();
  std::sort(seen.begin(), seen.end());
  CHECK(seen == id_range(0, 500) && cells.size() < 400);
  for (Index c = 0; c < cells.size(); ++c) {
    double squares = 0;
    for (const Index i : cells.members(c))
      squares += (points.col(i) - as_eigen({&cells.centres()[2 * c], 2})).squaredNorm();
    CHECK(9 * squares <= 0.2001 * static_cast<double>(cells.members(c).size));
  }
}

}  // namespace

int main() {
  return run(sums_match_in_both_precisions, a_local_plane_reproduces_a_plane,
             cells_are_small_and_hold_each_point_once);
}
