"""Models in fixtures/format-N were saved by a release that wrote format N, and never change."""

import io
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest

from bench import workloads
from loofit import ElasticNetLOO
from loofit._formats import FORMAT

FIXTURES = Path(__file__).parent / "fixtures"
X, Y = workloads.smooth(60, 3)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_saved_models_open_whole(estimator, version):
    saved = FIXTURES / f"format-{version}" / f"{estimator.__name__}.pickle"
    model, queries, prediction, interval = pickle.loads(saved.read_bytes())
    np.testing.assert_allclose(model.predict(queries), prediction, rtol=1e-5)
    np.testing.assert_allclose(model.predict_interval(queries), interval, rtol=1e-5)
    assert set(vars(model)) - {"feature_names_in_"} == set(vars(estimator().fit(X, Y)))
    assert "null model" in model.compact().summary()


@pytest.mark.parametrize(
    ("version", "name", "method", "arguments"),
    [
        (version, *case)
        for first, *case in [
            (2, "LogisticLOO", "predict_proba", []),
            (2, "PoissonLOO", "predict_interval", []),
            (2, "HuberLOO", "predict_interval", []),
            (2, "CoxLOO", "predict_survival", [[1, 2]]),
            (3, "KernelEnsembleClassifier", "predict_proba", []),
        ]
        for version in range(first, FORMAT + 1)
    ],
)
def test_saved_models_of_the_other_losses_open(version, name, method, arguments):
    saved = FIXTURES / f"format-{version}" / f"{name}.pickle"
    model, queries, prediction, detail = pickle.loads(saved.read_bytes())
    assert model.predict(queries).tolist() == pytest.approx(prediction.tolist())
    found = np.array(getattr(model, method)(queries, *arguments))
    if name == "PoissonLOO" and version == 4:
        # Its bounds now reach the nearest count. Those of the two unseen labels then widen.
        np.testing.assert_array_equal(found.round(), np.round(detail))
        lower, upper = np.array(detail)[:, :-2]
        detail = np.minimum(lower, lower.round()), np.maximum(upper, upper.round())
        found = found[:, :-2]
    np.testing.assert_allclose(found, detail, rtol=1e-5)
    assert "null model" in model.summary()


def damaged(state):
    """Copies of a nested state, each with one entry replaced by something that no fit gives."""
    for key, value in state.items() if isinstance(state, dict) else enumerate(state):
        damages = ["text"]
        if isinstance(value, dict | list):
            damages += damaged(value)
        elif isinstance(value, np.ndarray):
            whole = value.dtype.kind == "i"
            damages.append(np.append(value, -(10**9) if whole else np.nan))
            damages += [value + (10**9 if whole else np.inf)] * (value.size > 0)
        elif not isinstance(value, str):
            damages.append(value + (7 if isinstance(value, int) else np.nan))
        for damage in damages:
            copy = state.copy()
            copy[key] = damage
            yield copy


def test_any_damage_to_the_native_state_is_refused(estimator):
    saved = FIXTURES / f"format-{FORMAT}" / f"{estimator.__name__}.pickle"
    model, queries, _, _ = pickle.loads(saved.read_bytes())
    state = model.__getstate__()
    name = "_model_" if "_model_" in state else "_intervals_"

    def open_and_use(native_state):
        model.__setstate__({**state, name: native_state})
        model.predict_interval(queries)

    for damage in damaged(state[name]):
        with pytest.raises(ValueError, match="corrupt"):
            open_and_use(damage)


def test_a_pickle_names_no_private_module(estimator):
    assert b"loofit._" not in pickle.dumps(estimator().fit(X, Y))


def test_round_trips(estimator):
    model, file = estimator().fit(X, Y), io.BytesIO()
    joblib.dump(model, file)
    for copy in (pickle.loads(pickle.dumps(model)), joblib.load(io.BytesIO(file.getvalue()))):
        np.testing.assert_array_equal(copy.predict_interval(X), model.predict_interval(X))


@pytest.mark.parametrize(("number", "message"), [(FORMAT + 1, "newer loofit"), (None, "corrupt")])
def test_other_formats_are_refused(estimator, number, message):
    state = {**estimator().fit(X, Y).__getstate__(), "_format": number}
    with pytest.raises(ValueError, match=message):
        estimator().__setstate__(state)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("coef_", np.ones(2)),
        ("coef_", np.ones((2, 3))),
        ("coef_", np.ones((1, 1, 3))),
        ("coef_", np.full(3, np.nan)),
        ("intercept_", np.ones(4)),
        ("_intervals_", [{}]),
    ],
)
def test_corrupt_linear_state_is_refused(name, value):
    model = ElasticNetLOO().fit(X, Y)
    setattr(model, name, value)
    with pytest.raises(ValueError, match=r"features|coef|dimensional|corrupt"):
        model.predict_interval(X)


def test_a_linear_model_keeps_no_copy_of_x():
    X, y = workloads.linear(5_000, 100, 5)
    assert len(pickle.dumps(ElasticNetLOO().fit(X, y))) < X.nbytes / 10
