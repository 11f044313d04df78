"""Drives the native Newton passes over the blocks of a Dask collection."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from loofit._core import glm as native
from loofit._dask.blocks import Blocks, merged
from loofit._dask.queries import THREADS_PER_TASK
from loofit._glm.base import GlmOptions, Outcome
from loofit._inputs import Floats, check_features
from loofit._progress import ProgressCallback

OutcomeOf = Callable[..., Outcome]
"""Takes the number of rows, and the block's other values by name."""


def fit_blockwise(
    blocks: Blocks,
    options: GlmOptions,
    outcome_of: OutcomeOf,
    threads: int,
    progress: ProgressCallback | None,
) -> tuple[dict[str, Any], list[Any]]:
    """Return the fit, and lazily the held-out predictions and residuals, and the leverages."""
    report = progress or (lambda stage, done, total: None)
    report("summing moments", 0, 3)
    search = native.BlockwiseSearch(
        blocks.total(partial(_moments, options, outcome_of), merged), options
    )
    while not search.has_chosen():
        report("searching", 1, 3)
        search.update(blocks.total(partial(_sums, search.request(), outcome_of), merged), threads)
    report("leaving rows out", 2, 3)
    last = search.request()
    fit = search.finish(blocks.total(partial(_sums, last, outcome_of), merged), threads)
    predictions = partial(_predictions, options["family"], last, outcome_of)
    return fit, [
        *blocks.per_row(predictions, 1, (2,) if options["family"] == "logistic" else ()),
        *blocks.per_row(partial(_measured, last, outcome_of), 3, ())[1:],
    ]


def _block(outcome_of: OutcomeOf, X: Any, **others: Any) -> native.Rows:
    values = check_features(X, compact=True)
    return native.Rows(values, outcome_of(values.shape[0], **others))


def _moments(options: GlmOptions, outcome_of: OutcomeOf, X: Any, **others: Any) -> Any:
    return native.moments(_block(outcome_of, X, **others), options, THREADS_PER_TASK)


def _measured(request: native.Pass, outcome_of: OutcomeOf, X: Any, **others: Any) -> Any:
    return request.measure(_block(outcome_of, X, **others), THREADS_PER_TASK)


def _sums(request: native.Pass, outcome_of: OutcomeOf, X: Any, **others: Any) -> Any:
    return _measured(request, outcome_of, X, **others)[3]


def _predictions(
    family: str, request: native.Pass, outcome_of: OutcomeOf, X: Any, **others: Any
) -> list[Floats]:
    return [native.means(family, 1, _measured(request, outcome_of, X, **others)[0], None)]
