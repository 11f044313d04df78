"""Bad input, limits and corrupt state."""

from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from bench.workloads import smooth
from loofit import KernelEnsembleRegressor, KernelRegressor

Ensemble = KernelEnsembleRegressor
both = pytest.mark.parametrize("kind", [Ensemble, KernelRegressor])
QUERIES = ("predict", "predict_gradient", "predict_interval", "effective_neighbors")
X, y = smooth(80, 3)


@pytest.mark.parametrize(
    ("kind", "name", "values"),
    [
        (Ensemble, "shrink", [0, 1, np.nan, [], None, [0.5, 2], "fast"]),
        (Ensemble, "kernel", ["cosine", 0]),
        (Ensemble, "start", ["wide"]),
        (Ensemble, "base", ["tree"]),
        (Ensemble, "cv", [1, 10**30, "five", [], [([0, 1], [500])]]),
        (Ensemble, "patience", [-1, "long", 1.5]),
        (Ensemble, "damping", [-1, np.inf, None]),
        (Ensemble, "max_stages", [0, 10**6, 2.0]),
        (Ensemble, "random_state", [-1, "seed"]),
        (Ensemble, "categorical_features", [[3], ["a"], [True], [0.5]]),
        (KernelRegressor, "bandwidth", [0, -1, np.nan, [1, 2], "scott"]),
        (KernelRegressor, "degree", [2, 0.5]),
        (KernelRegressor, "exact", ["yes"]),
        (KernelRegressor, "n_threads", [0]),
    ],
)
def test_a_bad_option_is_named(kind, name, values):
    for value in values:
        with pytest.raises((ValueError, TypeError), match=name):
            kind(**{name: value}).fit(X, y)


@both
@pytest.mark.parametrize(
    ("words", "changes"),
    [
        ("X contains inf", {"X": np.where(X.max() == X, np.inf, X)}),
        ("y contains inf", {"y": np.where(y == y.max(), np.inf, y)}),
        ("y has 79 rows", {"y": y[1:]}),
        ("y has a range", {"y": y * 1e200}),
        ("sample_weight", {"sample_weight": -np.ones(80)}),
        ("groups has one group", {"groups": np.ones(80)}),
        ("1 sample", {"X": X[:1], "y": y[:1]}),
    ],
)
def test_bad_data_is_named_and_leaves_the_model_as_it_was(kind, words, changes):
    model = kind()
    with pytest.raises(ValueError, match=words):
        model.fit(**{"X": X, "y": y, **changes})
    with pytest.raises(NotFittedError):
        model.predict(X)
    before = model.fit(X[:, :2], y).predict(X[:, :2])
    with pytest.raises(ValueError, match=words):
        model.fit(**{"X": X, "y": y, **changes})
    assert_array_equal(model.predict(X[:, :2]), before)


def test_bad_validation_rows_are_named():
    for words, given in [
        ("given together", {"X_val": X}),
        ("y_val has 79", {"X_val": X, "y_val": y[1:]}),
        ("X_val contains inf", {"X_val": X + np.inf, "y_val": y}),
        ("X_val has 2", {"X_val": X[:, :2], "y_val": y}),
    ]:
        with pytest.raises(ValueError, match=words):
            Ensemble().fit(X, y, **given)


@both
def test_any_layout_gives_the_result_of_clean_data(kind):
    pd = pytest.importorskip("pandas")
    whole = np.round(100 * X)
    expected = kind().fit(whole, y).predict(whole)
    frozen = whole.copy()
    frozen.flags.writeable = False
    for table in (
        frozen,
        whole.tolist(),
        whole.astype(np.int8),
        whole.astype(">f4"),
        np.asfortranarray(whole),
        np.repeat(whole[::-1], 2, axis=1)[::-1, ::2],
        pd.DataFrame(whole, columns=list("abc")).astype("Int64"),
    ):
        assert_array_equal(kind().fit(table, y).predict(table), expected)
    with pytest.raises(ValueError, match="'b'"):
        kind().fit(pd.DataFrame({"a": y, "b": np.inf}), y)


@both
def test_a_dask_array_is_predicted_lazily(kind):
    da = pytest.importorskip("dask.array")
    model, lazy = kind().fit(X, y), da.from_array(X, chunks=(30, 3))
    assert_array_equal(model.predict(lazy).compute(scheduler="sync"), model.predict(X))
    with pytest.raises(TypeError, match="in memory"):
        model.fit(lazy, y)


@pytest.mark.parametrize("seed", range(8))
def test_extreme_values_give_finite_results_or_a_value_error(seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def values(*shape):
        powers = rng.choice([-300, -150, -20, 0, 0, 0, 20, 140, 300], pick((), shape[-1:], shape))
        return rng.normal(size=shape).round(pick(0, 9)) * 10.0**powers

    fitted = 0
    for _ in range(60):
        rows, columns = pick(2, 3, 7, 60), pick(1, 2, 5)
        table = values(rows, columns)
        model = pick(
            Ensemble(start=pick("infinite", "range"), damping=pick(0, 1e-300, 1, 1e300)),
            Ensemble(base="linear", shrink=pick(1e-300, 0.5, 0.999), exact=pick(False, True)),
            KernelRegressor(degree=pick(0, 1), bandwidth=pick(None, None, 1e-300, 1, 1e300)),
        ).set_params(
            kernel=pick("gaussian", "gaussian", "epanechnikov", "tricube", "uniform"),
            categorical_features=pick(None, None, [0]),
        )
        with suppress(ValueError):
            model.fit(table, values(rows), pick(None, np.abs(values(rows))))
            assert np.isfinite(getattr(model, "validation_loss_", 0)).all()
            assert np.isfinite(getattr(model, "feature_importances_", 0)).all()
            assert np.isfinite(getattr(model, "loo_error_", 0))
            for queries in (table, values(5, columns)):
                fitted += queries is table
                assert all(np.isfinite(getattr(model, name)(queries)).all() for name in QUERIES)
    assert fitted > 20


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (Ensemble(), (20_000_001, 1)),
        (Ensemble(), (2, 100_001)),
        (Ensemble(exact=True), (100_001, 1)),
        (Ensemble(start="range"), (5, 501)),
        (KernelRegressor(), (5, 501)),
        (KernelRegressor(degree=1), (5, 51)),
    ],
)
def test_sizes_past_the_limits_are_refused(model, shape):
    with pytest.raises(ValueError, match="limit"):
        model.fit(np.broadcast_to(0.0, shape), np.zeros(shape[0]))
