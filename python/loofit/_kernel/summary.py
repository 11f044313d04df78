"""The text behind a kernel estimator's ``summary()``."""

from __future__ import annotations

from typing import Any

import numpy as np

from loofit._kernel.terms import leading_pairs, terms_of
from loofit._report import (
    LEADING_FEATURES,
    Measures,
    encoding_notes,
    measures_table,
    shortened,
    table,
)
from loofit._table.frames import fitted_names

LEADING_PAIRS = 5


def summarize(model: Any, measures: Measures) -> str:
    target = f" of {shortened(model._target_names_[0])}" if model._target_names_ else ""
    single = hasattr(model, "bandwidth_")
    bandwidths = model.bandwidth_ if single else model.bandwidths_[-1]
    used = int(np.isfinite(bandwidths).sum())
    return "\n".join(
        [
            f"{type(model).__name__}{target}: {used} of {len(bandwidths)} features"
            + ("" if single else f", {_stages(model)}"),
            "",
            *measures_table(measures),
            "Held out by leave-one-out"
            if single
            else "Held out by the folds that chose the stages",
            *encoding_notes(model, "as a value of their own"),
            "",
            *_features(model, bandwidths, used),
            *_pairs(model),
        ]
    )


def _stages(model: Any) -> str:
    terms = sum(len(terms_of(one)) for one in model._native_models())
    kinds = [f"{terms} terms"] * (terms > 0) + ["joint stages"] * (model.joint_share_ > 0)
    return f"{' and '.join(kinds) or 'a constant'} in {model.n_stages_} stages"


def _features(model: Any, bandwidths: Any, used: int) -> list[str]:
    names, shares = fitted_names(model), getattr(model, "feature_importances_", None)
    order = np.lexsort(
        [np.isinf(bandwidths)] if shares is None else [np.isinf(bandwidths), -shares]
    )
    shown = min(used, LEADING_FEATURES)
    rows = [
        [
            names[j],
            *([] if shares is None else [f"{shares[j]:.1%}"]),
            "labels" if j in model._encoding_.levels else f"{bandwidths[j]:.3g}",
        ]
        for j in order[:shown]
    ]
    heads = ["feature", *["importance"] * (shares is not None), "narrowest bandwidth"]
    return table(heads, rows) + [f"and {used - shown} more"] * (used > shown)


def _pairs(model: Any) -> list[str]:
    names = fitted_names(model)
    rows = [
        [" & ".join(shortened(names[j], 18) for j in term.columns), f"{term.size:.3g}"]
        for term in leading_pairs(model._native_models())[:LEADING_PAIRS]
    ]
    return ["", *table(["Leading pairs", "standard deviation"], rows)] if rows else []
