"""Pictures of how a prediction depends on one feature, or on two."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from loofit._glm.huber import HuberLOO
from loofit._inputs import Floats, check_level, check_response, check_threads
from loofit._kernel.base import KernelEstimator
from loofit._kernel.classifier import KernelEnsembleClassifier
from loofit._kernel.ensemble import KernelEnsembleRegressor
from loofit._kernel.single import KernelRegressor
from loofit._kernel.terms import leading_pairs
from loofit._linear.estimators import ElasticNetLOO, LassoLOO
from loofit._report import shortened
from loofit._table.encoding import Encoded
from loofit.plot._axes import axes_or_new, require_fitted, set_literally
from loofit.plot._slices import Slices

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KERNELS = (KernelEnsembleRegressor, KernelEnsembleClassifier, KernelRegressor)
PANELS, PANELS_ACROSS = 6, 3
AVERAGED_ROWS, MOST_DOTS = 100, 3000
SURFACE_REACH = 0.2
"""A surface is left blank this far from every row, as a share of the picture."""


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
    predictor, unit = _predictor(model, target)
    axes = None if ax is None else np.ravel(ax)
    columns = _leading(model)[: PANELS if axes is None else len(axes)]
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


def surface(
    model: Any, X: Any, features: Any = None, *, target: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the mean prediction over the rows as two features vary. It is blank far from any row.

    Parameters
    ----------
    model : a kernel estimator
    X : array-like or frame of shape (n_samples, n_features)
    features : pair of int or str, optional
        By default the strongest pair of numeric features.
    target : label, optional
        With over two classes, the one whose score is drawn.
    """
    from scipy.spatial import KDTree

    require_fitted(model, *KERNELS)
    slices, (predictor, unit) = Slices(model, X), _predictor(model, target)
    columns = (
        _strongest_pair(model, slices) if features is None else np.ravel(np.array(features, object))
    )
    columns = [slices.column(one, "features") for one in columns]
    if len(set(columns)) != 2 or len(columns) != 2:
        raise ValueError("features must be two different columns of X.")
    grids = [slices.grid(column, 64) for column in columns]
    mesh = np.meshgrid(*grids)
    sample = slices.sample(1 if len(slices.names) == 2 else AVERAGED_ROWS // 4)
    changed = slices.varied(
        sample, {j: cells.ravel() for j, cells in zip(columns, mesh, strict=True)}
    )
    heights = predictor.predict(changed.values, check_threads(model.n_threads))
    heights = heights.reshape(len(sample), *mesh[0].shape).mean(axis=0)
    rows = slices.values[:, columns]
    rows = rows[~np.isnan(rows).any(axis=1)]
    spans = [
        0.1 if j in slices.levels else np.ptp(g) or 1 for j, g in zip(columns, grids, strict=True)
    ]
    away = KDTree(rows / spans).query(np.stack(mesh, axis=-1) / spans)[0]
    heights = np.ma.masked_where(away > SURFACE_REACH, heights)
    ax = axes_or_new(ax)
    places = [
        np.arange(len(grid)) if j in slices.levels else slices.drawn(j, grid)
        for j, grid in zip(columns, grids, strict=True)
    ]
    picture: Any
    if any(j in slices.levels or len(g) < 2 for j, g in zip(columns, grids, strict=True)):
        picture = ax.pcolormesh(*places, heights, shading="nearest")
    else:
        picture = ax.contourf(*places, heights, levels=16)
        if len(rows) <= MOST_DOTS:
            dots = [slices.drawn(j, cells) for j, cells in zip(columns, rows.T, strict=True)]
            ax.plot(
                *dots, ".", color="black", markersize=1.5, alpha=0.3, scalex=False, scaley=False
            )
    for axis, j, grid in zip((ax.xaxis, ax.yaxis), columns, grids, strict=True):
        slices.name_axis(axis, j, grid if j in slices.levels else None)
    set_literally(ax.figure.colorbar(picture, ax=ax).ax.yaxis.label, unit)
    return ax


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
        raise ValueError(f"feature must be a numeric column, but {feature!r} holds labels.")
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
        _draw_dots(ax, slices.drawn(column, x), check_response(y, len(x)) + moved.ravel())
    (line,) = ax.plot(slices.drawn(column, grid), prediction, label="prediction")
    band = f"{100 * level:g}% prediction interval"
    ax.fill_between(
        line.get_xdata(), lower, upper, color=line.get_color(), alpha=0.2, lw=0, label=band
    )
    ax.legend(frameon=False)
    slices.name_axis(ax.xaxis, column)
    set_literally(ax.yaxis.label, _response_name(model))
    return ax


def _response_name(model: Any) -> str:
    return shortened(model._target_names_[0]) if model._target_names_ else "y"


def _predictor(model: Any, target: Any) -> tuple[Any, str]:
    """The native model to draw, and the name of what it gives."""
    if not hasattr(model, "classes_"):
        return model._model_, _response_name(model)
    if len(model.classes_) == 2:
        return model._scores_[0], f"log-odds of {shortened(model.classes_[1])}"
    target = model.classes_[0] if target is None else target
    return model._scores_[model._output_of(target)], f"score of {shortened(target)}"


def _leading(model: Any) -> list[int]:
    shares = getattr(model, "feature_importances_", None)
    shares = np.isfinite(model.bandwidth_) * 1.0 if shares is None else shares
    order: list[int] = np.argsort(-shares, kind="stable").tolist()
    return order[: max(int(np.count_nonzero(shares)), 1)]


def _strongest_pair(model: KernelEstimator, slices: Slices) -> Any:
    for term in leading_pairs(model._native_models()):
        if not any(j in slices.levels for j in term.columns):
            return term.columns
    ranked = dict.fromkeys([*_leading(model), *range(len(slices.names))])
    return sorted(sorted(ranked, key=lambda j: j in slices.levels)[:2])


def _panels(count: int) -> Any:
    from matplotlib import pyplot

    across = min(count, PANELS_ACROSS)
    down = -(-count // across)
    figure = pyplot.figure(layout="constrained", figsize=(0.8 + 3.4 * across, 0.3 + 3 * down))
    axes = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for spare in axes[count:]:
        spare.remove()
    return axes[:count]


def _draw_dots(ax: Axes, x: Any, y: Floats) -> None:
    shown = np.random.default_rng(0).permutation(len(x))[:MOST_DOTS] if len(x) > MOST_DOTS else ...
    alpha = float(np.clip(20 / len(y[shown]) ** 0.5, 0.25, 0.8))
    ax.plot(x[shown], y[shown], ".", color="0.5", markersize=4.5, mew=0, alpha=alpha, zorder=1)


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
        _draw_dots(ax, slices.drawn(column, x), at_rows - centre + residuals)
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
        _draw_dots(ax, places + jitter, means[places] + residuals[rows])
    ax.errorbar(np.arange(len(codes)), means, errors, fmt="o", color="C0", markersize=4)
    slices.name_axis(ax.xaxis, column, codes)
