"""Other kinds of input, on which a default fit must not lose."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench import cases, peers, real_data, workloads
from bench.cases import TEST_ROWS, Case
from bench.report import Report
from loofit import (
    ElasticNetLOO,
    KernelEnsembleRegressor,
    KernelRegressor,
    LassoLOO,
)

Make = Callable[[int], Case]


def columns_from(
    draw: str, arguments: tuple[float, ...], shape: tuple[int, int], seed: int
) -> Case:
    rng = np.random.default_rng(seed)
    X = getattr(rng, draw)(*arguments, size=(shape[0] + TEST_ROWS, shape[1])).astype(np.float64)
    return Case.split(X, workloads.response(X, min(20, shape[1]), rng))


def real(name: str, seed: int) -> Case:
    X, y = real_data.LINEAR[name]()
    order = np.random.default_rng(seed).permutation(len(y))
    return Case.split(X[order], y[order], len(y) // 5)


def smooth_of(change: Callable[[Any], Any], rows: int, columns: int, seed: int) -> Case:
    case = cases.smooth(rows, columns, seed)
    return Case(change(case.X), case.y, change(case.X_test), case.y_test)


LINEAR: dict[str, Make] = {
    "30 x 5": partial(cases.linear, 30, 5, 2),
    "correlation 0.95, 1,500 x 300": partial(cases.linear, 1_500, 300, 20, rho=0.95),
    "correlation 0.99, 150 x 3,000": partial(cases.linear, 150, 3_000, 10, rho=0.99),
    "dense signal, 1,500 x 700": partial(cases.linear, 1_500, 700, 700),
    "dense signal, 400 x 2,000": partial(cases.linear, 400, 2_000, 2_000, rho=0.9),
    "little noise, 600 x 900": partial(cases.linear, 600, 900, 100, snr=300),
    "pure noise, 20,000 x 200": partial(cases.linear, 20_000, 200, 1, snr=1e-9),
    "pure noise, 300 x 8,000": partial(cases.linear, 300, 8_000, 1, snr=1e-9),
    "binary, 500 x 3,000": partial(columns_from, "binomial", (1, 0.1), (500, 3_000)),
    "skewed, 2,000 x 300": partial(columns_from, "lognormal", (0, 2), (2_000, 300)),
    **{name: partial(real, name) for name in ("meats", "permeability", "ames", "nci60")},
}
KERNEL: dict[str, Make] = {
    "60 x 2": partial(cases.smooth, 60, 2),
    "700 x 20": partial(cases.smooth, 700, 20),
    "4,000 x 5": partial(cases.smooth, 4_000, 5),
    "skewed, 1,500 x 3": partial(smooth_of, lambda X: np.exp(8 * X), 1_500, 3),
    "rounded, 1,500 x 4": partial(smooth_of, lambda X: np.round(8 * X), 1_500, 4),
    "pure noise, 1,500 x 3": partial(smooth_of, lambda X: (X * 1e6) % 1, 1_500, 3),
}


def run(report: Report) -> None:
    smoother = {"kernelsmooth": peers.estimator(peers.kernelsmooth)}
    for inputs, contests in [
        (LINEAR, {LassoLOO: peers.LASSO, ElasticNetLOO: peers.ELASTIC_NET}),
        (KERNEL, {KernelEnsembleRegressor: smoother, KernelRegressor: smoother}),
    ]:
        for kind, make_case in inputs.items():
            if not report.wants(f"breadth {kind}"):
                continue
            case = make_case(report.seed)
            for make, rivals in contests.items():
                theirs = peers.fastest(rivals, case)
                report.compare(f"{make.__name__}, {kind}", case.fit(make), *theirs, 1)
