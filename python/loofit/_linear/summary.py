"""The text behind ``summary()``."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from loofit._inputs import Floats, Indices

INFLUENTIAL_ROWS = 5


def summarize(model: Any) -> str:
    names = getattr(model, "feature_names_in_", [f"x{j}" for j in range(model.n_features_in_)])
    if model.coef_.ndim == 1:
        return _summarize_target(model, type(model).__name__, names, ())
    return "\n\n".join(
        _summarize_target(model, f"{type(model).__name__}, target {t}", names, (t,))
        for t in range(len(model.coef_))
    )


def _summarize_target(model: Any, title: str, names: Sequence[str], target: tuple[int, ...]) -> str:
    def result(name: str) -> Any:
        return np.asarray(getattr(model, name))[target]

    coef = result("coef_")
    selected = np.flatnonzero(coef).tolist()
    lines = [
        f"{title}: {len(selected)} of {len(coef)} features, "
        f"l1 = {result('l1_'):.4g}, l2 = {result('l2_'):.4g}",
        f"Leave-one-out mean squared error {result('loo_error_'):.5g} "
        f"(standard error {result('loo_standard_error_'):.3g})",
    ]
    if hasattr(model, "cv_error_"):
        lines.append(f"Cross-validated mean squared error {result('cv_error_'):.5g}")
    if result("n_duplicates_"):
        lines.append(f"Leave-one-out kept {result('n_duplicates_')} copies with their originals")
    rows = [("(intercept)", result("intercept_")), *((names[j], coef[j]) for j in selected)]
    width = max(len(name) for name, _ in rows)
    lines += ["", f"{'feature':<{width}}  {'coefficient':>12}"]
    lines += [f"{name:<{width}}  {value:>12.5g}" for name, value in rows]
    # The per-row results of a Dask fit would take another pass over the data.
    if isinstance(getattr(model, "leverage_", None), np.ndarray):
        column = (slice(None), *target)
        lines += _influential(model.loo_residuals_[column], model.leverage_[column])
    return "\n".join(lines)


def most_influential(residuals: Floats, leverage: Floats) -> Indices:
    # The root of Cook's distance, up to a constant.
    influence = np.abs(residuals) * np.sqrt(leverage)
    return np.argsort(-influence, kind="stable")[:INFLUENTIAL_ROWS]


def _influential(residuals: Floats, leverage: Floats) -> list[str]:
    rows = most_influential(residuals, leverage)
    return [
        "",
        "Most influential rows",
        f"{'row':>11}  {'LOO residual':>12}  {'leverage':>8}",
        *(f"{i:>11}  {residuals[i]:>12.5g}  {leverage[i]:>8.3g}" for i in rows),
    ]
