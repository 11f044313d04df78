"""The rows of a Dask collection, with the matching blocks of y and the weights."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Sequence
from functools import partial, reduce
from numbers import Real
from typing import Any, TypeVar
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import delayed

from loofit._dask.order import has_index, needs_labels, order_of, unpaired
from loofit._inputs import Floats, check_response, is_dask
from loofit._table.frames import GapError, naming_cells

T = TypeVar("T")
MERGE_WIDTH = 8


def empty_like(X: Any) -> Any:
    """Return the columns of a collection, with no rows."""
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, got {X.ndim}.")
    if not isinstance(X, da.Array):
        return X._meta
    if np.isnan(X.shape[1]):
        raise ValueError("X has an unknown number of columns; call X.compute_chunk_sizes().")
    return np.empty((0, X.shape[1]), X.dtype)


class Blocks:
    """Blocks of X, each with its rows of the `others`, which are passed on by name.

    A task is called as ``task(X, **others)`` on every block that has rows. Its node in the graph
    is named after `label`. The others are numbers, but for those named in `labels`.
    """

    def __init__(self, label: str, X: Any, labels: Collection[str] = (), **others: Any) -> None:
        self._label, self._labels = label, labels
        self._X, self._given = X, others
        self._read: Callable[[Any], Any] | None = None
        self._source_of: Callable[[int], int] = int
        self._counts = _row_counts(X)
        self._x = _row_blocks(X)
        self._shuffled = bool(order_of(X).shuffles)
        self._others = {name: self._align(name, values) for name, values in others.items()}

    def reading(self, read: Callable[[Any], Any], source_of: Callable[[int], int]) -> Blocks:
        """Return blocks whose tasks get ``read(X)``, in which each column has a source in X."""
        blocks = copy.copy(self)
        blocks._read, blocks._source_of = read, source_of
        return blocks

    def total(self, task: Callable[..., T], merge: Callable[[T, T], T]) -> T:
        """Read the rows once, and merge the results of all blocks."""
        # A fixed tree, so that the result does not depend on which worker finishes first.
        results = self._map(task)
        while len(results) > 1:
            results = [
                delayed(_merge_present)(merge, *results[first : first + MERGE_WIDTH])
                for first in range(0, len(results), MERGE_WIDTH)
            ]
        unknown = np.isnan(self._counts).any()
        lengths = [delayed(_rows)(block) for block in self._x] if unknown else self._counts
        total, self._counts = compute(results[0], lengths)
        if total is None:
            raise ValueError("X has no rows.")
        merged: T = total
        return merged

    def per_row(
        self, task: Callable[..., Sequence[Floats]], parts: int, trailing: tuple[int, ...]
    ) -> list[Any]:
        """Return lazily the first `parts` results of `task`, each of shape (rows, *trailing).

        They are arrays, unless X has no lasting order. They are then columns of its frame.
        """
        framed = all(has_index(v) and is_dask(v) for v in self._given.values() if _is_per_row(v))
        if self._shuffled and has_index(self._X) and framed:
            return [self._as_column(task, part, trailing) for part in range(parts)]
        results = self._map(task)
        return [
            _stack(
                [delayed(_part)(result, part, trailing) for result in results],
                self._counts,
                trailing,
            )
            for part in range(parts)
        ]

    def _as_column(self, task: Callable[..., Any], part: int, trailing: tuple[int, ...]) -> Any:
        names, task = list(self._given), partial(_on_features, task, self._read, self._source_of)

        def column(X: Any, *others: Any) -> Any:
            result = task(X, **dict(zip(names, others, strict=True))) if len(X) else None
            values = _part(result, part, trailing)
            return (type(X) if trailing else X._constructor_sliced)(values, index=X.index)

        meta = column(self._X._meta, *names)
        return self._X.map_partitions(column, *self._given.values(), meta=meta)

    def _align(self, name: str, values: Any) -> Sequence[Any]:
        if not _is_per_row(values):
            return [values] * len(self._x)
        by_label = needs_labels(name, values, self._X)
        if is_dask(values) and self._is_cut_alike(values):
            blocks = _row_blocks(values)  # Each block's length is checked as it is read.
        elif self._shuffled and not by_label:
            raise unpaired(name)
        else:
            blocks = self._cut(name, values, keep_type=name in self._labels)
        if not by_label:
            return blocks
        indexes = self._cut(name, values.index.to_series(), keep_type=True)
        unique = self._shuffled or bool(order_of(values).shuffles)
        return [
            delayed(_if_labels_agree)(name, block, index, x, unique=unique)
            for block, index, x in zip(blocks, indexes, self._x, strict=True)
        ]

    def _is_cut_alike(self, values: Any) -> bool:
        counts = _row_counts(values)
        return bool(
            np.isnan(counts).any()
            and np.isnan(self._counts).any()
            and len(counts) == len(self._x)
            and getattr(values, "divisions", None) == getattr(self._X, "divisions", None)
        )

    def _cut(self, name: str, values: Any, *, keep_type: bool = False) -> list[Any]:
        """Cut `values` as X is, by position. They become floats, unless `keep_type`."""
        if not is_dask(values):
            array = (
                np.asarray(values)
                if keep_type
                else check_response(values, None, multi_output=True, name=name)
            )
            values = da.from_array(array, -1 if keep_type else "auto", name=False)
        elif np.isnan(_row_counts(values)).any():
            blocks = _row_blocks(values)
            trailing = values.shape[1:] if values.ndim > 1 else ()
            lengths = compute(*map(delayed(_rows), blocks))
            values = _stack([delayed(np.asanyarray)(block) for block in blocks], lengths, trailing)
        if np.isnan(self._counts).any():
            self._counts = compute(*map(delayed(_rows), self._x))
        if values.shape[:1] != (sum(self._counts),):
            raise ValueError(
                f"{name} has shape {values.shape}, but X has {sum(self._counts)} rows."
            )
        if values.chunks[0] == self._counts:
            return _row_blocks(values)
        # Rechunking drops empty chunks, so the empty blocks of X are passed over.
        filled = tuple(count for count in self._counts if count)
        blocks_left = iter(_row_blocks(values.rechunk({0: filled or -1})))
        return [next(blocks_left) if count else () for count in self._counts]

    def _map(self, task: Callable[..., Any]) -> list[Any]:
        # As one node of the graph, the task travels to a worker once, not with every block.
        task = partial(_on_features, task, self._read, self._source_of)
        shared = delayed([task], name=f"{self._label}-{uuid4().hex}", traverse=False)
        return [
            delayed(_run)(
                shared, i, x, **{name: blocks[i] for name, blocks in self._others.items()}
            )
            for i, x in enumerate(self._x)
        ]


def merged(first: Any, second: Any) -> Any:
    """For native sums."""
    return first.merge(second)


def _is_per_row(values: Any) -> bool:
    return values is not None and not isinstance(values, Real)


def _row_counts(collection: Any) -> Sequence[Any]:
    if isinstance(collection, da.Array):
        return tuple(collection.chunks[0])
    return (np.nan,) * int(collection.npartitions)


def _row_blocks(collection: Any) -> list[Any]:
    # Optimizing could fuse the partitions of X and y differently, and repeat what they share.
    if isinstance(collection, da.Array) and collection.ndim == 2 and collection.numblocks[1] > 1:
        collection = collection.rechunk({1: -1})
    if has_index(collection) and not order_of(collection).shuffles:
        collection = collection.simplify()  # So that only the columns in use are read.
    blocks = collection.to_delayed(optimize_graph=False)
    return list(blocks.ravel() if isinstance(blocks, np.ndarray) else blocks)


def _stack(blocks: list[Any], counts: Sequence[Any], trailing: tuple[int, ...]) -> da.Array:
    arrays = [
        da.from_delayed(block, (count, *trailing), np.float64)
        for block, count in zip(blocks, counts, strict=True)
    ]
    stacked: da.Array = da.concatenate(arrays)
    return stacked


def _rows(block: Any) -> int:
    return int(block.shape[0])


def _if_labels_agree(name: str, block: Any, labels: Any, X: Any, *, unique: bool) -> Any:
    if not np.array_equal(labels, np.asarray(X.index)) or (unique and not X.index.is_unique):
        raise unpaired(name)
    return block


def _on_features(
    task: Callable[..., T],
    read: Callable[[Any], Any] | None,
    source_of: Callable[[int], int],
    X: Any,
    **others: Any,
) -> T:
    with naming_cells(X, source_of):
        return task(X if read is None else read(X), **others)


def _run(task: list[Callable[..., T]], number: int, X: Any, **others: Any) -> T | None:
    if X.shape[0] == 0 and not any(len(v) for v in others.values() if _is_per_row(v)):
        return None
    try:
        return task[0](X, **others)
    except ValueError as error:
        kind = GapError if isinstance(error, GapError) else ValueError
        raise kind(f"{error} [in block {number}]") from None


def _part(result: Any, index: int, trailing: tuple[int, ...]) -> Any:
    return (
        np.empty((0, *trailing))
        if result is None
        else np.asarray(result[index], np.float64).reshape(-1, *trailing)
    )


def _merge_present(merge: Callable[[T, T], T], *results: T | None) -> T | None:
    present = [result for result in results if result is not None]
    return reduce(merge, present) if present else None
