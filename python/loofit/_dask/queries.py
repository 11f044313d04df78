"""Predictions, intervals and scores of any estimator, block by block."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from loofit._dask.blocks import Blocks, empty_like
from loofit._dask.order import has_index
from loofit._inputs import Floats, check_per_row, check_response, check_weights
from loofit._table.frames import check_columns, opened

# Dask runs a task on each of a worker's cores, so more native threads would only compete.
THREADS_PER_TASK = 1
# The values that go with rows and are not numbers.
LABELS = ("strata",)


def predict(model: Any, X: Any) -> Any:
    return by_row(model, "predict", X, _targets(model))


def by_row(
    model: Any, method: str, X: Any, trailing: tuple[int, ...], *arguments: Any, **per_row: Any
) -> Any:
    """Return lazily what a method gives for each row, which has the shape `trailing`."""
    task = partial(_call, _for_tasks(model, X), method, arguments)
    return _blocks(model, X, LABELS, **per_row).per_row(task, 1, trailing)[0]


def looked_up(labels: Any, codes: Any) -> Any:
    """Return lazily the label at each of `codes`, which come from `by_row`."""
    if has_index(codes):
        return codes.map_partitions(_column_of, labels, meta=_column_of(codes._meta, labels))
    return codes.astype(np.intp).map_blocks(labels.take, meta=labels[:0])


def predict_interval(model: Any, X: Any, level: float, **per_row: Any) -> tuple[Any, Any]:
    task = partial(_for_tasks(model, X).predict_interval, level=level)
    lower, upper = _blocks(model, X, (), **per_row).per_row(task, 2, _targets(model))
    return lower, upper


def summed(model: Any, method: str, X: Any, y: Any, sample_weight: Any) -> Any:
    """Return the sum over the blocks of a method that takes X, the labels y and the weights."""
    blocks = _blocks(model, X, ["y"], y=y, sample_weight=sample_weight)
    return blocks.total(getattr(_for_tasks(model, X), method), np.add)


def scored_rows(
    model: Any, X: Any, y: Any, sample_weight: Any, **per_row: Any
) -> tuple[Floats, ...]:
    """Return the predictions, y, the weights and each of `per_row`, from one pass over X."""
    task = partial(_scored_block, _for_tasks(model, X))
    blocks = _blocks(model, X, (), y=y, sample_weight=sample_weight, **per_row).total(
        task, list.__add__
    )
    return tuple(map(np.concatenate, zip(*blocks, strict=True)))


def _blocks(model: Any, X: Any, labels: Sequence[str], **per_row: Any) -> Blocks:
    return Blocks(type(model).__name__, opened(X), labels, **per_row)


def _for_tasks(model: Any, X: Any) -> Any:
    check_columns(empty_like(opened(X)), model, reset=False)
    return copy.copy(model).set_params(n_threads=THREADS_PER_TASK, verbose=False)


def _targets(model: Any) -> tuple[int, ...]:
    return np.shape(getattr(model, "coef_", ()))[:-1]


def _call(
    model: Any, method: str, arguments: tuple[Any, ...], X: Any, **per_row: Any
) -> list[Floats]:
    return [getattr(model, method)(X, *arguments, **per_row)]


def _column_of(codes: Any, labels: Any) -> Any:
    return type(codes)(labels[codes.to_numpy(np.intp)], index=codes.index)


def _scored_block(
    model: Any, X: Any, y: Any, sample_weight: Any, **per_row: Any
) -> list[tuple[Any, ...]]:
    rows = X.shape[0]
    weights = check_weights(1 if sample_weight is None else sample_weight, rows)
    predictions, truth = model.predict(X, **per_row), check_response(y, rows, multi_output=True)
    others = [check_per_row(name, values, rows) for name, values in per_row.items()]
    return [(predictions, truth, weights, *others)]
