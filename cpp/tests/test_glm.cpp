// The other losses, through the public interface.

#include <cmath>
#include <loofit/glm.hpp>
#include <loofit/glm_blockwise.hpp>
#include <random>

#include "check.hpp"

namespace {

using namespace loofit;
using namespace loofit::testing;

constexpr Index kRows = 160, kColumns = 6;

/// Only the first column matters.
struct Rows {
  explicit Rows(Family family, int classes = 2) {
    std::mt19937 bits(1);  // NOLINT(*-random-generator-seed): the test must repeat.
    const auto uniform = [&] { return (static_cast<double>(bits()) + 0.5) / 4294967296.0; };
    for (Index i = 0; i < kRows * kColumns; ++i) x.push_back(4 * uniform() - 2);
    for (Index i = 0; i < kRows; ++i) {
      const double signal = x[i * kColumns], noisy = signal + 2 * uniform() - 1;
      const double time = -std::log(uniform()) * std::exp(-signal);
      const double label = std::floor((noisy + 3) / 6 * classes);
      y.push_back(family == Family::logistic ? label
                  : family == Family::cox    ? std::ceil(5 * time)
                                             : std::floor(std::exp(noisy)));
      if (family == Family::cox) event.push_back(i % 4 > 0 ? 1 : 0);
    }
  }

  [[nodiscard]] GlmData data(Index first = 0, Index count = kRows) const {
    return {MatrixView::row_major(&x[first * kColumns], count, kColumns),
            {&y[first], count},
            {},
            {},
            {},
            event};
  }

  std::vector<double> x, y, event;
};

void each_family_finds_the_signal_on_any_number_of_threads() {
  for (const Family family : {Family::logistic, Family::poisson, Family::cox, Family::huber}) {
    const Rows rows(family, 3);
    GlmOptions options{family};
    options.search.l2 = {0.01};
    const GlmFit fit = fit_glm(rows.data(), options, {1, {}});
    CHECK(fit.coef.end()[-kColumns] > 0.5 && fit.loo_error < 0.95 * fit.null_error);
    CHECK(fit_glm(rows.data(), options, {3, {}}).loo_predictors == fit.loo_predictors);
    if (family == Family::cox) CHECK(concordance(rows.data(), fit.loo_predictors) > 0.7);
  }
}

void blocks_give_the_model_in_memory() {
  for (const Family family : {Family::logistic, Family::poisson}) {
    const Rows rows(family);
    GlmOptions options{family};
    options.search.l1 = {0.02};
    options.search.l2 = {0.1};
    const GlmData first = rows.data(0, 50), second = rows.data(50, kRows - 50);
    BlockwiseGlm search(merge(moments_of(first, options), moments_of(second, options)), options);
    const auto pass = [&] {
      return merge(measure(search.request(), first).sums, measure(search.request(), second).sums);
    };
    while (!search.has_chosen()) search.update(pass());
    const GlmFit found = search.finish(pass()), expected = fit_glm(rows.data(), options);
    for (Index j = 0; j < kColumns; ++j) CHECK(std::abs(found.coef[j] - expected.coef[j]) < 1e-6);
    CHECK(std::abs(found.loo_error / expected.loo_error - 1) < 0.02);
  }
}

void bounds_hold_for_squared_error() {
  const Rows rows(Family::gaussian);
  ElasticNetOptions options;
  options.model.upper = {0.25};
  CHECK(fit_elastic_net({rows.data().x, MatrixView::column(rows.y)}, options)[0].coef[0] == 0.25);
}

}  // namespace

int main() {
  return run(each_family_finds_the_signal_on_any_number_of_threads, blocks_give_the_model_in_memory,
             bounds_hold_for_squared_error);
}
