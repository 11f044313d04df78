"""Fits and predictions on Dask collections, against the same rows in memory."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from glm_cases import MODELS, breach, predictors, rows_of

from bench import workloads
from bench.deviance import deviance
from loofit import LassoLOO, LogisticLOO, PoissonLOO


def counted(X, passes):
    lazy = da.from_array(X, (len(X) * 2 // 5, -1))
    return lazy.map_blocks(lambda x: passes.append(len(x)) or x, meta=X[:0])


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("snr", [0.1, 3, 30])
def test_a_fit_takes_few_passes_and_is_as_good(family, snr):
    workload = (workloads.gaussian, 20_000, 30, 10, snr)
    X, y, X_test, y_test = workloads.draw(workload, 1, 50_000, family)
    X, y, passes = X[np.argsort(y, kind="stable")], np.sort(y), []
    lazy, whole = MODELS[family]().fit(counted(X, passes), y), MODELS[family]().fit(X, y)
    assert passes.count(4000) <= 15
    errors = [deviance(family, y_test, predictors(model, X_test)) for model in (lazy, whole)]
    assert errors[0] == pytest.approx(errors[1], rel=1e-3)
    assert lazy.loo_error_ == pytest.approx(whole.loo_error_, rel=5e-3)
    assert lazy.null_error_ == pytest.approx(whole.null_error_)
    np.testing.assert_allclose(lazy.loo_predictions_, whole.loo_predictions_, rtol=0.2, atol=0.05)
    assert lazy.leverage_.sum().compute() == pytest.approx(
        np.count_nonzero(lazy.coef_) + 1, abs=1.5
    )
    assert "one-step" in pickle.loads(pickle.dumps(lazy)).summary()


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize(
    "options",
    [
        {"l1": 0.01, "l2": 0.1, "bounds": (-0.05, 0.2), "penalty_factor": np.arange(12) % 3},
        {"positive": True, "rule": "1se"},
        {"standardize": False, "l2": 0},
        {"fit_intercept": False, "l2": 0},
        {"max_features": 2},
    ],
)
def test_options_hold(family, options):
    X, y = rows_of(family, 3000)
    X, rng = X * np.sign(np.corrcoef(y, X.T)[0, 1:]), np.random.default_rng(0)
    weights = rng.choice([0, 1, 2.5], 3000)
    extra = {"offset": rng.normal(0, 0.5, 3000)} if family == "poisson" else {}
    model = MODELS[family](**options).fit(da.from_array(X, (700, -1)), y, weights, **extra)
    assert breach(family, model, X, y, weights, **extra) < 1e-4
    assert 0 < np.count_nonzero(model.coef_) <= options.get("max_features", 12)


def test_a_rare_level_with_a_huge_rate_and_far_offsets():
    rng = np.random.default_rng(0)
    X, offset = np.c_[rng.normal(size=(6000, 3)), np.arange(6000) < 12], rng.normal(-300, 2, 6000)
    y = rng.poisson(np.exp(offset + 298 + X @ [0.5, 0, 0, 7]))
    lazy = PoissonLOO().fit(da.from_array(X, (1000, -1)), y, offset=offset)
    whole = PoissonLOO().fit(X, y, offset=offset)
    np.testing.assert_allclose(lazy.coef_, whole.coef_, atol=0.05)
    assert lazy.null_error_ == pytest.approx(whole.null_error_)
    lower, upper = lazy.predict_interval(X, offset=offset)
    assert np.mean((lower <= y) & (y <= upper)) > 0.88
    np.testing.assert_allclose((lower, upper), whole.predict_interval(X, offset=offset), 0.1, 0.6)
    score = lazy.score(da.from_array(X, (1000, -1)), y, offset=offset)
    assert score == pytest.approx(lazy.score(X, y, offset=offset))


def test_separable_classes_give_a_finite_model():
    X = np.random.default_rng(0).normal(size=(4000, 4))
    model = LogisticLOO().fit(da.from_array(X, (1000, -1)), X[:, 0] > 0)
    assert model.score(X, X[:, 0] > 0) > 0.99


@pytest.mark.parametrize("shuffled", [False, True])
def test_text_labels_in_a_frame(shuffled):
    X, y = rows_of("binomial", 2000, 4)
    table = pd.DataFrame(X, columns=list("abcd")).assign(y=np.where(y > 0, "yes", "no"))
    frame = dd.from_pandas(table, npartitions=3)
    frame = frame.shuffle("a") if shuffled else frame
    make = LogisticLOO(l1=0.01, l2=0, class_weight="balanced").fit
    expected = make(table[list("abcd")], table["y"]).predict(table[list("abcd")])
    model = make(frame[list("abcd")], frame["y"])
    found = model.predict(frame[list("abcd")]).compute()
    assert list(found.sort_index() if shuffled else found) == list(expected)
    assert model.score(frame[list("abcd")], frame["y"]) == np.mean(expected == table["y"])


@pytest.mark.parametrize("family", ["multinomial", "poisson", "cox", "huber"])
def test_all_predict_lazily(family):
    X, y = rows_of(family)
    strata = np.array(["u", "v", "w"])[np.arange(150) % 3]
    extra = {"poisson": {"offset": X[:, 0]}, "cox": {"strata": strata}}.get(family, {})
    model = MODELS[family]().fit(X, y, **extra)
    calls = {
        "multinomial": [
            model.predict,
            *(getattr(model, n, None) for n in ("predict_proba", "decision_function")),
        ],
        "poisson": [
            lambda x: model.predict(x, **extra),
            lambda x: model.predict_interval(x, **extra)[1],
        ],
        "cox": [model.predict, lambda x: model.predict_survival(x, [1, 4], **extra)],
        "huber": [model.predict, lambda x: model.predict_interval(x)[0]],
    }
    for call in calls[family]:
        lazy = call(da.from_array(X, (40, -1)))
        assert isinstance(lazy, da.Array)
        np.testing.assert_allclose(lazy.compute(), call(X))


@pytest.mark.parametrize("family", ["multinomial", "cox", "huber", "gaussian"])
def test_the_others_refuse_to_fit(family):
    X, y = rows_of(family)
    model = LassoLOO(bounds=(-1, 1)) if family == "gaussian" else MODELS[family]()
    with pytest.raises(ValueError, match="blockwise"):
        model.fit(da.from_array(X, (40, -1)), y)
