"""Rows, columns and labels meet their own partners, or the call says why they cannot."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneGroupOut

from bench import workloads
from loofit import KernelEnsembleRegressor, KernelRegressor, LassoLOO, enet_path

X, Y = workloads.smooth(120, 3)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
MASK = np.arange(120) == 5


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("groups", [np.nan, *"ab" * 59, "c"]),
        ("groups", np.ma.array(np.arange(120) // 2, mask=MASK)),
        ("groups", pd.Series(np.arange(120) // 2, dtype="Int64").mask(MASK)),
        (
            "groups",
            np.where(MASK, np.datetime64("NaT"), np.datetime64("2024-01-01") + np.arange(120)),
        ),
        ("sample_weight", np.ma.array(np.ones(120), mask=MASK)),
        ("sample_weight", np.where(MASK, np.nan, 1)),
    ],
)
def test_a_missing_group_or_weight_is_refused(estimator, name, values):
    with pytest.raises(ValueError, match=name):
        estimator().fit(X, Y, **{name: values})


def test_masked_values_beside_a_dask_array_are_refused():
    with pytest.raises(ValueError, match="sample_weight contains masked"):
        LassoLOO().fit(da.from_array(X, 50), Y, np.ma.array(np.ones(120), mask=MASK))
    with pytest.raises(ValueError, match="y contains masked"):
        LassoLOO().fit(da.from_array(X, 50), np.ma.array(Y, mask=MASK))


@pytest.mark.parametrize("kind", [LassoLOO, KernelEnsembleRegressor])
def test_a_splitter_gets_the_labels_themselves(kind):
    seen = []

    class Recording(LeaveOneGroupOut):
        def split(self, X, y, groups):
            seen.extend(groups)
            return super().split(X, y, groups)

    years = 2020 + np.arange(120) % 3
    kind(cv=Recording()).fit(X, Y, groups=years)
    assert seen == years.tolist()


@pytest.mark.parametrize("kind", [LassoLOO, KernelEnsembleRegressor])
@pytest.mark.parametrize("frame", [FRAME, pd.DataFrame(X), FRAME.assign(d=["u", "v"] * 60)])
def test_a_row_held_as_a_series_is_refused_with_the_remedy(kind, frame):
    model = kind().fit(frame, Y)
    with pytest.raises(ValueError, match=r"one row held as a Series.*iloc\[\[0\]\]"):
        model.predict(frame.iloc[7])
    assert model.predict(frame.iloc[[7]]) == pytest.approx(model.predict(frame)[7])


def test_options_go_by_name():
    factors = pd.Series({"c": 3.0, "a": 1.0, "b": 2.0})
    named, listed = (enet_path(FRAME, Y, penalty_factor=f) for f in (factors, [1, 2, 3]))
    np.testing.assert_array_equal(named.coef, listed.coef)
    assert KernelRegressor(bandwidth=factors).fit(FRAME, Y).bandwidth_.tolist() == [1, 2, 3]
    mask = pd.Series({"c": True, "b": False, "a": False})
    assert list(
        KernelRegressor(categorical_features=mask).fit(FRAME.round(1), Y)._encoding_.levels
    ) == [2]
    unnamed = LassoLOO(penalty_factor=pd.Series([np.inf, 1, 1])).fit(FRAME, Y)
    assert unnamed.coef_[0] == 0


def test_names_that_cannot_be_matched_are_refused():
    with pytest.raises(ValueError, match="penalty_factor names 'd'"):
        LassoLOO(penalty_factor={"d": 0}).fit(FRAME, Y)
    with pytest.raises(ValueError, match="Pass X as a frame"):
        LassoLOO(penalty_factor={"a": 0}).fit(X, Y)
    with pytest.raises(ValueError, match="bandwidth has no value for column 'b'"):
        KernelRegressor(bandwidth={"a": 1}).fit(FRAME, Y)


def test_labels_that_a_narrow_float_cannot_tell_apart_are_refused():
    ids = pd.DataFrame({"id": 2**24 + np.arange(120) % 4})
    model = KernelRegressor(categorical_features=[0]).fit(ids, Y)
    with pytest.raises(ValueError, match="too coarse"):
        model.predict(ids.astype("float32"))


def test_equal_indexes_prove_an_order():
    rows = FRAME.assign(y=Y).sample(frac=1, random_state=0)
    features, y = dd.from_pandas(rows[["a", "b", "c"]], 3), dd.from_pandas(rows.y, 4)
    for given in (y, rows.y.sort_index()):
        np.testing.assert_allclose(
            LassoLOO().fit(features, given).coef_, LassoLOO().fit(X, Y).coef_
        )


def test_a_shuffled_y_beside_rows_in_memory_is_refused():
    lazy = dd.from_pandas(FRAME.assign(y=Y), 3).shuffle("a")
    with pytest.raises(ValueError, match=r"y cannot be paired.*one Dask frame"):
        LassoLOO().fit(lazy[["a", "b", "c"]].compute(), lazy.y)


def test_intervals_are_lazy_and_take_weights(estimator):
    weights = 1 + np.arange(120.0)
    model = estimator().fit(X, Y, weights)
    lazy = model.predict_interval(da.from_array(X, 50), sample_weight=da.from_array(weights, 70))
    np.testing.assert_allclose(da.compute(*lazy), model.predict_interval(X, sample_weight=weights))
    with pytest.raises(ValueError, match="sample_weight cannot set the widths"):
        estimator().fit(X, Y).predict_interval(X, sample_weight=weights)
