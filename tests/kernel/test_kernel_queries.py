"""Gradients, intervals, categorical features and reproducibility, for both estimators."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from bench.workloads import smooth
from loofit import KernelEnsembleRegressor, KernelRegressor

both = pytest.mark.parametrize("kind", [KernelEnsembleRegressor, KernelRegressor])
variants = pytest.mark.parametrize(
    "template",
    [
        KernelEnsembleRegressor(),
        KernelEnsembleRegressor(terms="additive"),
        KernelEnsembleRegressor(terms="joint"),
        KernelEnsembleRegressor(base="linear"),
        KernelEnsembleRegressor(kernel="tricube", start="range"),
        KernelEnsembleRegressor(damping=0),
        KernelRegressor(),
        KernelRegressor(degree=1),
        KernelRegressor(kernel="epanechnikov", degree=1, bandwidth=[9, 1, 500]),
    ],
    ids=repr,
)


def uneven_table(rows, seed=0):
    X, y = smooth(rows, 3, seed)
    return np.column_stack([np.exp(3 * X[:, 0]), X[:, 1], 1000 * X[:, 2]]), y


@variants
def test_gradients_match_finite_differences(template):
    X, y = uneven_table(400)
    model, queries = clone(template).fit(X, y), uneven_table(50, seed=1)[0]
    for j, step in enumerate(np.diag(1e-6 * X.std(axis=0))):
        change = model.predict(queries + step) - model.predict(queries - step)
        assert_allclose(model.predict_gradient(queries)[:, j] * 2 * step[j], change, atol=1e-10)


def test_the_gradient_holds_where_a_plane_is_restrained():
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(150, 2)), rng.normal(0, 2, (400, 2))
    model = KernelRegressor(degree=1, bandwidth=0.4).fit(
        X, np.sin(3 * X[:, 0]) + rng.normal(0, 0.2, 150)
    )
    assert 1.5 < np.abs(model.predict(queries)).max() < 5
    for j, step in enumerate(1e-5 * np.eye(2)):
        change = (model.predict(queries + step) - model.predict(queries - step)) / 2e-5
        assert np.mean(np.abs(model.predict_gradient(queries)[:, j] - change) < 1e-3) > 0.98


@variants
def test_a_result_depends_on_neither_its_batch_nor_the_threads(template):
    X, y = uneven_table(700)
    one, two = (clone(template).set_params(n_threads=n).fit(X, y) for n in (1, 2))
    queries = uneven_table(500, seed=1)[0]
    queries[::7] *= 3
    for method in ("predict", "predict_gradient", "effective_neighbors"):
        whole = getattr(two, method)(queries)
        assert_array_equal(getattr(one, method)(queries[::-1])[::-1], whole)
        assert_array_equal([getattr(one, method)([query])[0] for query in queries[:15]], whole[:15])


@both
def test_merged_rows_do_not_depend_on_the_threads(kind):
    X, y = smooth(25_000, 2)
    one, two = (kind(n_threads=n).fit(X, y).predict_interval(X[:500]) for n in (1, 2))
    assert_array_equal(one, two)


@both
@pytest.mark.parametrize("growth", [1, 5])
def test_intervals_cover_fresh_data(kind, growth):
    coverages = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.uniform(size=(2500, 2))
        y = np.sin(6 * X[:, 0]) + rng.normal(0, 0.1 * (1 + (growth - 1) * X[:, 1]))
        lower, upper = kind().fit(X[:500], y[:500]).predict_interval(X[500:])
        inside, calm = (lower <= y[500:]) & (y[500:] <= upper), X[500:, 1] < 0.5
        coverages.append([inside.mean(), inside[calm].mean(), inside[~calm].mean()])
    overall, *halves = np.mean(coverages, axis=0)
    assert 0.87 < overall < 0.93
    assert min(halves) > 0.85


@both
def test_intervals_widen_where_data_is_thin_and_with_the_level(kind):
    X, y = smooth(500, 1)
    model = kind().fit(X, y)
    dense, empty = np.diff(model.predict_interval([[0.4], [2]]), axis=0)[0]
    assert empty > 1.5 * dense
    assert model.effective_neighbors([[0.4]]) > 10 > 0.1 > model.effective_neighbors([[2]])
    widths = [np.ptp(model.predict_interval([[0.4]], level)) for level in (0.5, 0.9, 0.9999)]
    assert widths[0] < widths[1] < widths[2]


def labelled_table():
    rng = np.random.default_rng(0)
    x, codes = rng.uniform(size=400), rng.integers(4, size=400)
    y = np.sin(5 * x) + np.array([1, -1, 1, -1])[codes] + rng.normal(0, 0.1, 400)
    return x, codes, np.array(list("abcd"))[codes], y


@both
def test_every_way_to_declare_categories_gives_one_model(kind):
    pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")
    x, codes, labels, y = labelled_table()
    numbers, frame = np.column_stack([x, codes]), pd.DataFrame({"x": x, "kind": labels})
    model = kind(categorical_features=[1]).fit(numbers, y)
    assert model.score(numbers, y) > 0.98
    assert_array_equal(model.predict_gradient(numbers)[:, 1], 0)
    for X, declared in [
        (numbers, [False, True]),
        (frame, ["kind"]),
        (frame.to_numpy().tolist(), [-1]),
        (frame.astype({"kind": "category"}), None),
        (pl.DataFrame({"x": x, "kind": pl.Series(labels, dtype=pl.Categorical)}), None),
    ]:
        same = kind(categorical_features=declared).fit(X, y)
        assert_array_equal(same.predict(X), model.predict(numbers))


@both
def test_an_unseen_label_predicts_from_the_other_features(kind):
    pd = pytest.importorskip("pandas")
    x, _, labels, y = labelled_table()
    model = kind().fit(pd.DataFrame({"x": x, "kind": pd.Categorical(labels)}), y)
    grid = np.linspace(0.1, 0.9, 30)
    predictions = model.predict(pd.DataFrame({"x": grid, "kind": "z"}))
    assert np.abs(predictions - np.sin(5 * grid)).mean() < 0.2
    assert_array_equal(model.predict(pd.DataFrame({"x": grid, "kind": None})), predictions)
