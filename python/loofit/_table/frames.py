"""The container of X, and the names of its columns and rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from loofit._inputs import is_dask

_OF_FRAMES = ("columns", "dtypes", "to_numpy")
_BAD_CELL = re.compile(r"(\w+) (.*) in row (\d+), column (\d+)")


class GapError(ValueError):
    """Native code met a missing value in X."""


def opened(X: Any) -> Any:
    """Return a table of any library as a pandas, polars or Dask frame. Arrays stay as they are."""
    if isinstance(X, np.ndarray) or all(hasattr(type(X), name) for name in _OF_FRAMES):
        return X
    if is_dask(X):
        return X.to_frame() if hasattr(type(X), "to_frame") and X.ndim == 1 else X
    # Arrow and xarray know best what their index is.
    if hasattr(type(X), "dims") or (hasattr(X, "to_pandas") and not hasattr(X, "dtype")):
        X = X.to_pandas()
    frame = nw.from_native(X, pass_through=True, allow_series=True)
    if isinstance(frame, nw.LazyFrame):
        return opened(frame.collect().to_native())
    return frame.to_frame().to_native() if isinstance(frame, nw.Series) else X


def column_names(X: Any) -> list[Any] | None:
    names: Any = getattr(X, "columns", None)
    listed: list[Any] | None = names.tolist() if hasattr(names, "tolist") else names
    return listed


def row_labels(X: Any) -> NDArray[Any] | None:
    """Return a copy of the index, unless it only counts the rows."""
    index = getattr(X, "index", None)
    if not hasattr(index, "equals"):
        return None
    labels = np.array(index)
    counts = labels.dtype.kind in "iu" and np.array_equal(labels, np.arange(len(labels)))
    return None if counts else labels


def target_names(y: Any) -> list[str] | None:
    if getattr(y, "ndim", 1) == 1 and hasattr(y, "dtype"):
        name = getattr(y, "name", None)
        return [name] if isinstance(name, str) and name and hasattr(y, "to_frame") else None
    names = column_names(opened(y)) if hasattr(type(y), "shape") else None
    return names if names and all(isinstance(name, str) for name in names) else None


def check_columns(X: Any, estimator: Any, *, reset: bool) -> None:
    """Record or compare the feature names and count, without reading any value."""
    names = column_names(X)
    if not reset:
        fitted = getattr(estimator, "feature_names_in_", None)
        expected = estimator._columns_ if fitted is None else fitted.tolist()
        if names == expected and X.shape[1] == estimator.n_features_in_:
            return
        _check_not_a_row(X, expected or [])
        _check_order(names or [], expected or [])
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    if not reset:
        return
    estimator._columns_ = None
    if names and all(isinstance(name, str) for name in names):
        # Not every scikit-learn release recognizes every polars frame.
        estimator.feature_names_in_ = np.array(names, dtype=object)
    elif names:
        estimator._columns_ = [_plain_name(name) for name in names]


def fitted_names(estimator: Any) -> list[Any]:
    """The names of the columns that an estimator was fitted to: x0, x1 and so on for an array."""
    names = getattr(estimator, "feature_names_in_", estimator._columns_)
    return [f"x{j}" for j in range(estimator.n_features_in_)] if names is None else list(names)


def title_of(X: Any, column: int, name: str) -> str:
    names = column_names(X)
    return f"Column {names[column] if names else column!r} of {name}"


@contextmanager
def naming_cells(X: Any, source_of: Callable[[int], int] = int) -> Iterator[None]:
    """Add the frame's own names to a native error about a cell, whose column has a source in X."""
    try:
        yield
    except ValueError as error:
        found = _BAD_CELL.fullmatch(str(error))
        if found is None:
            raise
        argument, value, row, column = found[1], found[2], int(found[3]), int(found[4])
        labels, names = row_labels(X) if "_val" not in argument else None, None
        if argument.startswith("X"):
            column, names = source_of(column), column_names(X)
        message = f"{argument} {value} in row {row}"
        message += "" if labels is None else f" (label {labels[row : row + 1].tolist()[0]!r})"
        if argument.startswith("X") or column > 0:
            message += f", column {column}" + (f" ({names[column]!r})" if names else "")
        raise (GapError if (argument, value) == ("X", "contains NaN") else ValueError)(
            message
        ) from None


def _check_not_a_row(X: Any, expected: list[Any]) -> None:
    if not (X.shape[1] == 1 < len(expected) and hasattr(getattr(X, "index", None), "equals")):
        return
    if list(map(_plain_name, X.index)) == expected:
        raise ValueError(
            "X is one row held as a Series, which counts as one feature. "
            "Select the row as a frame, as in frame.iloc[[0]]."
        )


def _check_order(names: list[Any], expected: list[Any]) -> None:
    given = list(map(_plain_name, names))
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
