"""The elastic net's options, as the plain dictionaries that native code takes."""

from __future__ import annotations

from numbers import Integral
from typing import Any, TypedDict

import scipy.sparse as sp

from loofit._core import linear as native
from loofit._inputs import Floats, Folds
from loofit._options import by_column, choice, flag, numbers


class ModelOptions(TypedDict):
    variant: str
    fit_intercept: bool
    standardize: bool
    penalty_factor: Floats
    positive: bool
    max_features: int | None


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
) -> ModelOptions:
    if max_features is not None:
        if not isinstance(max_features, Integral) or isinstance(max_features, bool):
            raise TypeError(f"max_features must be None or an integer, got {max_features!r}.")
        max_features = min(max(int(max_features), -1), 2**62)
    return {
        "variant": choice("variant", variant, "naive", "corrected"),
        "fit_intercept": flag("fit_intercept", fit_intercept),
        "standardize": flag("standardize", standardize),
        "penalty_factor": numbers(
            "penalty_factor", by_column("penalty_factor", penalty_factor, X, 1)
        ),
        "positive": flag("positive", positive),
        "max_features": max_features,
    }
