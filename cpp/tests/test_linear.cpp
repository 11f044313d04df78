// Each route through the elastic net, checked by its optimality conditions or by refits.

#include <algorithm>
#include <cmath>
#include <random>
#include <type_traits>

#include "check.hpp"
#include "loofit/blockwise.hpp"
#include "loofit/elastic_net.hpp"

namespace {

using namespace loofit;
using loofit::testing::throws;
using Values = std::vector<double>;

static_assert(std::is_constructible_v<VectorView, Values&>);
static_assert(!std::is_constructible_v<VectorView, Values>, "a view would outlive a temporary");

struct Sample {
  Sample(Index n, Index p, double density = 1) : rows(n), cols(p), x(n * p), y(n) {
    std::mt19937 random(static_cast<unsigned>(n + p));
    std::normal_distribution<> normal;
    std::bernoulli_distribution filled(density);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < p; ++j) {
        if (!filled(random)) continue;
        x[i * p + j] = normal(random);
        indices.push_back(j);
        values.push_back(x[i * p + j]);
        if (j < 4) y[i] += 2 * x[i * p + j];
      }
      y[i] += normal(random);
      offsets.push_back(static_cast<Index>(values.size()));
    }
  }

  [[nodiscard]] LinearData block(Index first, Index size) const {
    return {MatrixView::row_major(x.data() + first * cols, size, cols),
            MatrixView::column({y.data() + first, size})};
  }
  [[nodiscard]] LinearData dense() const { return block(0, rows); }
  [[nodiscard]] LinearData sparse() const {
    return {SparseView{rows, cols, true, offsets, indices, values}, MatrixView::column(y)};
  }

  Index rows, cols;
  Values x, y, values;
  std::vector<Index> offsets = {0}, indices;
};

bool close(const Values& a, const Values& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](double u, double v) { return std::abs(u - v) < 1e-7; });
}

ElasticNetOptions unstandardized(Values l1, Values l2) {
  ElasticNetOptions options;
  options.model.standardize = false;
  options.l1 = std::move(l1);
  options.l2 = std::move(l2);
  return options;
}

bool is_optimal(const Sample& sample, const Values& coef, double intercept, double l1, double l2) {
  const Values fitted = predict_linear(
      sample.dense().x, MatrixView::row_major(coef.data(), 1, sample.cols), {&intercept, 1});
  for (Index j = 0; j < sample.cols; ++j) {
    double slope = -l2 * coef[j];
    for (Index i = 0; i < sample.rows; ++i) {
      slope += sample.x[i * sample.cols + j] * (sample.y[i] - fitted[i]) /
               static_cast<double>(sample.rows);
    }
    const double breach =
        coef[j] == 0 ? std::abs(slope) - l1 : std::abs(slope - std::copysign(l1, coef[j]));
    if (breach > 1e-9) return false;
  }
  return true;
}

void paths_are_optimal() {
  for (const Sample& sample : {Sample(40, 8), Sample(12, 280)}) {
    for (const double l2 : {0.0, 0.5}) {
      const auto path = enet_path(sample.dense(), l2, unstandardized({}, {}).model);
      CHECK(path.stop_reason == StopReason::complete);
      for (std::size_t k = 0; k + 1 < path.l1.size(); k += 3) {
        const double l1 = (path.l1[k] + path.l1[k + 1]) / 2;
        CHECK(is_optimal(sample, path.coef_at(l1), path.intercept_at(l1), l1, l2));
      }
    }
  }
}

void loo_is_a_refit() {
  for (const Sample& sample : {Sample(40, 8), Sample(14, 300)}) {
    for (const double l2 : {0.0, 20.0}) {
      const auto fit = fit_elastic_net(sample.dense(), unstandardized({0.05}, {l2}))[0];
      const double grow = static_cast<double>(sample.rows) / static_cast<double>(sample.rows - 1);
      const auto refit = fit_elastic_net(sample.block(1, sample.rows - 1),
                                         unstandardized({0.05 * grow}, {l2 * grow}))[0];
      CHECK(close({fit.loo_residuals[0]}, {sample.y[0] - predict(refit, sample.block(0, 1).x)[0]}));
    }
  }
}

