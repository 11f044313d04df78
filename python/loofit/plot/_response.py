"""What the pictures of a fitted response share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from loofit._inputs import Floats
from loofit._kernel.classifier import KernelEnsembleClassifier
from loofit._kernel.ensemble import KernelEnsembleRegressor
from loofit._kernel.single import KernelRegressor
from loofit._report import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KERNELS = (KernelEnsembleRegressor, KernelEnsembleClassifier, KernelRegressor)
AVERAGED_ROWS, MOST_DOTS = 100, 3000


def response_name(model: Any) -> str:
    return shortened(model._target_names_[0]) if model._target_names_ else "y"


def predictor_of(model: Any, target: Any) -> tuple[Any, str]:
    """The native model to draw, and the name of what it gives."""
    if not hasattr(model, "classes_"):
        return model._model_, response_name(model)
    if len(model.classes_) == 2:
        return model._scores_[0], f"log-odds of {shortened(model.classes_[1])}"
    target = model.classes_[0] if target is None else target
    return model._scores_[model._output_of(target)], f"score of {shortened(target)}"


def leading(model: Any, columns: list[int]) -> list[int]:
    """Those of `columns` that the model uses, by importance, or else the first."""
    shares = getattr(model, "feature_importances_", None)
    shares = np.isfinite(model.bandwidth_) * 1.0 if shares is None else shares
    return sorted((j for j in columns if shares[j]), key=lambda j: -shares[j]) or columns[:1]


def draw_dots(ax: Axes, x: Any, y: Floats) -> None:
    shown = np.random.default_rng(0).permutation(len(x))[:MOST_DOTS] if len(x) > MOST_DOTS else ...
    alpha = float(np.clip(20 / len(y[shown]) ** 0.5, 0.25, 0.8))
    ax.plot(x[shown], y[shown], ".", color="0.5", markersize=4.5, mew=0, alpha=alpha, zorder=1)
