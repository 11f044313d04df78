"""A picture of how a prediction depends on two features."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from loofit._inputs import check_threads
from loofit._kernel.base import KernelEstimator
from loofit._kernel.terms import leading_pairs
from loofit.plot._axes import axes_or_new, require_fitted, set_literally
from loofit.plot._response import (
    AVERAGED_ROWS,
    KERNELS,
    MOST_DOTS,
    leading,
    predictor_of,
)
from loofit.plot._slices import Slices

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SURFACE_REACH = 0.2
"""A surface is left blank this far from every row, as a share of the picture."""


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
    slices, (predictor, unit) = Slices(model, X), predictor_of(model, target)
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


def _strongest_pair(model: KernelEstimator, slices: Slices) -> Any:
    for term in leading_pairs(model._native_models()):
        if not any(j in slices.levels for j in term.columns):
            return term.columns
    drawable = slices.drawable()
    ranked = dict.fromkeys([*leading(model, drawable), *range(len(slices.names))])
    return sorted(sorted(ranked, key=lambda j: (j not in drawable, j in slices.levels))[:2])
