"""Turns data as users hold it into clean arrays, or says what is wrong with it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral, Number, Real
from typing import Any

import joblib
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from loofit._core import available_threads

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Folds = list[tuple[Indices, Indices]]

MAX_THREADS = 1024


def is_dask(data: object) -> bool:
    return hasattr(data, "__dask_graph__")


def check_features(
    X: Any, estimator: Any = None, *, reset: bool = False, compact: bool = False, name: str = "X"
) -> Any:
    """Return X as an aligned float64 matrix, without a copy if it already is one.

    With `compact`, float32, sparse and memory-mapped input stay so. With `estimator`, the
    feature names and count are recorded (`reset`) or compared. Native code checks that the values
    are finite.
    """
    clean = _as_floats(X, name, compact=compact, matrix=True)
    if estimator is not None:
        check_columns(X if hasattr(X, "columns") else clean, estimator, reset=reset)
    return clean


def check_columns(X: Any, estimator: Any, *, reset: bool) -> None:
    """Record or compare the feature names and count, without reading any value."""
    if not reset:
        _check_column_order(X, getattr(estimator, "feature_names_in_", estimator._columns_))
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    if not reset:
        return
    names = list(getattr(X, "columns", ()))
    estimator._columns_ = None
    if names and all(isinstance(name, str) for name in names):
        # Not every scikit-learn release recognizes every polars frame.
        estimator.feature_names_in_ = np.array(names, dtype=object)
    elif names:
        estimator._columns_ = [_plain_name(name) for name in names]


def check_response(
    y: Any, rows: int | None, *, multi_output: bool = False, name: str = "y"
) -> Floats:
    """Return y as float64, with one dimension or, if `multi_output`, up to two."""
    if y is None:
        raise ValueError(f"fit requires {name} to be passed, but the target {name} is None.")
    values: Floats = _as_floats(y, name)
    if values.ndim > 1 and not multi_output:
        values = column_or_1d(values, warn=True)
    if rows is not None:
        _check_length(name, len(values), rows)
    return values


def check_weights(sample_weight: Any, rows: int) -> Floats | None:
    return check_per_row("sample_weight", sample_weight, rows)


def check_per_row(name: str, values: Any, rows: int) -> Floats | None:
    """Return a number for every row, from one for all of them or one for each."""
    if values is None:
        return None
    if isinstance(values, Real):
        return np.full(rows, float(values))
    clean: Floats = _as_floats(values, name)
    if clean.ndim != 1:
        raise ValueError(f"{name} must have one dimension, got shape {clean.shape}.")
    _check_length(name, len(clean), rows)
    return clean


def is_missing(label: Any) -> bool:
    # pandas' NA is not even unequal to itself.
    return label is None or str(label == label) != "True"


def check_groups(groups: Any, rows: int) -> Indices | None:
    return None if groups is None else check_labels("groups", groups, rows)[1]


def check_labels(name: str, values: Any, rows: int) -> tuple[NDArray[Any], Indices]:
    """Return the distinct labels, of any sortable type, and each row's position among them."""
    if is_dask(values):
        values = _computed(values, name)
    if np.ma.is_masked(values):
        raise ValueError(f"{name} contains a masked (missing) label.")
    # NumPy would turn a NaN among text into the label "nan".
    labels = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    if labels.ndim != 1:
        raise ValueError(f"{name} must have one dimension, got shape {labels.shape}.")
    _check_length(name, len(labels), rows)
    try:
        distinct, codes = np.unique(labels, return_inverse=True)
        if any(map(is_missing, distinct)):
            raise ValueError(f"{name} contains a missing label, such as NaN.")
    except TypeError as error:
        raise ValueError(f"{name} has missing labels or labels of mixed types: {error}") from None
    return distinct, codes


def check_folds(cv: Any, X: Any, y: NDArray[Any], groups: Any) -> Folds:
    """Return the row numbers of each split. A splitter gets `groups` as the user gave them."""
    try:
        splits = list(check_cv(cv).split(X, y, groups))
        rows = np.arange(len(y))
        folds = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in splits]
    except (ValueError, TypeError, IndexError) as error:
        raise ValueError(f"cv cannot split these rows: {error}") from None
    if not folds:
        raise ValueError("cv gave no splits. A generator is used up by one fit; pass a list.")
    return folds


def check_threads(n_threads: Any) -> int:
    if n_threads is None:
        return min(available_threads(), _processor_quota())
    if not isinstance(n_threads, Integral) or not 1 <= int(n_threads) <= MAX_THREADS:
        raise ValueError(f"n_threads must be None or from 1 to {MAX_THREADS}, got {n_threads!r}.")
    return int(n_threads)


