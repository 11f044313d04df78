"""Finds the categorical columns of a table, and turns their labels into numbers."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
import scipy.sparse as sp

from loofit._inputs import Floats, check_columns, check_features, is_missing
from loofit._labels import codes_of
from loofit._options import by_column

Levels = dict[int, list[Any]]
"""The labels that each categorical column had in training, by column number."""


def learn_table(X: Any, estimator: Any, declared: Any) -> tuple[Floats, Levels]:
    """Return X as numbers, and its levels. The estimator records the feature names and count."""
    columns = {j for j, dtype in enumerate(_dtypes(X)) if _is_categorical(dtype)}
    if declared is None and not columns:
        return check_features(X, estimator, reset=True), {}
    X = _as_table(X, "X")
    check_columns(X, estimator, reset=True)
    columns.update(_positions(declared, X))
    levels = {j: _distinct(X, j, "X")[0] for j in sorted(columns)}
    for j, labels in levels.items():
        with suppress(TypeError):  # Labels of mixed types stay in order of appearance.
            levels[j] = sorted(labels)
    return _encode(X, levels, {}, "X"), levels


def read_table(X: Any, estimator: Any, name: str = "X") -> Floats:
    """Return X as numbers, after checking it against the columns that the estimator saw."""
    levels = estimator._levels_
    if not levels:
        values: Floats = check_features(X, estimator, name=name)
        return values
    X = _as_table(X, name)
    check_columns(X, estimator, reset=False)
    if not isinstance(levels, dict) or not all(
        j in range(X.shape[1]) and isinstance(labels, list) for j, labels in levels.items()
    ):
        raise ValueError("the fitted model is corrupt: its levels cannot come from a fit")
    return _encode(X, levels, estimator._label_kinds_, name)


def _dtypes(X: Any) -> list[Any]:
    return list(X.dtypes) if hasattr(X, "columns") and hasattr(X, "dtypes") else []


def _is_categorical(dtype: Any) -> bool:
    return type(dtype).__name__ in ("CategoricalDtype", "Categorical", "Enum")


def _as_table(X: Any, name: str) -> Any:
    if sp.issparse(X) or np.ma.is_masked(X):
        return check_features(X, name=name)
    if not _dtypes(X):
        X = np.asarray(X, dtype=None if hasattr(X, "dtype") else object)
        X = X.astype(object) if X.dtype.kind in "US" else X
    if len(X.shape) != 2 or 0 in X.shape:
        raise ValueError(f"{name} must have rows and columns, got shape {X.shape}.")
    return X


def _positions(declared: Any, X: Any) -> list[int]:
    """Return the column numbers that `categorical_features` stands for."""
    count = X.shape[1]
    if hasattr(declared, "keys") and all(
        isinstance(v, bool | np.bool_) for _, v in declared.items()
    ):
        declared = by_column("categorical_features", declared, X, default=False)
    items = np.atleast_1d(np.asarray([] if declared is None else declared, dtype=object)).tolist()
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != count:
            raise ValueError(
                f"categorical_features is a mask of {len(items)} values, but X has {count} columns."
            )
        return [j for j, chosen in enumerate(items) if chosen]
    names = list(getattr(X, "columns", ()))
    positions = []
    for item in items:
        if isinstance(item, str):
            if item not in names:
                raise ValueError(f"categorical_features names {item!r}, which X does not have.")
            positions.append(names.index(item))
        elif not isinstance(item, int | np.integer) or isinstance(item, bool):
            raise TypeError(
                f"categorical_features must hold column numbers, names or a mask, got {item!r}."
            )
        elif -count <= item < count:
            positions.append(int(item) % count)
        else:
            raise ValueError(
                f"categorical_features refers to column {item}, but X has {count} columns."
            )
    return positions


def _select(X: Any, columns: int | list[int]) -> Any:
    return getattr(X, "iloc", X)[:, columns]


def _distinct(X: Any, column: int, name: str) -> tuple[list[Any], Any]:
    """Return the distinct labels of a column, and each row's position among them."""
    values = np.asarray(_select(X, column))
    if values.dtype == object:
        seen: dict[Any, int] = {}
        positions: Any = [seen.setdefault(value, len(seen)) for value in values]
        labels = list(seen)
    else:
        distinct, positions = np.unique(values, return_inverse=True)
        # Dates keep their unit, and narrow floats their precision.
        typed = values.dtype.kind in "mM" or values.dtype in (np.float16, np.float32)
        labels = list(distinct) if typed else distinct.tolist()
    if any(map(is_missing, labels)):
        raise ValueError(f"{_title(X, column, name)} has missing values. Give them a label.")
    return labels, positions


def _title(X: Any, column: int, name: str) -> str:
    title = list(X.columns)[column] if hasattr(X, "columns") else column
    return f"Categorical column {title!r} of {name}"


def _encode(X: Any, levels: Levels, kinds: dict[int, set[str]], name: str) -> Floats:
    values = np.empty(X.shape)
    numeric = [j for j in range(X.shape[1]) if j not in levels]
    if numeric:
        values[:, numeric] = check_features(_select(X, numeric), name=name)
    for j, known in levels.items():
        labels, positions = _distinct(X, j, name)
        values[:, j] = np.array(codes_of(labels, known, kinds.get(j), _title(X, j, name)))[
            positions
        ]
    return values
