import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from sklearn.exceptions import NotFittedError

from bench import workloads
from loofit import ElasticNetLOO, KernelEnsembleRegressor, LassoLOO, enet_path, plot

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
    np.testing.assert_allclose(coef, path.coef_at(l1)[:, NAMES.index(names[0])], atol=1e-12)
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
    with pytest.raises(TypeError, match="must be a fitted KernelEnsembleRegressor, got LassoLOO"):
        plot.stages(LassoLOO())
    with pytest.raises(NotFittedError):
        plot.loo_curves(LassoLOO())
