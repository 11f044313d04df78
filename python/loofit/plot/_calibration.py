"""A picture of how far a classifier's probabilities can be trusted."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from loofit._glm.logistic import LogisticLOO
from loofit._kernel.classifier import KernelEnsembleClassifier
from loofit.plot._axes import MOST_NAMED, axes_or_new, legend_beside, name_of, require_fitted

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def calibration(model: Any, *, bins: int = 10, ax: Axes | None = None) -> Axes:
    """Draw how often a class occurs against its held-out probability.

    Rows are sorted into bins of equal weight, each with a bar of one standard error. With over two
    classes, the ten most frequent get a line each.

    Parameters
    ----------
    model : a classifier
        Fitted in memory.
    bins : int
    """
    require_fitted(model, LogisticLOO, KernelEnsembleClassifier)
    if not isinstance(bins, Integral) or int(bins) < 1:
        raise ValueError(f"bins must be a positive integer, got {bins!r}.")
    if getattr(model, "_held_out_rows_", None) is None:
        raise ValueError(
            "model is compact or was fitted blockwise, and has not kept the class of each row."
        )
    codes, given = model._held_out_rows_
    weights = np.ones(len(codes)) if given is None else given / given.max()
    held_out = np.isfinite(model.loo_predictions_[:, 0])
    if not held_out.any():
        raise ValueError("model was validated on other rows, and has no held-out probabilities.")
    codes, weights = codes[held_out], weights[held_out]
    totals = np.bincount(codes, weights, len(model.classes_))
    shown = [1] if len(totals) == 2 else np.argsort(-totals, kind="stable")[:MOST_NAMED].tolist()
    ax = axes_or_new(ax)
    ax.axline((0, 0), slope=1, color="0.6", linewidth=0.8)
    lines = []
    for code in shown:
        chances = model.loo_predictions_[held_out, code]
        order = np.argsort(chances)
        below = np.cumsum(weights[order]) / weights.sum()
        edges = chances[order][np.searchsorted(below, np.arange(1, bins) / bins)]
        members = np.searchsorted(edges, chances)
        sums = np.array(
            [np.bincount(members, weights * part) for part in (1, weights, chances, codes == code)]
        )
        weight, squares, predicted, observed = sums[:, sums[0] > 0]
        predicted, observed = predicted / weight, observed / weight
        error = np.sqrt((predicted * (1 - predicted)).clip(0) * squares) / weight
        lines.append(ax.errorbar(predicted, observed, error, marker="o", markersize=4).lines[0])
    legend_beside(ax, lines, [name_of(model.classes_, code) for code in shown])
    ax.set(xlabel="held-out probability", ylabel="observed share")
    return ax
