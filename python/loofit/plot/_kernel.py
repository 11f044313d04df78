"""Pictures of the kernel estimators."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import _safe_indexing

from loofit._inputs import check_features, check_response
from loofit._kernel.ensemble import KernelEnsembleRegressor
from loofit._kernel.single import KernelRegressor
from loofit._linear.estimators import ElasticNetLOO, LassoLOO
from loofit.plot._axes import (
    MOST_NAMED,
    axes_or_new,
    legend_beside,
    name_of,
    require_fitted,
    set_literally,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def stages(model: KernelEnsembleRegressor, *, ax: Axes | None = None) -> Axes:
    """Draw the validation error after each stage, marked by the feature that it narrowed."""
    named = _leading_features(model)
    ax = axes_or_new(ax)
    loss = model.validation_loss_
    ax.plot(loss, ".-", color="0.7", zorder=1)
    narrowed = model.bandwidths_[1:] < model.bandwidths_[:-1]
    at = [np.flatnonzero(narrowed[:, j]) + 1 for j in named]
    marks = [ax.plot(stage, loss[stage], "o", markersize=4)[0] for stage in at]
    legend_beside(ax, marks, list(named.values()))
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="stage", ylabel="validation mean squared error")
    return ax


def bandwidth_schedule(model: KernelEnsembleRegressor, *, ax: Axes | None = None) -> Axes:
    """Draw each feature's bandwidth by stage, as a share of its first finite value."""
    named = _leading_features(model)
    ax = axes_or_new(ax)
    lines = {}
    for j in np.flatnonzero(np.isfinite(model.bandwidths_[-1])).tolist():
        used = np.flatnonzero(np.isfinite(model.bandwidths_[:, j]))
        widths = model.bandwidths_[used, j]
        color = f"C{list(named).index(j)}" if j in named else "0.8"
        (lines[j],) = ax.step(used, widths / widths[0], ".-", where="post", color=color, ms=3)
    labels = [f"{name} (ends at {model.bandwidths_[-1, j]:.3g})" for j, name in named.items()]
    legend_beside(ax, [lines[j] for j in named], labels)
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="stage", ylabel="bandwidth, as a share of its first value", yscale="log")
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
    model : any of the four estimators, fitted to one target
    X : array-like or frame of shape (n_samples, n_features)
        Gives the range of the feature. The others are held at their medians, or for labels at
        the commonest one.
    y : array-like of shape (n_samples,), optional
        Drawn as dots.
    feature : int or str
        The position or name of a numeric column.
    level : float
    """
    require_fitted(model, KernelEnsembleRegressor, KernelRegressor, ElasticNetLOO, LassoLOO)
    names = list(X.columns) if hasattr(X, "columns") else None
    column = (
        names.index(feature) if names and isinstance(feature, str) and feature in names else feature
    )
    if not isinstance(column, int | np.integer) or column not in range(model.n_features_in_):
        raise ValueError(f"feature must be a column of X, by position or name, got {feature!r}.")
    X = X if names else np.asarray(X)
    x = check_features(_safe_indexing(X, [column], axis=1))[:, 0]
    # Evenly spaced, and also as dense as the data is.
    grid = np.union1d(np.linspace(x.min(), x.max(), 200), np.quantile(x, np.linspace(0, 1, 200)))
    queries = _along(X, column, grid, model._encoding_.levels)
    prediction = model.predict(queries)
    if prediction.size != len(grid):
        raise ValueError("model has several targets, and this picture shows one.")
    lower, upper = (bound.ravel() for bound in model.predict_interval(queries, level))
    ax = axes_or_new(ax)
    if y is not None:
        ax.plot(x, check_response(y, len(x)), ".", color="0.5", markersize=3, zorder=1)
    (line,) = ax.plot(grid, prediction, label="prediction")
    band = f"{100 * level:g}% prediction interval"
    ax.fill_between(grid, lower, upper, color=line.get_color(), alpha=0.2, lw=0, label=band)
    ax.legend(frameon=False)
    set_literally(ax.xaxis.label, name_of(names, column))
    return ax


def _leading_features(model: Any) -> dict[int, str]:
    """The names of the most important features that some stage uses."""
    require_fitted(model, KernelEnsembleRegressor)
    order = np.argsort(-model.feature_importances_, kind="stable")
    used = order[np.isfinite(model.bandwidths_[-1, order])][:MOST_NAMED]
    return {int(j): name_of(getattr(model, "feature_names_in_", None), j) for j in used}


def _along(X: Any, column: int, grid: Any, categorical: Any) -> Any:
    """Rows of the same kind as X, in which one column follows the grid and the rest are typical."""
    columns = []
    for j in range(X.shape[1]):
        values = np.asarray(_safe_indexing(X, j, axis=1))
        if j in categorical:
            labels, counts = np.unique(values, return_counts=True)
            columns.append([labels[np.argmax(counts)]] * len(grid))
        else:
            columns.append([np.median(values.astype(np.float64))] * len(grid))
    columns[column] = grid
    if hasattr(X, "columns"):
        return type(X)(dict(zip(X.columns, columns, strict=True)))
    return np.array(columns, dtype=object if X.dtype == object else np.float64).T
