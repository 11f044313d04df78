"""Pictures of how a prediction depends on each feature."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from loofit._inputs import Floats, check_level, check_response, check_threads
from loofit.plot._axes import require_fitted, set_literally
from loofit.plot._response import (
    AVERAGED_ROWS,
    KERNELS,
    MOST_DOTS,
    draw_dots,
    leading,
    predictor_of,
)
from loofit.plot._slices import Slices

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PANELS, PANELS_ACROSS = 6, 3


def effects(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    features: Any = None,
    level: float = 0.95,
    target: Any = None,
    ax: Any = None,
) -> Any:
    """Draw each leading feature's effect, with its confidence band and partial residuals.

    An effect is the mean prediction over the rows when the feature is set to a value, less its own
    mean. A partial residual is a row's effect plus its residual.

    Parameters
    ----------
    model : a kernel estimator
    X : array-like or frame of shape (n_samples, n_features)
    y : array-like of shape (n_samples,), optional
        Gives a regressor's partial residuals. Without them, ticks show where the rows lie.
    features : sequence of int or str, optional
        By default the six most important.
    level : float
    target : label, optional
        With over two classes, the one whose score is drawn.
    ax : Axes or sequence of Axes, optional
        One for each feature.

    Returns
    -------
    ndarray of Axes
    """
    require_fitted(model, *KERNELS)
    reach, slices = ndtri((1 + check_level(level)) / 2), Slices(model, X)
    predictor, unit = predictor_of(model, target)
    axes = None if ax is None else np.ravel(ax)
    columns = leading(model, slices.drawable())[: PANELS if axes is None else len(axes)]
    if features is not None:
        columns = [slices.column(one, "features") for one in np.ravel(np.array(features, object))]
    axes = _panels(len(columns)) if axes is None else axes
    if len(axes) < len(columns):
        raise ValueError(f"ax has {len(axes)} axes, but there are {len(columns)} features.")
    threads, sample = check_threads(model.n_threads), slices.sample(AVERAGED_ROWS)
    residuals = None
    if y is not None and not hasattr(model, "classes_"):
        residuals = check_response(y, len(slices.values)) - predictor.predict(
            slices.values, threads
        )
    for panel, column in zip(axes, columns, strict=False):
        grid = slices.grid(column, 120)
        changed = slices.varied(sample, {column: grid}).values
        curve = predictor.predict(changed, threads).reshape(len(sample), -1).mean(axis=0)
        errors = reach * predictor.effect_errors(changed[: len(grid)], threads, column)
        draw = _draw_labels if column in slices.levels else _draw_curve
        draw(panel, slices, column, (grid, curve, errors), residuals)
        if panel.get_subplotspec() is None or panel.get_subplotspec().is_first_col():
            set_literally(panel.yaxis.label, f"effect on {unit}")
    return axes


def _panels(count: int) -> Any:
    from matplotlib import pyplot

    across = min(count, PANELS_ACROSS)
    down = -(-count // across)
    figure = pyplot.figure(layout="constrained", figsize=(0.8 + 3.4 * across, 0.3 + 3 * down))
    axes = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for spare in axes[count:]:
        spare.remove()
    return axes[:count]


def _draw_curve(
    ax: Axes, slices: Slices, column: int, effect: tuple[Floats, ...], residuals: Floats | None
) -> None:
    (grid, curve, errors), x = effect, slices.values[:, column]
    at_rows = np.interp(x, grid, curve)
    centre = np.nanmean(at_rows)
    if residuals is None:
        ticks = slices.drawn(column, np.unique(x[:MOST_DOTS]))
        where = ax.get_xaxis_transform()
        ax.plot(ticks, np.full(len(ticks), 0.015), "|", color="0.5", alpha=0.4, transform=where)
    else:
        draw_dots(ax, slices.drawn(column, x), at_rows - centre + residuals)
    ax.plot(slices.drawn(column, grid), curve - centre, color="C0")
    band = curve - centre - errors, curve - centre + errors
    ax.fill_between(slices.drawn(column, grid), *band, color="C0", alpha=0.25, lw=0)
    slices.name_axis(ax.xaxis, column)


def _draw_labels(
    ax: Axes, slices: Slices, column: int, effect: tuple[Floats, ...], residuals: Floats | None
) -> None:
    order = np.argsort(effect[1], kind="stable")
    codes, means, errors = (values[order] for values in effect)
    rows, places = np.nonzero(slices.values[:, [column]] == codes)
    means = means - (means[places].mean() if len(rows) else 0)
    if residuals is not None and len(rows):
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))
        draw_dots(ax, places + jitter, means[places] + residuals[rows])
    ax.errorbar(np.arange(len(codes)), means, errors, fmt="o", color="C0", markersize=4)
    slices.name_axis(ax.xaxis, column, codes)
