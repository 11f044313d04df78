"""Checks the types of options. Native code checks their values."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np

from loofit._inputs import Floats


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
