"""A picture of a prediction interval along one feature."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from loofit._glm.huber import HuberLOO
from loofit._inputs import check_response
from loofit._kernel.ensemble import KernelEnsembleRegressor
from loofit._kernel.single import KernelRegressor
from loofit._linear.estimators import ElasticNetLOO, LassoLOO
from loofit._table.encoding import Encoded
from loofit.plot._axes import axes_or_new, require_fitted, set_literally
from loofit.plot._response import (
    draw_dots,
    response_name,
)
from loofit.plot._slices import Slices

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def fit_with_band(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    feature: int | str = 0,
    level: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Draw the prediction along one feature, with its prediction interval.

    Parameters
    ----------
    model : a regressor of squared or Huber error, fitted to one target
    X : array-like or frame of shape (n_samples, n_features)
        Gives the range of the feature. The others are held at their medians, or for labels at
        the commonest one.
    y : array-like of shape (n_samples,), optional
        Each row is drawn at the curve plus its own residual, as if its other features were those.
    feature : int or str
        The position or name of a numeric column.
    level : float
    """
    require_fitted(
        model, KernelEnsembleRegressor, KernelRegressor, ElasticNetLOO, LassoLOO, HuberLOO
    )
    slices = Slices(model, X)
    column = slices.column(feature)
    if column in slices.levels:
        name = slices.names[column]
        raise ValueError(f"feature must be a numeric column, but {name!r} holds labels.")
    grid, typical = slices.grid(column, 400), slices.typical()
    queries = slices.varied(typical, {column: grid})
    prediction = model.predict(queries)
    if prediction.size != len(grid):
        raise ValueError("model has several targets, and this picture shows one.")
    lower, upper = (bound.ravel() for bound in model.predict_interval(queries, level))
    ax = axes_or_new(ax)
    if y is not None:
        x = slices.values[:, column]
        moved = model.predict(slices.varied(typical, {column: x})) - model.predict(
            Encoded(slices.values)
        )
        draw_dots(ax, slices.drawn(column, x), check_response(y, len(x)) + moved.ravel())
    (line,) = ax.plot(slices.drawn(column, grid), prediction, label="prediction")
    band = f"{100 * level:g}% prediction interval"
    ax.fill_between(
        line.get_xdata(), lower, upper, color=line.get_color(), alpha=0.2, lw=0, label=band
    )
    ax.legend(frameon=False)
    slices.name_axis(ax.xaxis, column)
    set_literally(ax.yaxis.label, response_name(model))
    return ax
