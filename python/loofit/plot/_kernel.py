"""Pictures of an ensemble's stages."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from loofit._kernel.classifier import KernelEnsembleClassifier
from loofit._kernel.ensemble import KernelEnsembleRegressor
from loofit.plot._axes import (
    MOST_NAMED,
    axes_or_new,
    legend_beside,
    name_of,
    require_fitted,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def stages(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the validation error after each stage, and mark where each leading feature enters."""
    named = _leading_features(model)
    ax = axes_or_new(ax)
    loss = model.validation_loss_
    ax.plot(loss, ".-", color="0.7", zorder=1)
    entries = [np.isfinite(model.bandwidths_[:, j]).argmax() for j in named]
    # Features that enter together are stacked.
    lifts = [0.03 * np.ptp(loss) * entries[:k].count(stage) for k, stage in enumerate(entries)]
    marks = [ax.plot(at, loss[at] + lift, "o")[0] for at, lift in zip(entries, lifts, strict=True)]
    legend_beside(ax, marks, list(named.values()))
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="stage", ylabel=f"validation mean {model._error_name}")
    return ax


def bandwidth_schedule(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each leading feature's bandwidth by stage, in standard deviations of the feature.

    A line starts from the dotted one, where the feature is still ignored.
    """
    named = _leading_features(model)
    ax = axes_or_new(ax)
    spreads = model._native_models()[0].state()["inputs"]["gaps"]["deviations"][list(named)]
    widths = model.bandwidths_[:, list(named)] / np.where(spreads > 0, spreads, 1)
    ignored = 2 * widths[np.isfinite(widths)].max(initial=0.5)
    lines, labels = [], []
    for k, (j, name) in enumerate(named.items()):
        # Lines are set apart a little, since several often coincide.
        stage = np.arange(model.n_stages_) + 0.4 * (k / len(named) - 0.5)
        lines += ax.step(stage, widths[:, k].clip(max=ignored), where="post", linewidth=1.3)
        end = (
            "labels" if j in model._encoding_.levels else f"ends at {model.bandwidths_[-1, j]:.3g}"
        )
        labels.append(f"{name} ({end})")
    ax.hlines(ignored, -0.3, model.n_stages_ - 0.7, color="0.5", linestyle=":", linewidth=1)
    legend_beside(ax, lines, labels)
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="stage", ylabel="bandwidth, in standard deviations", yscale="log")
    ax.yaxis.set_major_formatter("{x:g}")
    return ax


def _leading_features(model: Any) -> dict[int, str]:
    """The names of the most important features that some stage uses."""
    require_fitted(model, KernelEnsembleRegressor, KernelEnsembleClassifier)
    order = np.argsort(-model.feature_importances_, kind="stable")
    used = order[np.isfinite(model.bandwidths_[-1, order])][:MOST_NAMED]
    return {int(j): name_of(getattr(model, "feature_names_in_", None), j) for j in used}
