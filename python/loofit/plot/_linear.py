"""Pictures of the elastic net."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted

from loofit._inputs import Floats
from loofit._linear.base import Linear
from loofit._linear.coefficients import output_names
from loofit._linear.results import ElasticNetPath
from loofit._linear.summary import most_influential, row_name
from loofit._options import choice
from loofit._report import shortened
from loofit.plot._axes import MOST_NAMED, axes_or_new, legend_beside, name_of, set_literally

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def coefficient_path(
    model: Any,
    *,
    target: Any = 0,
    units: Literal["standardized", "original"] = "standardized",
    ax: Axes | None = None,
) -> Axes:
    """Draw each coefficient against ``l1``, and name the ten with the largest effects.

    Parameters
    ----------
    model : a linear estimator, or an ElasticNetPath
    target : int or name
        Which column of a 2-D ``y``, or which of over two classes.
    units : {"standardized", "original"}
        The effect of one standard deviation of a feature, or of one of its own units.
    """
    from matplotlib.collections import LineCollection

    path = model if isinstance(model, ElasticNetPath) else _result(model, "path_", target)
    standardized = choice("units", units, "standardized", "original") == "standardized"
    # Models of the first two formats did not keep all their scales.
    scales = np.ones(path.n_features) if path.scales is None else path.scales
    standardized = standardized and path.scales is not None
    ax = axes_or_new(ax)
    values = path.coefficients * scales[path.features] if standardized else path.coefficients
    at_knots = sp.csr_array((values, path.features, path.offsets), (len(path.l1), path.n_features))
    chosen = None if path is model else _result(model, "l1_", target)
    entered = path.features[np.sort(np.unique(path.features, return_index=True)[1])]
    knot = np.abs(path.l1 - (chosen or 0)).argmin()
    effects = np.abs(path.coef_at(path.l1[knot]) * scales)[entered]
    entered = entered[np.argsort(-effects, kind="stable")]
    _penalty_axis(ax, "l1", path.l1, chosen)
    # Straight segments are curves on a logarithmic axis.
    pixels = np.linspace(ax.bbox.min, ax.bbox.max, 400)
    l1 = np.unique(ax.transData.inverted().transform(pixels)[:, 0].clip(path.l1[-1], path.l1[0]))
    by_feature = at_knots.tocsc()

    def curve(feature: int) -> Floats:
        values = by_feature[:, [feature]].toarray().ravel()
        return np.column_stack([l1, np.interp(l1, path.l1[::-1], values[::-1])])

    others = [curve(j) for j in entered[MOST_NAMED:]]
    ax.add_collection(LineCollection(others, colors="0.8", linewidths=0.6, zorder=1))
    lines = [ax.plot(*curve(j).T)[0] for j in entered[:MOST_NAMED]]
    legend_beside(ax, lines, [name_of(path.feature_names, j) for j in entered[:MOST_NAMED]])
    if path.sampled_below > path.l1[-1] and (path.l1 < path.sampled_below).sum() < 3:
        ax.axvspan(path.sampled_below, path.l1[-1], color="0.95", zorder=0)
        ax.set_xlabel(f"{ax.get_xlabel()}; shaded: only the ends were solved")
    stage = ", before the least-squares refit" if getattr(model, "relax", False) else ""
    label = "standardized coefficient" if standardized else "coefficient, in the units of X"
    ax.set(ylabel=label, title=f"Path at l2 = {path.l2:.3g}{stage}")
    return ax


def loo_curves(model: Any, *, target: Any = 0, ax: Axes | None = None) -> Axes:
    """Draw the error that chose the model against ``l1``, for each ``l2`` that was tried.

    Dots are the measured errors, lines what was minimized, and the band is one standard error.
    With a fixed ``l1``, the error is drawn against ``l2``.

    Parameters
    ----------
    model : a linear estimator
    target : int or name
        Which column of a 2-D ``y``, or which of over two classes.
    """
    curves = [curve for curve in _result(model, "loo_curves_", target) if len(curve.l1)]
    ax = axes_or_new(ax)
    kind = "cross-validated" if hasattr(model, "cv_error_") else "leave-one-out"
    ax.set_ylabel(f"{kind} mean {model._error_name}")
    if all(len(curve.l1) == 1 for curve in curves):
        l2 = np.array([curve.l2 for curve in curves])
        ax.plot(l2, [curve.error[0] for curve in curves], "o-", clip_on=False)
        _penalty_axis(ax, "l2", l2, _result(model, "l2_", target))
        return ax
    lines = []
    for curve in curves:
        best = curve.l2 == _result(model, "l2_", target)
        (line,) = ax.plot(curve.l1, curve.smoothed, linewidth=2.5 if best else 1)
        ax.plot(curve.l1, curve.error, ".", color=line.get_color(), markersize=3, alpha=0.6)
        if best:
            band = curve.smoothed - curve.standard_error, curve.smoothed + curve.standard_error
            ax.fill_between(curve.l1, *band, color=line.get_color(), alpha=0.15, linewidth=0)
        lines.append(line)
    _penalty_axis(
        ax, "l1", np.concatenate([curve.l1 for curve in curves]), _result(model, "l1_", target)
    )
    # Above the empty model's error there is nothing to see, but a rise can be of any size.
    lowest, highest = min(curve.error.min() for curve in curves), 1.5 * curves[0].error[0]
    if 0 < 15 * lowest < highest:
        ax.set(yscale="log", ylim=(lowest / 1.5, highest))
    else:
        ax.set_ylim(top=min(ax.get_ylim()[1], highest or 1))
    legend_beside(ax, lines, [f"l2 = {curve.l2:.3g}" for curve in curves])
    return ax


def loo_diagnostics(model: Any, *, target: Any = 0, ax: Axes | None = None) -> Axes:
    """Draw each row's leave-one-out residual against its leverage.

    The most influential rows are named by their labels.

    Parameters
    ----------
    model : a linear estimator
    target : int or name
        Which column of a 2-D ``y``, or which of over two classes.
    """
    residuals, leverage = (
        np.asarray(_result(model, name, target, per_row=True))
        for name in ("loo_residuals_", "leverage_")
    )
    ax = axes_or_new(ax)
    ax.axhline(0, color="0.6", linewidth=0.8)
    ax.plot(leverage, residuals, ".", alpha=0.5)
    rows = most_influential(residuals, leverage)
    # Such rows often lie together, so their names are listed aside.
    for place, row in enumerate(rows[np.argsort(-residuals[rows], kind="stable")]):
        at, beside = (leverage[row], residuals[row]), (1.04, 0.9 - 0.2 * place)
        line = {"arrowstyle": "-", "color": "0.7", "linewidth": 0.6}
        text = ax.annotate("", at, beside, textcoords="axes fraction", arrowprops=line, va="center")
        set_literally(text, shortened(row_name(model, row)))
    ax.set(xlabel="leverage", ylabel="leave-one-out residual")
    return ax


def _result(model: Any, name: str, target: Any, *, per_row: bool = False) -> Any:
    if not isinstance(model, Linear):
        raise TypeError(f"model must be a fitted linear estimator, got {type(model).__name__}.")
    check_is_fitted(model)
    names = output_names(model)
    targets = len(names)
    if not isinstance(target, int | np.integer) and target in names:
        target = names.index(target)
    if target not in range(targets):
        raise ValueError(
            f"target must be from 0 to {targets - 1}, or a name such as {names[0]!r}, "
            f"got {target!r}."
        )
    if not hasattr(model, name):
        raise ValueError(f"model has no {name}: it is compact, or a saved Dask fit.")
    value = getattr(model, name)
    # The classes of one model share all but their paths and residuals.
    shared = hasattr(model, "classes_") and (
        targets == 1 or name not in ("path_", "loo_residuals_")
    )
    if model.coef_.ndim == 1 or shared:
        return value
    return value[:, target] if per_row else value[target]


def _penalty_axis(ax: Axes, name: str, values: Floats, chosen: float | None) -> None:
    """Logarithmic and descending, with a linear end that reaches 0."""
    positive = values[values > 0] if values.any() else np.ones(1)
    if values.all():
        ax.set_xscale("log", subs=(2, 4, 6, 8))  # Over a short range, these get labels too.
    else:
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())), linscale=0.5)
    ax.set_xlim(1.1 * max(positive.max(), chosen or 0), values.min() / 1.1)
    ax.set_xlabel(name)
    if chosen is not None:
        ax.axvline(chosen, color="black", linestyle=":", linewidth=1)
        ax.set_xlabel(f"{name} (dotted: the choice, {chosen:.3g})")
