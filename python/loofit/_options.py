"""Checks the types of options. Native code checks their values."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from loofit._inputs import Floats


def choice(name: str, value: Any, *allowed: str) -> str:
    if not isinstance(value, str) or value not in allowed:
        listed = ", ".join(map(repr, allowed[:-1]))
        raise ValueError(f"{name} must be {listed} or {allowed[-1]!r}, got {value!r}.")
    return value


def integer(name: str, value: Any, expected: str = "an integer") -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be {expected}, got {value!r}.")
    if abs(int(value)) >= 2**31:
        raise ValueError(f"{name} is out of range, got {value}.")
    return int(value)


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


def by_column(name: str, values: Any, X: Any, default: Any = None) -> Any:
    """Return a mapping or a pandas Series as a list in the order of the columns of X.

    Columns that it does not name get `default`, if there is one. Other values pass unchanged.
    """
    if not hasattr(values, "keys"):
        return values
    names = list(values.keys())
    columns = list(X.columns) if hasattr(X, "columns") else list(range(np.shape(X)[-1]))
    unknown = set(names).difference(columns)
    if unknown and not isinstance(values, Mapping) and names == list(range(len(names))):
        return values  # A Series that nobody gave names.
    if unknown:
        first = next(key for key in names if key in unknown)
        remedy = "" if hasattr(X, "columns") else " Pass X as a frame, or the values as an array."
        raise ValueError(f"{name} names {first!r}, which X does not have.{remedy}")
    if names == columns:
        return [value for _, value in values.items()]
    given = dict(values.items())
    if len(given) < len(names):
        raise ValueError(f"{name} names a column twice.")
    if default is None and (absent := [column for column in columns if column not in given]):
        raise ValueError(f"{name} has no value for column {absent[0]!r} of X.")
    return [given.get(column, default) for column in columns]