void options_give_the_same_for_sparse_and_dense() {
  for (const Sample& sample : {Sample(60, 10, 0.5), Sample(30, 520, 0.1)}) {
    Values weights(sample.rows);
    std::vector<Index> groups(sample.rows);
    Fold fold;
    for (Index i = 0; i < sample.rows; ++i) {
      weights[i] = static_cast<double>(i % 5);
      groups[i] = i / 2;
      (i % 3 == 0 ? fold.test : fold.train).push_back(i);
    }
    std::vector<ElasticNetOptions> all(5);
    all[1].relax = all[1].model.positive = true;
    all[2].model.variant = Variant::corrected;
    all[3].cv = {fold};
    all[4].loo = LooMethod::exact;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (i > 0) all[i].l2 = {0.01};
      LinearData dense = sample.dense(), sparse = sample.sparse();
      if (i % 2 == 1) dense.sample_weight = sparse.sample_weight = weights;
      if (i > 1) dense.groups = sparse.groups = groups;
      CHECK(close(fit_elastic_net(dense, all[i])[0].loo_residuals,
                  fit_elastic_net(sparse, all[i])[0].loo_residuals));
    }
  }
}

void threads_and_blocks_change_nothing() {
  const Sample sample(3000, 40);
  const auto one = fit_elastic_net(sample.dense(), {}, {1, {}})[0];
  CHECK(fit_elastic_net(sample.dense(), {}, {3, {}})[0].loo_residuals == one.loo_residuals);

  const LinearData a = sample.block(0, 700), b = sample.block(700, 2300);
  BlockwiseSearch search(merge(moments_of(a), moments_of(b)), {});
  while (!search.has_chosen()) search.update(merge(search.curve_sums(a), search.curve_sums(b)));
  const auto merged = search.finish(merge(search.leave_out(a).sums, search.leave_out(b).sums))[0];
  CHECK(close(merged.coef, one.coef));
  CHECK(close({merged.loo_error, merged.l1, merged.l2}, {one.loo_error, one.l1, one.l2}));
}

void the_callback_can_interrupt() {
  const Sample sample(300, 40);
  const Execution stop{2, [](const Progress&) { return false; }};
  CHECK(throws<Interrupted>("", [&] { fit_elastic_net(sample.dense(), {}, stop); }));
}

void an_interrupted_blockwise_search_can_go_on() {
  // Nearly equal columns favour a ridge, whose search takes several passes.
  Sample sample(300, 40);
  for (Index i = 0; i < 300; ++i) {
    double* row = &sample.x[40 * i];
    for (Index j = 1; j < 40; ++j) row[j] = row[0] + 0.1 * row[j];
  }
  const LinearData data = sample.dense();
  const Execution stop{1, [](const Progress&) { return false; }};
  BlockwiseSearch search(moments_of(data), {});
  while (!search.has_chosen()) {
    const LooSums sums = BlockwisePass(moments_of(data), {}, search.request()).curve_sums(data);
    CHECK(throws<Interrupted>("", [&] { search.update(sums, stop); }));
    search.update(sums);
  }
  CHECK(close(search.finish(search.leave_out(data).sums)[0].coef, fit_elastic_net(data)[0].coef));
}

void intervals_hold_most_rows() {
  const Sample sample(400, 10);
  const Interval bounds = predict_interval(fit_elastic_net(sample.dense())[0], sample.sparse().x);
  Index inside = 0;
  for (Index i = 0; i < 400; ++i)
    inside += bounds.lower[i] < sample.y[i] && sample.y[i] < bounds.upper[i] ? 1 : 0;
  CHECK(inside > 350 && inside < 380);
}

void bad_input_is_named() {
  using Error = std::invalid_argument;
  Sample sample(20, 3);
  LinearData uneven = sample.dense();
  uneven.y.rows = 19;
  CHECK(throws<Error>("y has 19 rows", [&] { fit_elastic_net(uneven); }));
  CHECK(throws<Error>("X has no rows", [&] { fit_elastic_net(sample.block(0, 0)); }));
  CHECK(throws<Error>("l2 must", [&] { enet_path(sample.dense(), -1); }));
  CHECK(throws<Error>("X has 3 features", [&] { predict(ElasticNetFit(), sample.dense().x); }));
  sample.indices[4] = 3;
  CHECK(throws<Error>("malformed", [&] { fit_elastic_net(sample.sparse()); }));
  sample.x[7] = std::nan("");
  CHECK(throws<Error>("X contains NaN", [&] { fit_elastic_net(sample.dense()); }));
}

}  // namespace

int main() {
  return loofit::testing::run(
      paths_are_optimal, loo_is_a_refit, options_give_the_same_for_sparse_and_dense,
      threads_and_blocks_change_nothing, the_callback_can_interrupt,
      an_interrupted_blockwise_search_can_go_on, intervals_hold_most_rows, bad_input_is_named);
}
