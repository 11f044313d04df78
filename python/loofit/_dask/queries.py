"""Predictions, intervals and scores of any estimator, block by block."""

from __future__ import annotations

import copy
from functools import partial
from typing import Any

import numpy as np

from loofit._dask.blocks import Blocks, empty_like
from loofit._inputs import Floats, check_columns, check_response, check_weights

# Dask runs a task on each of a worker's cores, so more native threads would only compete.
THREADS_PER_TASK = 1


def predict(model: Any, X: Any) -> Any:
    return Blocks(type(model).__name__, X).per_row(
        partial(_predict, _for_tasks(model, X)), 1, _targets(model)
    )[0]


def predict_interval(model: Any, X: Any, level: float, sample_weight: Any) -> tuple[Any, Any]:
    task = partial(_for_tasks(model, X).predict_interval, level=level)
    lower, upper = Blocks(type(model).__name__, X, sample_weight=sample_weight).per_row(
        task, 2, _targets(model)
    )
    return lower, upper


def scored_rows(model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Floats, Floats, Floats]:
    """Return the predictions, y and the weights, all from one reading of the rows."""
    task = partial(_scored_block, _for_tasks(model, X))
    blocks = Blocks(type(model).__name__, X, y=y, sample_weight=sample_weight).total(
        task, list.__add__
    )
    predictions, truth, weights = map(np.concatenate, zip(*blocks, strict=True))
    return predictions, truth, weights


def _for_tasks(model: Any, X: Any) -> Any:
    check_columns(empty_like(X), model, reset=False)
    return copy.copy(model).set_params(n_threads=THREADS_PER_TASK, verbose=False)


def _targets(model: Any) -> tuple[int, ...]:
    return np.shape(getattr(model, "coef_", ()))[:-1]


def _predict(model: Any, X: Any) -> list[Floats]:
    return [model.predict(X)]


def _scored_block(model: Any, X: Any, y: Any, sample_weight: Any) -> list[tuple[Any, ...]]:
    rows = X.shape[0]
    weights = check_weights(1 if sample_weight is None else sample_weight, rows)
    return [(model.predict(X), check_response(y, rows, multi_output=True), weights)]
