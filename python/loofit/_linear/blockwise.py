"""Drives the native blockwise search over rows that come in blocks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Protocol, TypeVar

import numpy as np

from loofit._core import linear as native
from loofit._inputs import Floats, check_features, check_response, check_weights, naming_columns
from loofit._linear.options import SearchOptions
from loofit._progress import ProgressCallback

T = TypeVar("T")
Task = Callable[[native.Data, int], T]
"""Work on one block, given the number of threads that it may use."""


class Blocks(Protocol):
    """The rows of a fit. Each method reads them once."""

    def total(self, task: Task[T], merge: Callable[[T, T], T]) -> T:
        """Merge the results of all blocks."""

    def per_row(self, task: Task[tuple[Floats, Floats, Floats]]) -> tuple[Any, Any, Floats]:
        """Stack the first two results of all blocks, and add up the third."""


@dataclass(frozen=True)
class Plan:
    """The state of a search. It travels as its inputs, and is rebuilt where it arrives."""

    moments: native.Moments
    options: SearchOptions
    sums: tuple[Floats, ...] = ()

    @cached_property
    def search(self) -> native.BlockwiseSearch:
        return native.BlockwiseSearch(self.moments, self.options, self.sums, 1)

    def curve_sums(self, block: native.Data, threads: int) -> Floats:
        return self.search.curve_sums(block, threads)

    def leave_out(self, block: native.Data, threads: int) -> tuple[Floats, Floats, Floats]:
        return self.search.leave_out(block, threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.moments, self.options, self.sums)


def fit_blockwise(
    blocks: Blocks, options: SearchOptions, progress: ProgressCallback | None
) -> tuple[list[dict[str, Any]], Any, Any]:
    """Return the fit of each target, the LOO residuals and the leverages."""
    report = progress or (lambda stage, done, total: None)
    centred = options["model"]["fit_intercept"]
    report("summing moments", 0, 3)
    moments = blocks.total(
        lambda block, threads: native.Moments(block, centred, threads), lambda a, b: a.merge(b)
    )
    plan = Plan(moments, options)
    while not plan.search.has_chosen():
        report("searching", 1, 3)
        plan = replace(plan, sums=(*plan.sums, blocks.total(plan.curve_sums, np.add)))
    report("exact leave-one-out", 2, 3)
    residuals, leverage, sums = blocks.per_row(plan.leave_out)
    return plan.search.finish(sums), residuals, leverage


def run_on_block(task: Task[T], threads: int, number: int, X: Any, y: Any, weights: Any) -> T:
    """Clean one block of rows and run a task on it."""
    try:
        with naming_columns(X):
            values = check_features(X, compact=True)
            rows = values.shape[0]
            targets = check_response(y, rows, multi_output=True).reshape(rows, -1)
            return task(native.Data(values, targets, check_weights(weights, rows), None), threads)
    except ValueError as error:
        raise ValueError(f"{error} [in block {number}]") from None


class MappedBlocks:
    """A memory-mapped array that has to be converted, a block at a time."""

    BLOCK_VALUES = 1 << 22

    @classmethod
    def suits(cls, X: Any) -> bool:
        """Native code reads float64 and float32 in place, and needs wide data in memory."""
        return (
            isinstance(X, np.memmap)
            and X.ndim == 2
            and X.size > cls.BLOCK_VALUES
            and X.shape[0] >= X.shape[1]
            and not (X.dtype in (np.float64, np.float32) and X.flags.aligned)
        )

    @classmethod
    def slices(cls, X: Any) -> list[slice]:
        step = max(cls.BLOCK_VALUES // X.shape[1], 1)
        return [slice(first, first + step) for first in range(0, len(X), step)]

    def __init__(self, X: Any, y: Floats, weights: Floats | None, threads: int) -> None:
        self._threads = threads
        self._blocks = [
            (X[rows], y[rows], None if weights is None else weights[rows])
            for rows in self.slices(X)
        ]

    def total(self, task: Task[T], merge: Callable[[T, T], T]) -> T:
        blocks = enumerate(self._blocks)
        return reduce(merge, (run_on_block(task, self._threads, i, *block) for i, block in blocks))

    def per_row(self, task: Task[tuple[Floats, Floats, Floats]]) -> tuple[Any, Any, Floats]:
        results = self.total(lambda block, threads: [task(block, threads)], list.__add__)
        residuals, leverage, sums = zip(*results, strict=True)
        return np.concatenate(residuals), np.concatenate(leverage), np.sum(sums, axis=0)
