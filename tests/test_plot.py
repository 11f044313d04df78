import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from sklearn.exceptions import NotFittedError

from bench import workloads
from loofit import (
    ElasticNetLOO,
    KernelEnsembleClassifier,
    KernelEnsembleRegressor,
    KernelRegressor,
    LassoLOO,
    enet_path,
    plot,
)

NAMES = ["$a_b", "größe", r"$\oops$", "_hidden", "50% <b>"]
X, Y = workloads.linear(150, 5, 5, rho=0, snr=30)
FRAME = pd.DataFrame(X, columns=NAMES)


@pytest.fixture
def ax():
    yield pyplot.figure().add_subplot()
    pyplot.close("all")


def drawn_legend(ax):
    ax.figure.canvas.draw()
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_coefficient_path(ax):
    path = enet_path(FRAME, Y)
    assert plot.coefficient_path(path, ax=ax) is ax
    names = drawn_legend(ax)
    assert sorted(names) == sorted(NAMES)
    l1, coef = ax.lines[0].get_data()
    np.testing.assert_allclose(
        coef, (path.coef_at(l1) * X.std(axis=0))[:, NAMES.index(names[0])], atol=1e-12
    )
    assert (l1.min(), l1.max()) == pytest.approx((0, path.l1[0]))


def test_curves_and_diagnostics_of_a_second_target(ax):
    model = ElasticNetLOO().fit(X, np.column_stack([Y, X[:, 0] + Y]))
    plot.loo_curves(model, target=1, ax=ax)
    assert drawn_legend(ax) == [f"l2 = {curve.l2:g}" for curve in model.loo_curves_[1]]
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), model.loo_curves_[1][0].smoothed)
    points = plot.loo_diagnostics(model, target=1).lines[1].get_xydata()
    np.testing.assert_array_equal(points.T, [model.leverage_[:, 1], model.loo_residuals_[:, 1]])
    with pytest.raises(ValueError, match="target must be from 0 to 1"):
        plot.loo_curves(model, target=2)


def test_fixed_penalties_stay_inside_the_axes(ax):
    ridge = ElasticNetLOO(l1=0).fit(X, Y)
    plot.loo_curves(ridge, ax=ax)
    assert ax.lines[0].get_xdata().tolist() == [curve.l2 for curve in ridge.loo_curves_]
    assert plot.coefficient_path(LassoLOO(l1=50).fit(X, Y)).get_xlim()[0] > 50


def test_stages_and_bandwidths(ax):
    model = KernelEnsembleRegressor().fit(FRAME, Y)
    plot.stages(model, ax=ax)
    assert sorted(drawn_legend(ax)) == sorted(NAMES)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), model.validation_loss_)
    schedule = plot.bandwidth_schedule(model)
    assert len(drawn_legend(schedule)) == 5
    assert all(np.all(np.diff(line.get_ydata()) <= 0) for line in schedule.lines)


@pytest.mark.parametrize("table", [FRAME, pl.DataFrame(X, NAMES), X])
def test_fit_with_band(estimator, table, ax):
    plot.fit_with_band(estimator().fit(table, Y), table, Y, feature=2, ax=ax)
    assert drawn_legend(ax) == ["prediction", "90% prediction interval"]
    assert ax.get_xlabel() == ("x2" if table is X else NAMES[2])
    grid, prediction = ax.lines[1].get_data()
    queries = np.where(np.arange(5) == 2, grid[:, None], np.median(X, axis=0))
    np.testing.assert_allclose(prediction, estimator().fit(X, Y).predict(queries))


def test_fit_with_band_holds_labels_at_the_commonest(ax):
    table = pd.DataFrame({"kind": pd.Categorical(list("abb") * 50), "x": X[:, 0]})
    model = KernelEnsembleRegressor().fit(table, 10 * (table["kind"] == "b") + 0.01 * Y)
    plot.fit_with_band(model, table, feature="x", ax=ax)
    assert np.median(ax.lines[0].get_ydata()) == pytest.approx(10, abs=0.5)


