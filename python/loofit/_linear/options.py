"""Checks the types of the elastic net's options. Native code checks their values."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any, TypedDict

import numpy as np

from loofit._inputs import Floats, Folds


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


def is_second(name: str, value: Any, first: str, second: str) -> bool:
    if not isinstance(value, str) or value not in (first, second):
        raise ValueError(f"{name} must be {first!r} or {second!r}, got {value!r}.")
    return value == second


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def number(name: str, value: Any) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}.")
    return float(value)


def numbers(name: str, values: Any) -> Floats:
    """Return a number or a sequence of them as an array, which is empty only for None."""
    if values is None:
        return np.empty(0)
    try:
        array = np.atleast_1d(np.asarray(values))
    except ValueError:
        array = np.empty((0, 0))
    if array.dtype.kind not in "biuf" and not all(isinstance(v, Real) for v in array.flat):
        raise TypeError(f"{name} must be a number or a sequence of numbers, got {values!r}.")
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"{name} must be a number or a flat, non-empty sequence, got {values!r}.")
    return array.astype(np.float64)
