"""What a fitted model hands over: its table, its summary, and a compact copy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from test_encoding import FRAME, RESPONSES, N, Y, by_hand

from bench import workloads
from loofit import LassoLOO, LogisticLOO, plot


def from_table(table, frame):
    """The linear predictor, as the manual says to find it."""
    total = np.zeros(len(frame))
    for row in table.itertuples():
        if row.column == "(intercept)":
            total += row.coefficient
            continue
        cells, levels = frame[row.column], table.level[table.column == row.column].tolist()
        if row.level is None:
            feature = cells.astype(float).fillna(row.fill)
        elif None in levels:
            feature = cells.isna()
        else:
            cells = cells.astype(object).fillna("(missing)")
            feature = np.where(cells.isin(levels), cells == row.level, row.fill)
        total += row.coefficient * np.asarray(feature, float)
    return total


@pytest.mark.parametrize("make", RESPONSES)
def test_the_table_alone_reproduces_predictions(make):
    model = make().fit(FRAME, RESPONSES[make])
    new = FRAME.copy()
    new.loc[::5, "zone"], new["age"] = "unseen", new.age.where(new.age > 9)
    table = model.coef_table()
    found = (model.decision_function if make is LogisticLOO else model.predict)(new)
    expected = from_table(table, new)
    np.testing.assert_allclose(found, np.exp(expected) if "Poisson" in make.__name__ else expected)
    assert table.standardized_effect.abs().is_monotonic_decreasing
    effects = np.ravel(model.coef_) * by_hand(FRAME).std(axis=0)
    np.testing.assert_allclose(table.standardized_effect[model.coef_names_], effects)


@pytest.mark.parametrize("make", RESPONSES)
def test_a_compact_copy_predicts_the_same(make):
    model = make().fit(FRAME.set_axis(FRAME.index + 7), RESPONSES[make])
    small = pickle.loads(pickle.dumps(model.compact()))
    for method in ("predict", "predict_interval", "predict_proba"):
        if hasattr(model, method):
            np.testing.assert_array_equal(
                getattr(small, method)(FRAME), getattr(model, method)(FRAME)
            )
    assert not hasattr(small, "loo_residuals_")
    assert len(model.loo_predictions_) == N
    assert model.summary().startswith(small.summary())
    pd.testing.assert_frame_equal(small.coef_table(), model.coef_table())


def test_a_compact_model_does_not_grow_with_the_rows():
    X, y = workloads.linear(200_000, 10, 10)
    assert len(pickle.dumps(LassoLOO().fit(X, y, 1 + X[:, 0] ** 2).compact())) < 50_000


def test_held_out_predictions():
    model = LassoLOO().fit(FRAME, np.c_[Y, -Y])
    np.testing.assert_allclose(model.loo_predictions_ + model.loo_residuals_, np.c_[Y, -Y])
    np.testing.assert_allclose(model.null_error_, Y.var())


def test_the_summary_uses_the_names_of_the_frame():
    y = pd.Series(Y, name="price").where(np.arange(N) != 5, 60)
    X = FRAME.set_axis(FRAME.index + 1000)
    text = LassoLOO().fit(X, y).summary()
    for wanted in ("price", "RMSE", "R²", "null model", "zone (5)", "marked: area", "\n1005 "):
        assert wanted in text
    assert text.index("zone=FV") < text.index("\nage")
    assert "assess" not in text
    assert "assess" in LassoLOO().fit(*workloads.linear(40, 200, 3)).summary()


def test_targets_and_classes_go_by_name():
    model = LassoLOO().fit(FRAME, pd.DataFrame({"price": Y, "age": FRAME.age}))
    assert "price" in model.summary()
    assert model.coef_table().target.iloc[0] == "age"
    legend = plot.coefficient_path(model, target="age").get_legend()
    assert legend.get_texts()[0].get_text() == "age"
    with pytest.raises(ValueError, match="a name such as 'price'"):
        plot.loo_curves(model, target="cost")
    classes = LogisticLOO().fit(FRAME, np.array(["low", "mid", "top"])[np.digitize(Y, [3, 7])])
    assert set(classes.coef_table()["class"]) == {"low", "mid", "top"}
    plot.coefficient_path(classes, target="top")


def test_the_path_is_drawn_in_standardized_units():
    model = LassoLOO().fit(FRAME.age * 1e6, Y)
    for units, scale in (("standardized", FRAME.age.std(ddof=0) * 1e6), ("original", 1)):
        line = plot.coefficient_path(model, units=units).lines[-1]
        assert line.get_ydata()[0] == pytest.approx(model.path_.coef[-1, 0] * scale, rel=1e-2)