def test_an_axis_says_when_it_leaves_labels_out(ax):
    frame = pd.DataFrame({"zip": [f"z{row % 20}" for row in range(200)]})
    model = KernelRegressor().fit(frame, np.arange(200) % 20)
    plot.effects(model, frame, ax=ax)
    assert ax.get_xlabel() == "zip (commonest 12 of 20)"
    with pytest.raises(ValueError, match="'zip' holds labels"):
        plot.fit_with_band(model, frame)


def test_models_with_nothing_to_show_still_draw(ax):
    flat = np.ones(150)
    for draw, model in [
        *((draw, LassoLOO()) for draw in (plot.coefficient_path, plot.loo_curves)),
        *((draw, KernelEnsembleRegressor()) for draw in (plot.stages, plot.bandwidth_schedule)),
    ]:
        drawn = draw(model.fit(X, flat))
        drawn.figure.canvas.draw()
        assert drawn.get_xlabel()


def test_the_wrong_model_is_named():
    with pytest.raises(
        TypeError, match=r"must be a fitted KernelEnsembleRegressor.*, got LassoLOO"
    ):
        plot.stages(LassoLOO())
    with pytest.raises(NotFittedError):
        plot.loo_curves(LassoLOO())


@pytest.mark.parametrize("make", [KernelEnsembleRegressor, KernelRegressor])
def test_effects_and_surface(make):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "$x$": rng.uniform(size=400),
            "day": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 99, 400), "D"),
            "kind": rng.choice(["$a", "b", None], 400),
        }
    )
    y = 4 * table["$x$"] + table.day.dt.month + (table.kind == "b") + rng.normal(0, 0.1, 400)
    table.loc[::20, "$x$"] = np.nan
    model = make().fit(table, y)
    panels = plot.effects(model, table, y, features=list(table))
    assert [panel.get_xlabel() for panel in panels] == list(table)
    (x, partial), (grid, curve) = (line.get_data() for line in panels[0].lines)
    np.testing.assert_allclose(curve, 4 * (grid - np.nanmean(x)), atol=0.4)
    assert np.nanstd(partial - 4 * x) < 0.25
    panels[0].figure.canvas.draw()
    for pair in (None, ["kind", "$x$"]):
        plot.surface(model, table, pair).figure.canvas.draw()


def test_a_band_is_drawn_through_partial_residuals(ax):
    y = X[:, 0] + 10 * X[:, 1]
    plot.fit_with_band(LassoLOO().fit(X, y), X, y, ax=ax)
    x, dots = ax.lines[0].get_data()
    assert np.std(dots - x) < 0.01


def test_pictures_of_the_kernel_classifier():
    model = KernelEnsembleClassifier().fit(FRAME, np.digitize(Y, np.quantile(Y, [0.3, 0.6])))
    assert plot.effects(model, FRAME, target=2)[0].get_ylabel() == "effect on score of 2"
    for drawn in (plot.calibration(model), plot.stages(model), plot.surface(model, FRAME)):
        drawn.figure.canvas.draw()


@pytest.mark.parametrize("make", [KernelEnsembleRegressor, KernelRegressor])
def test_the_default_features_are_those_that_can_be_drawn(make):
    rng = np.random.default_rng(0)
    names = [f"n{i}" for i in range(40)]
    table = pd.DataFrame({"name": names, "kind": ["a", "b"] * 20, "x": rng.normal(size=40)})
    model = make().fit(table, np.ones(40))
    assert {panel.get_xlabel() for panel in plot.effects(model, table)} <= {"kind", "x"}
    surface = plot.surface(model, table)
    assert (surface.get_xlabel(), surface.get_ylabel()) == ("kind", "x")
    with pytest.raises(ValueError, match="'name' of X has no fitted label"):
        plot.effects(model, table, features=["name"])
