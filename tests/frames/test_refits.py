"""`assess` and `stability` against refits by hand, and on data without signal."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, RepeatedKFold, TimeSeriesSplit, cross_val_predict
from test_encoding import FRAME, RESPONSES, N, Y

from bench import workloads
from loofit import CoxLOO, KernelRegressor, LassoLOO, LogisticLOO, PoissonLOO, assess, stability


def test_it_equals_refits_by_hand(estimator):
    model, folds = estimator(), KFold(3, shuffle=True, random_state=0)
    found = assess(model, FRAME, Y, cv=folds)
    expected = cross_val_predict(model, FRAME, Y, cv=folds)
    np.testing.assert_allclose(found.predictions, expected)
    squares = (Y - expected) ** 2
    assert found.error == pytest.approx(squares.mean())
    assert found.standard_error == pytest.approx(squares.std(ddof=1) / N**0.5)
    assert not hasattr(model, "n_features_in_")
    assert "null model" in repr(found)


@pytest.mark.parametrize("make", RESPONSES)
def test_on_tall_data_it_agrees_with_leave_one_out(make):
    weights = 1 + np.arange(N) % 3
    model = make().fit(FRAME, RESPONSES[make], weights)
    found = assess(model, FRAME, RESPONSES[make], sample_weight=weights)
    assert found.error == pytest.approx(model.loo_error_, rel=0.06)
    assert found.null_error == pytest.approx(model.null_error_, rel=0.03)
    assert found.predictions.shape == model.loo_predictions_.shape


def test_offsets_and_strata_reach_the_refits():
    offset = np.arange(N) % 4
    counts = RESPONSES[PoissonLOO] * np.exp(offset).round()
    for make, y, more in (
        (PoissonLOO, counts, {"offset": offset}),
        (CoxLOO, RESPONSES[CoxLOO], {"strata": offset}),
    ):
        model, found = make(l2=0).fit(FRAME, y, **more), assess(make(l2=0), FRAME, y, **more)
        assert found.error == pytest.approx(model.loo_error_, rel=0.1)
        assert found.null_error == pytest.approx(model.null_error_, rel=0.05)


def test_shuffled_labels_show_no_signal():
    rng = np.random.default_rng(0)
    found = [
        assess(LogisticLOO(l2=0), rng.normal(size=(50, 300)), rng.permutation(50) % 2)
        for _ in range(6)
    ]
    assert 0.97 < np.mean([one.error / one.null_error for one in found]) < 1.15


@pytest.mark.parametrize("grouped", [False, True])
def test_copies_and_groups_stay_together(grouped):
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(40), 4)
    X, y = rng.normal(size=(40, 3))[rows], rng.normal(size=40)[rows]
    X[rows % 5 == 0, 0] = np.nan
    y = y + grouped * rng.normal(0, 0.01, 160)
    found = assess(KernelRegressor(bandwidth=0.01), X, y, rows if grouped else None)
    assert found.error > found.null_error


def test_rows_tested_twice_or_never_and_several_targets():
    assert np.isnan(assess(LassoLOO(), FRAME, Y, cv=TimeSeriesSplit(2)).predictions[:100]).all()
    found = assess(LassoLOO(), FRAME, np.c_[Y, 2 * Y], cv=RepeatedKFold(n_splits=3, n_repeats=2))
    assert found.error[1] == pytest.approx(4 * found.error[0])
    assert np.corrcoef(found.predictions[:, 0], Y)[0, 1] > 0.8


def test_every_fold_reads_a_column_as_the_whole_table_does():
    X = FRAME.assign(rare=["x"] + [None] * (N - 1), grade=["1"] * 149 + ["a"] * 151)
    found = assess(LassoLOO(), X, Y)
    assert found.error < found.null_error


def test_a_class_of_one_row():
    y = np.where(np.arange(N) == 0, "odd", np.where(Y > 5, "high", "low"))
    found = assess(LogisticLOO(l2=0), FRAME, y, cv=3)
    assert found.error < found.null_error
    np.testing.assert_allclose(found.predictions.sum(axis=1), 1)


def test_stability_tells_signal_from_noise(capsys):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 20))).add_prefix("noise ")
    shares = stability(LassoLOO(rule="1se"), FRAME.join(noise), Y, verbose=True)
    assert shares.index.tolist() == [*FRAME, *noise]
    assert shares[["area", "zone"]].min() == 1
    assert shares[noise.columns].mean() < 0.2
    assert "50/50" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: assess("lasso", X, y), "model must be"),
        (lambda X, y: assess(LassoLOO(), X, y[1:]), "y has 29 rows"),
        (lambda X, y: assess(LassoLOO(), X, y, cv=1), "cv must be at least 2"),
        (lambda X, y: assess(LassoLOO(cv=[([0, 1], [2])]), X, y), "model.cv lists splits"),
        (lambda X, y: stability(KernelRegressor(), X, y), "linear estimator"),
    ],
)
def test_bad_calls_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(*workloads.linear(30, 3, 2))
