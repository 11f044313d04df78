"""The reported error and the intervals, against fresh rows."""

import numpy as np
import pytest
from sklearn.linear_model import LassoLarsCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench import cases, paper, workloads
from loofit import ElasticNetLOO, LassoLOO


def fresh_error(model, case):
    return case.rmse(model.predict(case.X_test)) ** 2


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_wide_data_over_100_draws():
    draws = [cases.linear(50, 200, 5, seed) for seed in range(100)]
    peer = make_pipeline(StandardScaler(), LassoLarsCV(cv=10))
    ten_fold = np.mean([fresh_error(peer.fit(case.X, case.y), case) for case in draws])
    for make in (LassoLOO, ElasticNetLOO):
        models = [make().fit(case.X, case.y) for case in draws]
        true = np.mean(list(map(fresh_error, models, draws)))
        assert 0.88 <= np.mean([model.loo_error_ for model in models]) / true <= 1.1
        assert true <= 1.02 * ten_fold


@pytest.mark.parametrize("make", [LassoLOO, ElasticNetLOO])
def test_a_bootstrap_resample_does_not_overfit(make):
    resampled = distinct = 0
    for seed in range(40):
        case = cases.linear(100, 60, 6, seed)
        rows = np.random.default_rng(seed).integers(0, 100, 100)
        resampled += fresh_error(make().fit(case.X[rows], case.y[rows]), case)
        rows = np.unique(rows)
        distinct += fresh_error(make().fit(case.X[rows], case.y[rows]), case)
    assert resampled <= 1.15 * distinct


def test_groups_give_the_error_on_new_subjects():
    errors = []
    for seed in range(40):
        case, rng = cases.linear(60, 40, 5, seed), np.random.default_rng(seed)
        subject = np.repeat(np.arange(60), 5)
        X, y = rng.normal(case.X[subject], 0.01), rng.normal(case.y[subject], 0.01)
        model = ElasticNetLOO().fit(X, y, groups=subject)
        errors.append([fresh_error(model, case), model.loo_error_, LassoLOO().fit(X, y).loo_error_])
    true, grouped, ungrouped = np.mean(errors, axis=0)
    assert grouped == pytest.approx(true, rel=0.15)
    assert ungrouped < 0.5 * true


@pytest.mark.parametrize("shape", [(500, 20, 5), (50, 200, 5), (100, 1_000, 10)])
@pytest.mark.parametrize("cv", [None, 5])
def test_intervals_cover(shape, cv):
    covered = []
    for seed in range(30):
        case = cases.linear(*shape, seed)
        lower, upper = ElasticNetLOO(cv=cv).fit(case.X, case.y).predict_interval(case.X_test)
        covered.append((lower <= case.y_test) & (case.y_test <= upper))
    assert 0.87 <= np.mean(covered) <= 0.93


def test_intervals_cover_with_few_groups():
    case = cases.linear(1_000, 5, 2, seed=0)
    model = LassoLOO().fit(case.X, case.y, groups=np.arange(1_000) % 5)
    lower, upper = model.predict_interval(case.X_test)
    assert 0.87 <= np.mean((lower <= case.y_test) & (case.y_test <= upper)) <= 0.93


@pytest.mark.parametrize("experiment", range(4))
def test_the_papers_experiments(experiment):
    found = paper.errors(experiment, draws=40)
    for variant in ("naive", "corrected"):
        assert found[variant, "LOO"] <= 1.05 * paper.PUBLISHED[variant, "LOO"][experiment]


@pytest.mark.parametrize("make", [LassoLOO, ElasticNetLOO])
def test_chance_dips_far_down_the_path_are_not_chosen(make):
    draws = [cases.linear(200, 2_000, 1, seed, snr=1e-9) for seed in range(12)]
    errors = [fresh_error(make().fit(c.X, c.y), c) / c.y_test.var() for c in draws]
    assert np.mean(errors) < 1.04


def test_many_weak_effects_get_a_strong_ridge():
    X, y = workloads.linear(100, 2_000, 2_000, rho=0.9)
    assert ElasticNetLOO().fit(X, y).l2_ >= 10


def test_the_noise_may_follow_the_prediction_with_and_without_weights():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(6_000, 8)), rng.uniform(1, 3, 6_000)
    y = X.sum(axis=1) + np.exp(X.sum(axis=1) / 4) * rng.normal(size=6_000) / np.sqrt(weights)
    model = LassoLOO().fit(X[:4_000], y[:4_000], weights[:4_000])
    lower, upper = model.predict_interval(X[4_000:], sample_weight=weights[4_000:])
    assert 0.87 <= np.mean((lower <= y[4_000:]) & (y[4_000:] <= upper)) <= 0.93


def test_intervals_cover_under_very_uneven_weights():
    shares = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2100, 30))
        y = X @ rng.normal(size=30) + rng.normal(size=2100)
        model = LassoLOO().fit(X[:100], y[:100], sample_weight=rng.lognormal(0, 2.5, 100))
        lower, upper = model.predict_interval(X[100:])
        shares.append(np.mean((lower <= y[100:]) & (y[100:] <= upper)))
    assert min(shares) > 0.8
