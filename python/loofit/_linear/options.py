"""The elastic net's options, as the plain dictionaries that native code takes."""

from __future__ import annotations

from numbers import Integral
from typing import Any, TypedDict

import numpy as np
import scipy.sparse as sp

from loofit._core import linear as native
from loofit._inputs import Floats, Folds, Indices
from loofit._options import by_column, choice, flag, numbers


class ModelOptions(TypedDict):
    variant: str
    fit_intercept: bool
    standardize: bool
    penalty_factor: Floats
    positive: bool
    max_features: int | None
    lower: Floats
    upper: Floats


class SearchOptions(TypedDict):
    model: ModelOptions
    l1: Floats
    l2: Floats
    loo: str
    smoothing: float
    rule: str
    relax: bool
    folds: Folds
    n_folds: int | None


def check_size(X: Any) -> None:
    """Refuse X past the limits before anything converts it."""
    if len(getattr(X, "shape", ())) == 2:
        native.check_size(X.shape[0], X.shape[1], "sparse" if sp.issparse(X) else "dense")


def model_options(
    X: Any,
    *,
    variant: Any,
    fit_intercept: Any,
    standardize: Any,
    penalty_factor: Any,
    positive: Any,
    max_features: Any,
    bounds: Any = None,
) -> ModelOptions:
    if max_features is not None:
        if not isinstance(max_features, Integral) or isinstance(max_features, bool):
            raise TypeError(f"max_features must be None or an integer, got {max_features!r}.")
        max_features = min(max(int(max_features), -1), 2**62)
    if bounds is not None and (
        not isinstance(bounds, tuple | list | np.ndarray) or len(bounds) != 2
    ):
        raise ValueError(
            f"bounds must be None or a pair (lower, upper), like (0, {{'x': 1}}), got {bounds!r}."
        )
    lower, upper = (None, None) if bounds is None else bounds
    return {
        "variant": choice("variant", variant, "naive", "corrected"),
        "fit_intercept": flag("fit_intercept", fit_intercept),
        "standardize": flag("standardize", standardize),
        "penalty_factor": numbers(
            "penalty_factor", by_column("penalty_factor", penalty_factor, X, 1)
        ),
        "positive": flag("positive", positive),
        "max_features": max_features,
        "lower": _limits(lower, X, -np.inf),
        "upper": _limits(upper, X, np.inf),
    }


def spread_over_features(options: ModelOptions, sources: Indices) -> None:
    """Give every feature the values of its source column."""
    columns = sources[-1] + 1
    if len(options["penalty_factor"]) not in (0, columns):
        raise ValueError(
            f"penalty_factor has {len(options['penalty_factor'])} entries, "
            f"but X has {columns} columns."
        )
    for name in ("penalty_factor", "lower", "upper"):
        if len(options[name]) == columns:
            options[name] = options[name][sources]


def _limits(side: Any, X: Any, absent: float) -> Floats:
    """One side of the bounds. It is empty if it limits nothing."""
    limits = numbers("bounds", by_column("bounds", side, X, absent))
    if np.ndim(side) == 1 and len(limits) != (columns := np.shape(X)[-1]):
        raise ValueError(
            f"bounds has {len(limits)} entries on one side, but X has {columns} columns."
        )
    return limits if (limits != absent).any() else np.empty(0)
