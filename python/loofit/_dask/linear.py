"""Drives the native blockwise search over the blocks of a Dask collection."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from loofit._core import linear as native
from loofit._dask.blocks import Blocks, merged
from loofit._dask.queries import THREADS_PER_TASK
from loofit._inputs import (
    Floats,
    check_features,
    check_response,
    check_weights,
    is_dask,
)
from loofit._linear.options import SearchOptions
from loofit._progress import ProgressCallback


@dataclass(frozen=True)
class Pass:
    """One pass over the rows. It travels as its request, and builds its paths where it arrives."""

    moments: native.Moments
    options: SearchOptions
    request: native.PassRequest

    @cached_property
    def built(self) -> native.BlockwisePass:
        return native.BlockwisePass(self.moments, self.options, self.request, THREADS_PER_TASK)

    def curve_sums(self, X: Any, y: Any, sample_weight: Any) -> native.LooSums:
        return self.built.curve_sums(_block(X, y, sample_weight), THREADS_PER_TASK)

    def leave_out(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Floats, Floats, native.LooSums]:
        return self.built.leave_out(_block(X, y, sample_weight), THREADS_PER_TASK)

    def per_row(self, X: Any, y: Any, sample_weight: Any) -> list[Floats]:
        residuals, leverage, _ = self.leave_out(X, y, sample_weight)
        targets = check_response(y, None, multi_output=True).reshape(residuals.shape)
        return [residuals, leverage, targets - residuals]

    def exact_sums(self, X: Any, y: Any, sample_weight: Any) -> native.LooSums:
        return self.leave_out(X, y, sample_weight)[2]

    def __reduce__(self) -> tuple[Any, ...]:
        return Pass, (self.moments, self.options, self.request)


def dimensions_of(y: Any) -> int:
    if not is_dask(y):
        return check_response(y, None, multi_output=True).ndim
    if y.ndim > 2:
        raise ValueError(f"y must have one or two dimensions, got {y.ndim}.")
    return int(y.ndim)


def fit_blockwise(
    blocks: Blocks,
    y_ndim: int,
    options: SearchOptions,
    threads: int,
    progress: ProgressCallback | None,
) -> tuple[list[dict[str, Any]], list[Any]]:
    """Return the fit of each target, and lazily the LOO residuals, leverages and predictions."""
    report = progress or (lambda stage, done, total: None)
    report("summing moments", 0, 3)
    moments = blocks.total(partial(_moments, options), merged)
    search = native.BlockwiseSearch(moments, options, threads)
    while not search.has_chosen():
        report("searching", 1, 3)
        search.update(
            blocks.total(Pass(moments, options, search.request()).curve_sums, merged), threads
        )
    report("exact leave-one-out", 2, 3)
    last = Pass(moments, options, search.request())
    fits = search.finish(blocks.total(last.exact_sums, merged), threads)
    return fits, blocks.per_row(last.per_row, 3, (len(fits),) if y_ndim == 2 else ())


def _block(X: Any, y: Any, sample_weight: Any) -> native.Data:
    values = check_features(X, compact=True)
    rows = values.shape[0]
    targets = check_response(y, rows, multi_output=True).reshape(rows, -1)
    return native.Data(values, targets, check_weights(sample_weight, rows), None)


def _moments(options: SearchOptions, X: Any, y: Any, sample_weight: Any) -> native.Moments:
    block = _block(X, y, sample_weight)
    return native.Moments(block, options["model"]["fit_intercept"], THREADS_PER_TASK)
