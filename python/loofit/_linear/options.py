"""The elastic net's options, as the plain dictionaries that native code takes."""

from __future__ import annotations

from numbers import Integral
from typing import Any, TypedDict

from loofit._inputs import Floats, Folds
from loofit._options import flag, is_second, numbers


class ModelOptions(TypedDict):
    corrected: bool
    fit_intercept: bool
    standardize: bool
    penalty_factor: Floats
    positive: bool
    max_features: int | None


class SearchOptions(TypedDict):
    model: ModelOptions
    l1: Floats
    l2: Floats
    exact: bool
    smoothing: float
    one_standard_error: bool
    relax: bool
    folds: Folds
    copies_follow: bool


def model_options(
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
        "corrected": is_second("variant", variant, "naive", "corrected"),
        "fit_intercept": flag("fit_intercept", fit_intercept),
        "standardize": flag("standardize", standardize),
        "penalty_factor": numbers("penalty_factor", penalty_factor),
        "positive": flag("positive", positive),
        "max_features": max_features,
    }
