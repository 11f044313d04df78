"""Fits and predictions on Dask arrays and frames. Only imported once one is seen."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import reduce
from numbers import Real
from typing import Any, TypeVar

import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import delayed

from loofit._inputs import Floats, check_columns, check_response, is_dask
from loofit._linear.blockwise import Task, run_on_block

T = TypeVar("T")

# Dask runs a task on each of a worker's cores, so more native threads would only compete.
THREADS_PER_TASK = 1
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


def predict_lazily(model: Any, X: Any) -> da.Array:
    check_columns(empty_like(X), model, reset=False)
    snapshot = copy.copy(model).set_params(n_threads=THREADS_PER_TASK, verbose=False)
    # As one node of the graph, the model travels to a worker once, not with every block.
    shared = delayed(snapshot, traverse=False)
    targets = np.shape(getattr(model, "coef_", ()))[:-1]
    blocks = [delayed(_predict)(shared, block, targets) for block in _row_blocks(X)]
    return _stack(blocks, _row_counts(X), targets)


class DaskBlocks:
    """The rows of a Dask collection, with the matching blocks of y and the weights."""

    def __init__(self, X: Any, y: Any, sample_weight: Any) -> None:
        if not is_dask(y):
            y = check_response(y, None, multi_output=True)
        if y.ndim > 2:
            raise ValueError(f"y must have one or two dimensions, got {y.ndim}.")
        self.y_ndim: int = y.ndim
        self._targets = y.shape[1] if y.ndim == 2 else 1
        self._counts = _row_counts(X)
        self._divisions = getattr(X, "divisions", None)
        self._x = _row_blocks(X)
        self._blocks = list(
            zip(
                self._x,
                self._align("y", y),
                self._align("sample_weight", sample_weight),
                strict=True,
            )
        )

    def total(self, task: Task[T], merge: Callable[[T, T], T]) -> T:
        return self._merge(self._map(task), merge)

    def per_row(self, task: Task[tuple[Floats, Floats, Floats]]) -> tuple[Any, Any, Floats]:
        results = self._map(task)
        sums = self._merge([delayed(_part)(result, 2, None) for result in results], np.add)
        empty = np.empty((0, self._targets))
        residuals, leverage = (
            _stack(
                [delayed(_part)(result, i, empty) for result in results],
                self._counts,
                empty.shape[1:],
            )
            for i in (0, 1)
        )
        return residuals, leverage, sums

    def _align(self, name: str, values: Any) -> Sequence[Any]:
        if values is None or isinstance(values, Real):
            return [values] * len(self._x)
        if is_dask(values) and np.isnan(_row_counts(values)).any():
            blocks = _row_blocks(values)
            cut_alike = getattr(values, "divisions", None) == self._divisions
            if cut_alike and len(blocks) == len(self._x) and np.isnan(self._counts).any():
                return blocks  # Cut from one table. Each block's length is checked as it is read.
            trailing = values.shape[1:] if values.ndim > 1 else ()
            lengths = compute(*map(delayed(_rows), blocks))
            values = _stack([delayed(np.asarray)(block) for block in blocks], lengths, trailing)
        if np.isnan(self._counts).any():
            self._counts = compute(*map(delayed(_rows), self._x))
        array = values if is_dask(values) else da.from_array(np.asarray(values), name=False)
        if array.shape[:1] != (sum(self._counts),):
            raise ValueError(f"{name} has shape {array.shape}, but X has {sum(self._counts)} rows.")
        if array.chunks[0] == self._counts:
            return _row_blocks(array)
        # Rechunking drops empty chunks, so the empty blocks of X are passed over.
        filled = tuple(count for count in self._counts if count)
        blocks_left = iter(_row_blocks(array.rechunk({0: filled or -1})))
        return [next(blocks_left) if count else () for count in self._counts]

    def _map(self, task: Task[Any]) -> list[Any]:
        shared = delayed([task], traverse=False)
        return [delayed(_run)(shared, i, *block) for i, block in enumerate(self._blocks)]

    def _merge(self, results: list[Any], merge: Callable[[T, T], T]) -> T:
        # A fixed tree, so that the result does not depend on which worker finishes first.
        while len(results) > 1:
            results = [
                delayed(_merge_present)(merge, *results[first : first + MERGE_WIDTH])
                for first in range(0, len(results), MERGE_WIDTH)
            ]
        total, self._counts = compute(results[0], self._lengths())
        if total is None:
            raise ValueError("X has no rows.")
        merged: T = total
        return merged

    def _lengths(self) -> Sequence[Any]:
        """The row counts, which the first pass learns on its way."""
        unknown = np.isnan(self._counts).any()
        return [delayed(_rows)(block) for block in self._x] if unknown else self._counts


def _row_counts(collection: Any) -> Sequence[Any]:
    if isinstance(collection, da.Array):
        return tuple(collection.chunks[0])
    return (np.nan,) * int(collection.npartitions)


def _row_blocks(collection: Any) -> list[Any]:
    # Optimizing could fuse the partitions of X and y differently, and repeat what they share.
    if isinstance(collection, da.Array) and collection.ndim == 2 and collection.numblocks[1] > 1:
        collection = collection.rechunk({1: -1})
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


def _predict(model: Any, block: Any, targets: tuple[int, ...]) -> Any:
    return model.predict(block) if block.shape[0] else np.empty((0, *targets))


def _run(task: list[Task[T]], number: int, X: Any, y: Any, weights: Any) -> T | None:
    if X.shape[0] == 0 and len(y) == 0:
        return None
    return run_on_block(task[0], THREADS_PER_TASK, number, X, y, weights)


def _part(result: Any, index: int, if_empty: Any) -> Any:
    return if_empty if result is None else result[index]


def _merge_present(merge: Callable[[T, T], T], *results: T | None) -> T | None:
    present = [result for result in results if result is not None]
    return reduce(merge, present) if present else None
