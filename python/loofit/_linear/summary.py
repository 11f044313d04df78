"""The text behind ``summary()``."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from loofit._inputs import Floats, Indices

INFLUENTIAL_ROWS = 5
COPIES = "Leave-one-out kept {} copies with their originals"


def summarize(model: Any) -> str:
    names = _feature_names(model)
    if model.coef_.ndim == 1:
        return _summarize_target(model, type(model).__name__, names, ())
    return "\n\n".join(
        _summarize_target(model, f"{type(model).__name__}, target {t}", names, (t,))
        for t in range(len(model.coef_))
    )


def summarize_glm(model: Any, measures: dict[str, tuple[float, float]]) -> str:
    """`measures` holds pairs: of the held-out predictions, and of the null model."""
    coef = np.atleast_2d(model.coef_)
    lines = [_title(type(model).__name__, coef, model.l1_, model.l2_), ""]
    lines += _table(["", "held out", "null model"], measures.items())
    lines.append(f"Held out by leave-one-out ({model.loo_method_})")
    if hasattr(model, "cv_error_"):
        lines.append(f"Cross-validated mean {model._error_name} {model.cv_error_:.5g}")
    if hasattr(model, "threshold_"):
        lines.append(f"Residuals beyond {model.threshold_:.4g} count in proportion to their size")
    if model.n_duplicates_:
        lines.append(COPIES.format(model.n_duplicates_))
    heads = [str(label) for label in getattr(model, "classes_", ["coefficient"])][-len(coef) :]
    intercept = np.atleast_1d(model.intercept_) if hasattr(model, "fit_intercept") else None
    return "\n".join([*lines, "", *_coefficients(heads, _feature_names(model), coef, intercept)])


def _feature_names(model: Any) -> Any:
    return getattr(model, "feature_names_in_", [f"x{j}" for j in range(model.n_features_in_)])


def _title(name: str, coef: Floats, l1: float, l2: float) -> str:
    selected = np.count_nonzero(coef.any(axis=0))
    return f"{name}: {selected} of {coef.shape[1]} features, l1 = {l1:.4g}, l2 = {l2:.4g}"


def _coefficients(
    heads: list[str], names: Sequence[str], coef: Floats, intercept: Floats | None
) -> list[str]:
    rows = [] if intercept is None else [("(intercept)", intercept)]
    rows += [(names[j], coef[:, j]) for j in np.flatnonzero(coef.any(axis=0)).tolist()]
    return _table(["feature", *heads], rows)


def _table(heads: list[str], rows: Iterable[tuple[str, Iterable[float]]]) -> list[str]:
    cells = [heads, *([name, *(f"{value:.5g}" for value in values)] for name, values in rows)]
    first = max(len(row[0]) for row in cells)
    width = max(12, *map(len, heads[1:]))
    return [
        "  ".join([row[0].ljust(first), *(cell.rjust(width) for cell in row[1:])]) for row in cells
    ]


def _summarize_target(model: Any, title: str, names: Sequence[str], target: tuple[int, ...]) -> str:
    def result(name: str) -> Any:
        return np.asarray(getattr(model, name))[target]

    coef = np.atleast_2d(result("coef_"))
    lines = [
        _title(title, coef, result("l1_"), result("l2_")),
        f"Leave-one-out mean squared error {result('loo_error_'):.5g} "
        f"(standard error {result('loo_standard_error_'):.3g})",
    ]
    if hasattr(model, "cv_error_"):
        lines.append(f"Cross-validated mean squared error {result('cv_error_'):.5g}")
    if result("n_duplicates_"):
        lines.append(COPIES.format(result("n_duplicates_")))
    lines += ["", *_coefficients(["coefficient"], names, coef, np.atleast_1d(result("intercept_")))]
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
