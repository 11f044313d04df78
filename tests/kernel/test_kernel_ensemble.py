"""The ensemble against its definition, and its options."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import PublishedEnsemble
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from bench.workloads import smooth
from loofit import KernelEnsembleRegressor

PUBLISHED = {"kernel": "epanechnikov", "start": "range", "shrink": 0.8, "patience": 0, "damping": 0}


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


def staged_sums(X, y, weights, bandwidths, queries):
    """The ensemble of a given schedule, with a Gaussian kernel and a damping of 1."""
    points = np.vstack([X, queries])
    fitted = np.full(len(points), np.average(y, weights=weights))
    for bandwidth in bandwidths:
        near = np.exp(-0.5 * (((points[:, None] - X) / bandwidth) ** 2).sum(axis=2)) * weights
        fitted = fitted + near @ (y - fitted[: len(X)]) / (near.sum(axis=1) + 1)
        yield fitted[len(X) :]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("columns", [1, 3, 6])
def test_published_recipe_matches_the_reference(columns, seed):
    X, y = smooth(300, columns, seed)
    X[:, 5:] = 7.0
    train, held = slice(220), slice(220, None)
    expected = PublishedEnsemble.fit(X[train], y[train], X[held], y[held])
    model = KernelEnsembleRegressor(**PUBLISHED)
    model.fit(X[train], y[train], X_val=X[held], y_val=y[held])
    assert_allclose(model.bandwidths_, expected.bandwidths, rtol=1e-9)
    assert_allclose(model.predict(X), expected.predict(X), atol=1e-8)
    assert_allclose(model.validation_loss_[-1], rmse(expected.predict(X[held]) - y[held]) ** 2)


def test_stages_and_validation_loss_match_brute_force():
    rng = np.random.default_rng(0)
    X, weights = rng.uniform(size=(300, 2)), rng.uniform(0.5, 2, 300)
    y = np.sin(6 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.2, 300)
    weights /= weights.mean()
    folds = list(KFold(3).split(X))
    model = KernelEnsembleRegressor(terms="joint", exact=True, cv=folds).fit(X, y, weights)
    queries = rng.uniform(-0.2, 1.2, size=(50, 2))
    expected = list(staged_sums(X, y, weights, model.bandwidths_, queries))
    assert_allclose(list(model.staged_predict(queries)), expected, atol=1e-9)
    assert_array_equal(list(model.staged_predict(queries))[-1], model.predict(queries))

    squares = 0
    for train, test in folds:
        stages = staged_sums(X[train], y[train], weights[train], model.bandwidths_, X[test])
        squares += (np.array(list(stages)) - y[test]) ** 2 @ weights[test]
    assert_allclose(model.validation_loss_, squares / 300, rtol=1e-9)
    assert model.validation_loss_.argmin() == model.n_stages_ - 1


def test_each_stage_narrows_one_bandwidth():
    bandwidths = KernelEnsembleRegressor(terms="joint", shrink=0.8).fit(*smooth(400, 4)).bandwidths_
    before, after = bandwidths[:-1], bandwidths[1:]
    assert np.isinf(bandwidths[0]).all()
    assert_array_equal((after != before).sum(axis=1), 1)
    narrowed = (after != before) & np.isfinite(before)
    assert_allclose(after[narrowed], 0.8 * before[narrowed])


@pytest.mark.parametrize("columns", [1, 3])
def test_cells_stay_close_to_the_exact_sum(columns):
    rng = np.random.default_rng(columns)
    X, queries = rng.uniform(size=(1000, columns)), rng.uniform(size=(200, columns))
    y = np.sin(8 * X[:, 0]) + X[:, 1:].sum(axis=1) ** 2 + rng.normal(0, 0.3, 1000)
    model = KernelEnsembleRegressor(terms="joint").fit(X, y)
    *_, exact = staged_sums(X, y, np.ones(1000), model.bandwidths_, queries)
    assert rmse(model.predict(queries) - exact) < 0.02 * y.std()


@pytest.mark.parametrize("rows", [49_999, 100_000])
def test_merged_rows_lose_little_and_report_their_error(rows):
    X, y = smooth(rows, 3)
    queries, truth = smooth(30_000, 3, seed=1)
    model = KernelEnsembleRegressor().fit(X, y)
    error = rmse(model.predict(queries) - truth)
    assert error < 0.305
    assert_allclose(np.sqrt(model.validation_loss_[-1]), error, rtol=0.02)
    lower, upper = model.predict_interval(queries)
    assert 0.87 < np.mean((lower <= truth) & (truth <= upper)) < 0.93


@pytest.mark.parametrize("damping", [0, 1])
@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "tricube", "uniform"])
def test_every_kernel_learns(kernel, damping):
    model = KernelEnsembleRegressor(kernel=kernel, damping=damping).fit(*smooth(600, 2))
    queries, truth = smooth(2000, 2, seed=1)
    assert rmse(model.predict(queries) - truth) < 0.36


def test_a_list_of_shrink_factors_keeps_the_best():
    X, y = smooth(300, 1)
    singles = [KernelEnsembleRegressor(shrink=b).fit(X, y) for b in (0.3, 0.9, 0.6)]
    best = min(singles, key=lambda model: model.validation_loss_[-1])
    model = KernelEnsembleRegressor(shrink=[0.3, 0.9, 0.6]).fit(X, y)
    assert model.shrink_ == best.shrink
    assert_array_equal(model.predict(X), best.predict(X))


def test_max_stages_is_a_limit():
    assert KernelEnsembleRegressor(max_stages=4).fit(*smooth(300, 3)).n_stages_ == 4


def test_a_linear_base_carries_a_trend_past_the_data():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(400, 2))
    y = 5 * X[:, 0] + np.cos(4 * np.pi * X[:, 1]) + rng.normal(0, 0.1, 400)
    model = KernelEnsembleRegressor(base="linear").fit(X, y)
    assert_allclose(model.predict([[10, 0.5], [0.5, 0.25]]), [51, 1.5], rtol=0.1)
    assert model.feature_importances_[0] > model.feature_importances_[1] > 0.1


def test_a_linear_base_does_not_see_its_validation_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 40))
    y = X.sum(axis=1) + rng.normal(size=60)
    assert KernelEnsembleRegressor(base="linear").fit(X, y).validation_loss_[-1] > 2


def test_weights_are_relative_and_zero_removes_a_row():
    X, y = smooth(300, 2)
    kept = np.arange(300) % 3 > 0
    weighted = KernelEnsembleRegressor().fit(X, np.where(kept, y, 1e6), 1e-20 * kept)
    assert_allclose(weighted.predict(X), KernelEnsembleRegressor().fit(X[kept], y[kept]).predict(X))


@pytest.mark.parametrize("cv", [5, GroupKFold(4)])
def test_rows_of_a_group_do_not_validate_each_other(cv):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 5)
    X = rng.uniform(size=(60, 2))[groups] + rng.normal(0, 1e-3, (300, 2))
    y = rng.normal(size=60)[groups] + rng.normal(0, 0.05, 300)
    assert KernelEnsembleRegressor().fit(X, y).validation_loss_[-1] < 0.2 * y.var()
    grouped = KernelEnsembleRegressor(cv=cv).fit(X, y, groups=groups)
    assert grouped.validation_loss_[-1] > 0.8 * y.var()


def test_a_time_series_split_validates_on_the_future():
    rng = np.random.default_rng(0)
    X, y = np.arange(400.0)[:, None], rng.normal(size=400).cumsum()
    shuffled = KernelEnsembleRegressor().fit(X, y)
    ordered = KernelEnsembleRegressor(cv=TimeSeriesSplit(4)).fit(X, y)
    assert ordered.validation_loss_[-1] > 5 * shuffled.validation_loss_[-1]


def test_random_state_draws_the_folds():
    X, y = smooth(200, 1)
    first, again, other = (
        KernelEnsembleRegressor(random_state=seed).fit(X, y).validation_loss_[-1]
        for seed in (1, 1, np.random.RandomState(2))
    )
    assert first == again != other
