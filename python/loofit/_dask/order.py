"""Whether the rows of two collections can be paired by position.

Dask promises no order after a join, sort or shuffle, and may choose another at every computation.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import dask.array as da

from loofit._inputs import is_dask

SHUFFLE = re.compile("shuffle|merge|join|sort_?values|set_?index", re.IGNORECASE)
REMEDY = (
    "Take X, y and the weights as columns of one Dask frame, after its last join, sort or "
    "shuffle, or persist that frame first."
)


@dataclass(frozen=True)
class Order:
    """The steps that have moved the rows of a collection since they were read."""

    shuffles: frozenset[str] = frozenset()
    """After these the order may differ between computations."""
    sorts: frozenset[str] = frozenset()
    """These give the same order every time, but not that of the source."""


def order_of(values: Any) -> Order:
    if not is_dask(values):
        return Order()
    if isinstance(values, da.Array):  # It may have been cut from a frame.
        names = {str(key[0] if isinstance(key, tuple) else key) for key in values.dask}
        return Order(frozenset(name for name in names if _is_frame_shuffle(name)))
    steps = list(values.expr.lower_completely().walk())
    return Order(
        frozenset(step._name for step in steps if SHUFFLE.search(type(step).__name__)),
        frozenset(step._name for step in steps if _permutes(step)),
    )


def needs_labels(name: str, values: Any, X: Any) -> bool:
    """Return whether only equal indexes can prove that `values` are in the order of X.

    Raises if nothing can.
    """
    ours, theirs = order_of(values), order_of(X)
    if ours == theirs:
        return False
    # A join numbers the rows of each partition afresh, so only a sorted index identifies a row.
    if all(
        has_index(rows) and (not order.shuffles or rows.known_divisions)
        for rows, order in [(values, ours), (X, theirs)]
    ):
        return True
    raise unpaired(name)


def has_index(values: Any) -> bool:
    return hasattr(values, "index") and not callable(values.index)


def unpaired(name: str) -> ValueError:
    return ValueError(
        f"{name} cannot be paired with the rows of X: a join, sort or shuffle has reordered one "
        f"of them (dd.from_pandas sorts by the index). {REMEDY}"
    )


def _is_frame_shuffle(task: str) -> bool:
    return bool(SHUFFLE.search(task)) and not task.startswith("rechunk")


def _permutes(step: Any) -> bool:
    kind = type(step).__name__
    return kind == "Sample" or (
        kind == "FromPandas"
        and step.operand("sort")
        and not step.operand("frame").index.is_monotonic_increasing
    )