@cache
def _processor_quota() -> int:
    """It allows for a container's limit, and takes longer to read than a small fit does."""
    return int(joblib.cpu_count())


def check_level(level: Any) -> float:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(f"level must lie strictly between 0 and 1, got {level!r}.")
    return float(level)


@contextmanager
def naming_columns(X: Any) -> Iterator[None]:
    """Add the frame's own column name to a native error about a column of X."""
    try:
        yield
    except ValueError as error:
        found = re.fullmatch(r"X\w* contains .*, column (\d+)", str(error))
        if found is None or not hasattr(X, "columns"):
            raise
        raise ValueError(f"{error} ({list(X.columns)[int(found[1])]!r})") from None


def _check_length(name: str, length: int, rows: int) -> None:
    if length != rows:
        raise ValueError(f"{name} has {length} rows, but X has {rows}.")


def _check_column_order(X: Any, fitted_names: Any) -> None:
    if fitted_names is None or not hasattr(X, "columns"):
        return
    given, expected = list(map(_plain_name, X.columns)), list(fitted_names)
    if given == expected or len(given) != len(expected):
        return
    known = set(expected)
    moved = [j for j, name in enumerate(given) if name != expected[j] and name in known]
    if moved:
        at = moved[0]
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            "Feature names must be in the same order as they were in fit.\n"
            f"Column {at} of X is {given[at]!r}, but was {expected[at]!r}."
        )


def _plain_name(name: Any) -> Any:
    """A column's name in a form that can be saved without its library."""
    if isinstance(name, str | int):
        return name
    return float(name) if isinstance(name, Real) and name == name else str(name)


def _computed(data: Any, name: str) -> Any:
    """Return a Dask collection that goes with rows in memory."""
    from loofit._dask.order import Order, order_of, unpaired

    if order_of(data) != Order():
        raise unpaired(name)
    return data.compute()


def _as_floats(data: Any, name: str, *, compact: bool = False, matrix: bool = False) -> Any:
    dtypes = [np.float64, np.float32] if compact else [np.float64]
    plain = type(data) is np.ndarray and data.dtype in dtypes and data.size and data.flags.aligned
    if plain and (data.ndim == 2 or (data.ndim == 1 and not matrix)):
        return data  # check_array would cost more than a small fit.
    if compact and isinstance(data, np.memmap) and data.ndim == 2 and data.dtype.kind in "biuf":
        return data  # Native code converts it as it reads.
    if is_dask(data):
        data = data.compute() if matrix else _computed(data, name)
    if np.ma.is_masked(data):
        raise ValueError(f"{name} contains masked (missing) values.")
    _reject_non_numbers(data, name)
    try:
        clean = check_array(
            data,
            accept_sparse=["csc", "csr"] if compact else False,
            dtype=dtypes,
            ensure_all_finite=False,
            ensure_2d=matrix,
            input_name=name,
        )
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name} is not usable: {error}") from None
    except TypeError as error:
        raise TypeError(f"{name} is not usable: {error}") from None
    if sp.issparse(clean):
        return clean
    if clean.ndim == 0:
        raise ValueError(f"{name} must be an array, got a single value.")
    return np.require(np.asarray(clean), clean.dtype.newbyteorder("="), "A")


def _reject_non_numbers(data: Any, name: str) -> None:
    """Refuse text, categories and dates, which NumPy might otherwise turn into numbers."""
    if hasattr(data, "columns") and hasattr(data, "dtypes"):
        dtypes = list(data.dtypes)
        suspects = {dtype for dtype in set(dtypes) if not _is_numeric(dtype)}
        for column, dtype in zip(data.columns, dtypes, strict=True) if suspects else ():
            if dtype in suspects and not _holds_only_numbers(data[column]):
                raise ValueError(
                    f"Column {column!r} of {name} holds {dtype} values that are not all numbers. "
                    "Encode it as numbers or drop it."
                )
    elif hasattr(data, "dtype") and str(data.dtype) != "object" and not _is_numeric(data.dtype):
        if getattr(data.dtype, "kind", None) == "c":
            raise ValueError(f"Complex data not supported in {name}.")
        raise ValueError(f"{name} holds {data.dtype} values, not numbers.")


def _is_numeric(dtype: Any) -> bool:
    if hasattr(dtype, "is_numeric"):  # polars
        return bool(dtype.is_numeric()) or str(dtype) == "Boolean"
    return getattr(dtype, "kind", "f") in "biuf" or str(dtype).startswith("decimal")


def _holds_only_numbers(column: Any) -> bool:
    return str(column.dtype).lower() == "object" and all(
        isinstance(value, Number | np.bool_) for value in column
    )
