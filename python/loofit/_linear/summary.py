"""The text behind a linear model's ``summary()``."""

from __future__ import annotations

from typing import Any

import numpy as np

from loofit._inputs import Floats, Indices
from loofit._linear.coefficients import INTERCEPT, output_names, ranked
from loofit._report import (
    LEADING_FEATURES,
    Measures,
    encoding_notes,
    measures_table,
    shortened,
    squared_error_measures,
    table,
)

INFLUENTIAL_ROWS = 5
LISTED_TARGETS = 20
ASSESS = "With more features than rows, tuning flatters this error; loofit.assess allows for that."


def summarize(model: Any, measures: Measures) -> str:
    """For a model of one target."""
    coef = np.atleast_2d(model.coef_)
    target = f" of {shortened(model._target_names_[0])}" if model._target_names_ else ""
    l1, l2 = np.ravel(model.l1_)[0], np.ravel(model.l2_)[0]
    lines = [
        f"{type(model).__name__}{target}: {np.count_nonzero(coef.any(axis=0))} of {coef.shape[1]} "
        f"features, l1 = {l1:.4g}, l2 = {l2:.4g}",
        "",
        *measures_table(measures),
        f"Held out by leave-one-out ({np.ravel(model.loo_method_)[0]}): mean {model._error_name} "
        f"{np.ravel(model.loo_error_)[0]:.5g}, standard error "
        f"{np.ravel(model.loo_standard_error_)[0]:.3g}",
    ]
    if hasattr(model, "cv_error_"):
        lines.append(f"Cross-validated mean {model._error_name} {np.ravel(model.cv_error_)[0]:.5g}")
    if hasattr(model, "threshold_"):
        lines.append(f"Residuals beyond {model.threshold_:.4g} count in proportion to their size")
    return "\n".join([*lines, *_notes(model), "", *_leading(model), *_influential(model)])


def summarize_targets(model: Any) -> str:
    """A line for each of several targets."""
    names, effects = model.coef_names_, np.nan_to_num(np.abs(model.coef_ * model._scales_))
    rows = []
    for t, target in enumerate(output_names(model)[:LISTED_TARGETS]):
        measures = squared_error_measures(model.loo_error_[t], model.null_error_[t])
        leading = names[effects[t].argmax()] if effects[t].any() else ""
        size = np.count_nonzero(model.coef_[t])
        rows.append([target, *measures["RMSE"], measures["R²"][0], size, leading])
    more = len(effects) - len(rows)
    return "\n".join(
        [
            f"{type(model).__name__}: {len(effects)} targets and {len(names)} features",
            "",
            *table(["", "held-out RMSE", "null model", "R²", "features", "leading"], rows),
            *([f"and {more} more"] if more else []),
            *_notes(model),
        ]
    )


def most_influential(residuals: Floats, leverage: Floats) -> Indices:
    # The root of Cook's distance, up to a constant.
    influence = np.abs(residuals) * np.sqrt(leverage)
    return np.argsort(-influence, kind="stable")[:INFLUENTIAL_ROWS]


def row_name(model: Any, row: int) -> Any:
    labels = getattr(model, "_row_labels_", None)
    return row if labels is None else labels[row]


def _notes(model: Any) -> list[str]:
    copies = int(np.max(model.n_duplicates_))
    lines = [f"Leave-one-out kept {copies} copies with their originals"] if copies else []
    if model._n_rows_ is not None and np.shape(model.coef_)[-1] > model._n_rows_:
        lines.append(ASSESS)
    return lines + encoding_notes(model, "filled with the mean, and marked")


def _leading(model: Any) -> list[str]:
    coef, names, owners = np.atleast_2d(model.coef_), model.coef_names_, output_names(model)
    several, selected = len(coef) > 1, int(np.count_nonzero(coef))
    shown = min(selected, LEADING_FEATURES)
    rows = [
        [names[j], *[owners[k]] * several, coef[k, j], coef[k, j] * model._scales_[j]]
        for k, j in zip(*(ids[:shown] for ids in ranked(model)), strict=True)
    ]
    if hasattr(model, "fit_intercept") and not several:
        rows.append([INTERCEPT, float(np.ravel(model.intercept_)[0]), ""])
    odds = [f"Log-odds of {shortened(owners[0])}"] * (hasattr(model, "classes_") and not several)
    lines = table(["feature", *["class"] * several, "coefficient", "standardized"], rows)
    return odds + lines + [f"and {selected - shown} more in coef_table()"] * (selected > shown)


def _influential(model: Any) -> list[str]:
    # The per-row results of a Dask fit would take another pass over the data.
    if not isinstance(getattr(model, "leverage_", None), np.ndarray):
        return []
    leverage = model.leverage_.ravel()
    residuals = model.loo_residuals_.reshape(len(leverage), -1).max(axis=1)
    rows = (
        [row_name(model, i), residuals[i], leverage[i]]
        for i in most_influential(residuals, leverage)
    )
    return ["", *table(["Most influential rows", "LOO residual", "leverage"], rows)]
