"""Turns every column of a table into numbers: its values, elapsed days, or positions of labels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from loofit._inputs import Floats, check_features, frame_numbers, is_dask, is_missing, is_numeric
from loofit._labels import kinds_of, nanoseconds
from loofit._table.frames import title_of

SECONDS_PER_DAY = 86_400
BLOCK_ROWS = 65_536


@dataclass
class Table:
    """X as a matrix, with NaN in its gaps."""

    values: Any
    kinds: dict[int, str] = field(default_factory=dict)
    """Of the columns that are not numbers: dates, durations, text, or declared categories."""
    labels: dict[int, list[Any]] = field(default_factory=dict)
    """What the values of the last two kinds are positions in."""


def as_table(X: Any, name: str = "X") -> Any:
    """Return an opened X as a frame, or as a matrix of numbers or objects."""
    if is_dask(X):
        X = X.compute()
    if hasattr(X, "columns") or sp.issparse(X):
        return X
    if isinstance(X, dict):
        raise TypeError(f"{name} is a dict. Pass a frame, such as pandas.DataFrame([row]).")
    if isinstance(X, list | tuple):
        cells = np.asarray(X, dtype=object)
        if cells.ndim == 2 and not kinds_of(cells.ravel()) <= {"numbers"}:
            return cells
    elif isinstance(X, np.ndarray) and X.ndim == 2 and not np.ma.is_masked(X):
        return X if type(X) is np.ndarray or X.dtype.kind in "biuf" else np.asarray(X)
    return check_features(X, name=name)


def is_plain(X: Any) -> bool:
    """Whether the types of a table's columns all are numbers."""
    return all(map(is_numeric, set(X.dtypes) if hasattr(X, "columns") else [X.dtype]))


def read_cells(
    X: Any, categorical: Collection[int], name: str = "X", *, compact: bool = False
) -> Table:
    """`categorical` columns hold labels, whatever their type. `compact` is `check_features`'s."""
    if not categorical and (numbers := frame_numbers(X)) is not None:
        X = numbers
    if 0 in X.shape:
        X = np.empty(X.shape)
    if (not categorical and is_plain(X)) or 0 in X.shape:
        return Table(check_features(X, compact=compact, name=name))
    if sp.issparse(X):
        raise ValueError(f"{name} is sparse, so it cannot hold the labels of categorical columns.")
    table = Table(np.empty(X.shape))
    for j, cells, declared in _columns(X, categorical, table.values, name):
        try:
            kind, labels, table.values[:, j] = _read_column(cells, declared=declared)
        except TypeError as error:
            raise TypeError(
                f"{title_of(X, j, name)} is not usable ({error}): each cell of this argument must "
                "be a string, a number, a date or another label."
            ) from None
        except OverflowError as error:
            raise ValueError(f"{title_of(X, j, name)} is not usable: {error}") from None
        if kind != "numbers":
            table.kinds[j] = kind
        if labels is not None:
            table.labels[j] = labels
    return table


def _columns(
    X: Any, categorical: Collection[int], values: Floats, name: str
) -> Iterator[tuple[int, Any, bool]]:
    """Copy the plain columns to `values`. Yield each other one, and whether it is categorical."""
    frame = nw.from_native(X, eager_only=True) if hasattr(X, "columns") else None
    dtypes = [X.dtype] * X.shape[1] if frame is None else list(X.dtypes)
    plain = [j for j, dtype in enumerate(dtypes) if j not in categorical and is_numeric(dtype)]
    if plain:
        numbers = X[:, plain] if frame is None else frame[:, plain].to_native()
        values[:, plain] = check_features(numbers, name=name)
    names = [] if frame is None else frame.columns
    for j in sorted(set(range(len(dtypes))).difference(plain)):
        if frame is None:
            cells, declared = X[:, j], False
        else:
            series = frame.get_column(names[j])
            dtype = series.dtype
            declared = dtype in (nw.Categorical, nw.Enum)
            cells = series if dtype == nw.String else series.to_numpy()
            if (declared or j in categorical) and not dtype.is_float() and dtype != nw.String:
                cells = _exact(series, cells)
        if isinstance(cells, np.ndarray) and cells.dtype.kind == "c":
            raise ValueError(f"Complex data not supported in {name}.")
        yield j, cells, declared or j in categorical


def _exact(series: Any, cells: Any) -> Any:
    """Beside a gap, integers come as floats, which cannot tell large ones apart."""
    if cells.dtype.kind != "f" or not (gaps := np.isnan(cells)).any():
        return cells
    exact = np.full(len(cells), None)
    exact[~gaps] = series.drop_nulls().to_list()
    return exact


def _read_column(cells: Any, *, declared: bool) -> tuple[str, list[Any] | None, Any]:
    """`cells` is an array, or a series of text."""
    if isinstance(cells, nw.Series):
        return _read_labels(*_distinct_objects(cells), declared=declared)
    if cells.ndim != 1:
        raise TypeError("it is nested")
    if not declared and cells.dtype.kind in "biuf":
        return "numbers", None, cells
    if not declared and cells.dtype.kind in "mM":
        dates = cells.dtype.kind == "M"
        elapsed = cells - np.datetime64(0, "D") if dates else cells
        days = elapsed / np.timedelta64(1, "s") / SECONDS_PER_DAY
        return "dates" if dates else "durations", None, days
    return _read_labels(*_distinct(cells), declared=declared)


def _read_labels(
    distinct: list[Any], positions: NDArray[np.intp], *, declared: bool
) -> tuple[str, list[Any] | None, Any]:
    present = [i for i, label in enumerate(distinct) if not _is_gap(label)]
    labels = [distinct[i] for i in present]
    kinds, numbers = kinds_of(labels), np.full(len(distinct), np.nan)
    if not declared and kinds <= {"numbers"}:
        numbers[present] = list(map(float, labels))
        return "numbers", None, numbers[positions]
    if not declared and kinds in ({"dates"}, {"durations"}):
        numbers[present] = [nanoseconds(label) / 10**9 / SECONDS_PER_DAY for label in labels]
        return kinds.pop(), None, numbers[positions]
    numbers[present] = np.arange(len(labels))
    return "categories" if declared else "text", labels, numbers[positions]


def _is_gap(label: Any) -> bool:
    # An empty field of a CSV file is missing to some readers, and empty text to others.
    return not label if isinstance(label, str) else is_missing(label)


def _distinct(cells: NDArray[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    """Return the distinct values, and each row's position among them."""
    if cells.dtype.kind in "OUST":
        return _distinct_objects(cells)
    distinct, positions = np.unique(cells, return_inverse=True)
    # Dates keep their unit, and narrow floats their precision.
    typed = cells.dtype.kind in "mM" or cells.dtype in (np.float16, np.float32)
    return list(distinct) if typed else distinct.tolist(), positions


def _distinct_objects(cells: Any) -> tuple[list[Any], NDArray[np.intp]]:
    """In blocks, since a Python string for every row would outweigh the table."""
    seen: dict[Any, int] = defaultdict(count().__next__)
    positions = np.empty(len(cells), np.intp)
    for first in range(0, len(cells), BLOCK_ROWS):
        block = cells[first : first + BLOCK_ROWS] if len(cells) > BLOCK_ROWS else cells
        values = np.asarray(block).tolist()
        positions[first : first + BLOCK_ROWS] = np.fromiter(map(seen.__getitem__, values), np.intp)
    return list(seen), positions
