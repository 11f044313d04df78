"""Turns numbers and per-row arguments into clean arrays, or says what is wrong with them."""

from __future__ import annotations

from functools import cache
from numbers import Integral, Number, Real
from typing import Any

import joblib
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_array, column_or_1d

from loofit._core import available_threads

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Folds = list[tuple[Indices, Indices]]

MAX_THREADS = 1024


def is_dask(data: object) -> bool:
    # xarray has the method too, whatever it holds.
    return hasattr(type(data), "__dask_graph__") and not hasattr(type(data), "dims")


def check_features(X: Any, *, compact: bool = False, name: str = "X") -> Any:
    """Return numbers as an aligned float64 matrix, without a copy if they already are one.

    With `compact`, float32, sparse and memory-mapped input stay so. Native code checks the values.
    """
    return _as_floats(X, name, compact=compact, matrix=True)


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
        if not any(map(is_missing, distinct)):
            return distinct, codes
    except TypeError as error:
        if not any(map(is_missing, labels)):
            raise ValueError(f"{name} has labels of mixed types: {error}") from None
    row = next(row for row, label in enumerate(labels) if is_missing(label))
    raise ValueError(f"{name} has missing labels, such as NaN, in row {row}, column 0")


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


def _check_length(name: str, length: int, rows: int) -> None:
    if length != rows:
        raise ValueError(f"{name} has {length} rows, but X has {rows}.")


def _computed(data: Any, name: str) -> Any:
    """Return a Dask collection that goes with rows in memory."""
    from loofit._dask.order import Order, order_of, unpaired

    if order_of(data) != Order():
        raise unpaired(name)
    return data.compute()


def frame_numbers(data: Any) -> NDArray[Any] | None:
    """Return the array of a dense frame or series of plain numbers, and None for anything else."""
    if not hasattr(type(data), "to_numpy") or hasattr(type(data), "column_names"):
        return None
    dtypes = set(data.dtypes) if hasattr(type(data), "columns") else {getattr(data, "dtype", None)}
    if not all(
        dtype is not None and is_numeric(dtype) and not hasattr(dtype, "fill_value")
        for dtype in dtypes
    ):
        return None
    values: NDArray[Any] = data.to_numpy()
    return values if values.dtype.kind in "biuf" else None


def _as_floats(data: Any, name: str, *, compact: bool = False, matrix: bool = False) -> Any:
    if hasattr(type(data), "collect"):
        data = data.collect()
    if (numbers := frame_numbers(data)) is not None:
        data = numbers
    dtypes = [np.float64, np.float32] if compact else [np.float64]
    plain = type(data) is np.ndarray and data.dtype.kind in "biuf" and data.size
    if plain and (data.ndim == 2 or (data.ndim == 1 and not matrix)):
        # check_array would cost more than a small fit.
        return data if data.dtype in dtypes and data.flags.aligned else data.astype(np.float64)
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
        suspects = {dtype for dtype in set(data.dtypes) if not is_numeric(dtype)}
        for column, dtype in zip(data.columns, data.dtypes, strict=True) if suspects else ():
            if dtype in suspects and not _holds_only_numbers(data[column]):
                raise ValueError(
                    f"Column {column!r} of {name} holds {dtype} values that are not all numbers. "
                    "Encode it as numbers or drop it."
                )
    elif hasattr(data, "dtype") and str(data.dtype) != "object" and not is_numeric(data.dtype):
        if getattr(data.dtype, "kind", None) == "c":
            raise ValueError(f"Complex data not supported in {name}.")
        raise ValueError(f"{name} holds {data.dtype} values, not numbers.")


def is_numeric(dtype: Any) -> bool:
    if hasattr(dtype, "is_numeric"):  # polars
        return bool(dtype.is_numeric()) or str(dtype) == "Boolean"
    return getattr(dtype, "kind", "f") in "biuf" or str(dtype).startswith("decimal")


def _holds_only_numbers(column: Any) -> bool:
    return str(column.dtype).lower() == "object" and all(
        isinstance(value, Number | np.bool_) for value in column
    )
