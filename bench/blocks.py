"""The blockwise fit on two worker processes of 1 GB each, with lazily generated rows."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

from bench.report import Report
from bench.timing import Timing, in_child
from loofit import ElasticNetLOO

COLUMNS, BLOCK_ROWS, PASSES = 50, 100_000, 3
COEF = np.r_[np.ones(10), np.zeros(COLUMNS - 10)]


def once_on_cluster(work: Callable[[Any, Any], Any], rows: int, seed: int) -> Timing:
    rng = da.random.default_rng(seed)
    X = rng.standard_normal((rows, COLUMNS), chunks=(BLOCK_ROWS, -1))
    y = X.map_blocks(np.dot, COEF, drop_axis=1) + rng.normal(0, 2, rows, chunks=BLOCK_ROWS)
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, memory_limit="1GB", host="127.0.0.1",
        dashboard_address=None,
    )  # fmt: skip
    with cluster, Client(cluster):
        work(X[: 2 * BLOCK_ROWS], y[: 2 * BLOCK_ROWS])  # Imports and compiles on the workers.
        start = time.perf_counter()
        work(X, y)
        return Timing(time.perf_counter() - start)


def tuned(X: Any, y: Any) -> None:
    assert np.abs(ElasticNetLOO().fit(X, y).coef_ - COEF).max() < 0.05


def read(X: Any, y: Any) -> None:
    for _ in range(PASSES):
        y.sum().compute()


def untuned(X: Any, y: Any) -> None:
    from dask_ml.linear_model import LinearRegression

    LinearRegression(penalty="l1").fit(X, y)


def run(report: Report) -> None:
    def measure(work: Callable[[Any, Any], Any], rows: int) -> Timing:
        return in_child(partial(once_on_cluster, work, rows, report.seed))

    if report.wants("blocks growth"):
        few, many = measure(tuned, 2_000_000), measure(tuned, 20_000_000)
        reads = measure(read, 20_000_000)
        report.compare("blocks, 20,000,000 x 50", many, f"{PASSES} reads", reads)
        report.check("blocks, 10 times the rows", many.seconds / few.seconds, at_most=12)
    if not report.wants("blocks dask-ml"):
        return
    # dask-ml holds all the rows in memory, so it gets a table that fits.
    ours, theirs = measure(tuned, 1_000_000), measure(untuned, 1_000_000)
    report.compare("blocks, 1,000,000 x 50", ours, "dask-ml, untuned", theirs, 1)
