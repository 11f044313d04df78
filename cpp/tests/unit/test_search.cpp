// The search on made-up curves. It needs no data.

#include <cmath>
#include <functional>

#include "check.hpp"
#include "tuning/search.hpp"

namespace {

using namespace loofit;

constexpr Index kRows = 10'000;
using Error = std::function<double(double l1, CurveKey key)>;

UnitWeights equal_weights() { return {kRows, 1, 1.0 / kRows}; }

ErrorSums sums_of(double error) { return {{error, 3 * error * error / kRows, error / kRows}}; }

SearchSpace space_with(std::vector<double> l2) {
  SearchSpace space;
  space.rows = kRows;
  space.units = kRows;
  space.features = 500;
  space.l2_unit = 1;
  space.l2 = std::move(l2);
  return space;
}

struct Run {
  /// `training` gives the training error, and `exact` the errors of the lasso and of its rival.
  Run(const SearchSpace& space, const Error& error, const Error& training,
      std::pair<double, double> exact = {1, 0.5}, int spares = 0) {
    Search search(space);
    for (; const auto request = search.next(); ++rounds) {
      std::vector<CurveKey> keys = request->curves;
      if (spares > 0)
        keys.insert(keys.end(), request->spare_curves.begin(), request->spare_curves.end());
      for (const CurveKey& key : keys) {
        ErrorCurve curve = search.open(key);
        for (int step = 0; step < 150 && curve.is_open(); ++step) {
          const double l1 = std::exp(-0.1 * step);
          curve.tell({l1, 3 * Index{step}, training(l1, key), 1, sums_of(error(l1, key))},
                     equal_weights());
        }
        search.tell(curve);
      }
      for (const Choice& point : request->finalists) {
        search.tell(point, sums_of(point.curve.l2 == 0 ? exact.first : exact.second),
                    equal_weights());
      }
    }
    const Search::Result result = search.result();
    CHECK(result.choice.has_value());
    choice = result.choice.value_or(Choice());
    curves = result.curves;
  }

  Choice choice;
  std::vector<LooCurve> curves;
  int rounds = 0;
};

double bowl(double l1, double centre) { return 0.05 * std::pow(std::log(l1 / centre), 2); }

void it_stops_soon_after_the_minimum() {
  const Error error = [](double l1, CurveKey) { return 0.5 + bowl(l1, std::exp(-3.0)); };
  const Run run(space_with({0}), error, error);
  CHECK(std::abs(std::log(run.choice.l1) + 3) < 1e-9);
  CHECK(run.curves[0].l1.size() < 45);

  SearchSpace sparser = space_with({0});
  sparser.rule = Rule::one_standard_error;
  CHECK(Run(sparser, error, error).choice.l1 > run.choice.l1);
}

void it_walks_on_if_the_far_end_promises_more() {
  const Error error = [](double l1, CurveKey) {
    return std::min(0.5 + bowl(l1, std::exp(-3.0)), 0.1 + bowl(l1, std::exp(-10.0)));
  };
  SearchSpace space = space_with({0});
  CHECK(Run(space, error, error).choice.l1 > 1e-2);
  space.far_noise = 0.11;
  CHECK(Run(space, error, error).choice.l1 < 1e-4);
}

void it_follows_the_ridge_and_spares_only_save_rounds() {
  const Error error = [](double l1, CurveKey key) {
    return 0.3 + bowl(l1, 0.05) + bowl(key.l2 + 1e-4, 1e3) / 20;
  };
  const Run stepwise(space_with({}), error, error),
      eager(space_with({}), error, error, {1, 0.5}, 1);
  CHECK(std::abs(stepwise.choice.curve.l2 - 1e3) < 1e-6);
  CHECK(eager.choice.curve.l2 == stepwise.choice.curve.l2);
  CHECK(eager.curves.size() == stepwise.curves.size());
  CHECK(eager.rounds < stepwise.rounds);
  // A ridge must win the run-off by a margin.
  CHECK(Run(space_with({}), error, error, {1, 0.999}).choice.curve.l2 == 0);
}

void an_inflated_curve_is_measured_again() {
  const Error sound = [](double l1, CurveKey) { return 0.5 + bowl(l1, 0.05); };
  const Error error = [&](double l1, CurveKey key) {
    return sound(l1, key) * (key.guard == Guard::plain && l1 < 0.5 ? 2 : 1);
  };
  const Run run(space_with({0}), error, sound);
  CHECK(run.rounds == 2 && run.choice.curve.guard == Guard::guarded);
  CHECK(std::abs(std::log(run.choice.l1 / 0.05)) < 0.1);
}

}  // namespace

int main() {
  return loofit::testing::run(
      it_stops_soon_after_the_minimum, it_walks_on_if_the_far_end_promises_more,
      it_follows_the_ridge_and_spares_only_save_rounds, an_inflated_curve_is_measured_again);
}
