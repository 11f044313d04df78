"""Turns data as users hold it into clean arrays, or says what is wrong with it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Number, Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold, check_cv
from sklearn.utils.validation import check_array, column_or_1d, validate_data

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

    With `compact`, float32 and sparse input stay so. With `estimator`, the feature names and
    count are recorded (`reset`) or compared. Native code checks that the values are finite.
    """
    clean = _as_floats(X, name, compact=compact, matrix=True)
    if estimator is not None:
        check_columns(X if hasattr(X, "columns") else clean, estimator, reset=reset)
    return clean


def check_columns(X: Any, estimator: Any, *, reset: bool) -> None:
    """Record or compare the feature names and count, without reading any value."""
    _check_column_order(X, None if reset else getattr(estimator, "feature_names_in_", None))
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    names = list(getattr(X, "columns", ())) if reset else []
    if names and all(isinstance(name, str) for name in names):
        # Not every scikit-learn release recognizes every polars frame.
        estimator.feature_names_in_ = np.array(names, dtype=object)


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
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        return np.full(rows, float(sample_weight))
    weights: Floats = _as_floats(sample_weight, "sample_weight")
    if weights.ndim != 1:
        raise ValueError(f"sample_weight must have one dimension, got shape {weights.shape}.")
    _check_length("sample_weight", len(weights), rows)
    return weights


def check_groups(groups: Any, rows: int) -> Indices | None:
    """Return labels of any sortable type as codes from 0."""
    if groups is None:
        return None
    labels = np.asarray(groups)
    if labels.ndim != 1:
        raise ValueError(f"groups must have one dimension, got shape {labels.shape}.")
    _check_length("groups", len(labels), rows)
    try:
        distinct, codes = np.unique(labels, return_inverse=True)
        if any(label is None or label != label for label in distinct):
            raise ValueError("groups contains a missing label.")
    except TypeError as error:
        raise ValueError(f"groups has missing labels or labels of mixed types: {error}") from None
    return codes


def check_folds(cv: Any, X: Any, y: Floats, groups: Indices | None) -> Folds:
    """Return the row numbers of each split. An integer shuffles, and keeps groups whole."""
    try:
        if isinstance(cv, Integral):
            cv = KFold(cv, shuffle=True, random_state=0) if groups is None else GroupKFold(cv)
        splits = list(check_cv(cv).split(X, y, groups))
        rows = np.arange(len(y))
        folds = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in splits]
    except (ValueError, TypeError, IndexError) as error:
        raise ValueError(f"cv cannot split these rows: {error}") from None
    if not folds:
        raise ValueError("cv gave no splits. A generator is used up by one fit; pass a list.")
    return folds


def check_threads(n_threads: Any) -> int:
    """Return the native thread count, where 0 stands for every available processor."""
    if n_threads is None:
        return 0
    if not isinstance(n_threads, Integral) or not 1 <= int(n_threads) <= MAX_THREADS:
        raise ValueError(f"n_threads must be None or from 1 to {MAX_THREADS}, got {n_threads!r}.")
    return int(n_threads)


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
    given, expected = list(X.columns), list(fitted_names)
    if given != expected and len(given) == len(expected) and set(given) == set(expected):
        at = next(j for j, name in enumerate(given) if name != expected[j])
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            "Feature names must be in the same order as they were in fit.\n"
            f"Column {at} of X is {given[at]!r}, but was {expected[at]!r}."
        )


def _as_floats(data: Any, name: str, *, compact: bool = False, matrix: bool = False) -> Any:
    dtypes = [np.float64, np.float32] if compact else [np.float64]
    plain = type(data) is np.ndarray and data.dtype in dtypes and data.size and data.flags.aligned
    if plain and (data.ndim == 2 or (data.ndim == 1 and not matrix)):
        return data  # check_array would cost more than a small fit.
    if is_dask(data):
        data = data.compute()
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
