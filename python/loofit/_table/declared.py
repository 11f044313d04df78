"""The forms that ``categorical_features`` takes."""

from __future__ import annotations

from typing import Any

import numpy as np

from loofit._options import by_column


def declared_columns(declared: Any, X: Any) -> list[int]:
    """Return the column numbers that `categorical_features` stands for."""
    if declared is None:
        return []
    count = X.shape[1]
    if hasattr(declared, "keys") and all(
        isinstance(v, bool | np.bool_) for _, v in declared.items()
    ):
        declared = by_column("categorical_features", declared, X, default=False)
    if isinstance(declared, set | frozenset):
        declared = list(declared)
    items = np.atleast_1d(np.asarray(declared, dtype=object)).tolist()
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
