"""Models in fixtures/format-N were saved by a release that wrote format N, and never change."""

import io
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest

from bench import workloads
from loofit import ElasticNetLOO
from loofit._base import FORMAT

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
        ("_held_out_", [(np.ones(3), np.ones(2), 3.0)]),
        ("_held_out_", [(np.ones(0), np.ones(0), 3.0)]),
    ],
)
def test_corrupt_linear_state_is_refused(name, value):
    model = ElasticNetLOO().fit(X, Y)
    setattr(model, name, value)
    with pytest.raises(ValueError, match=r"features|coef|dimensional|malformed"):
        model.predict_interval(X)


def test_a_linear_model_keeps_no_copy_of_x():
    X, y = workloads.linear(5_000, 100, 5)
    assert len(pickle.dumps(ElasticNetLOO().fit(X, y))) < X.nbytes / 10
