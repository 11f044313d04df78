"""The coverage of the kernel regressors' confidence bands, and their width beside mgcv's."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from bench.report import Report
from bench.workloads import Array
from loofit import KernelEnsembleRegressor

Truth = Callable[[Array], Array]
SHAPES: dict[str, tuple[int, Truth]] = {
    "wave": (1, lambda X: np.sin(2 * np.pi * X[:, 0])),
    "ripples": (1, lambda X: np.sin(15 * X[:, 0])),
    "peak": (1, lambda X: X[:, 0] + 2 * np.exp(-60 * (X[:, 0] - 0.5) ** 2)),
    "sigmoid": (1, lambda X: 2 / (1 + np.exp(-15 * (X[:, 0] - 0.4)))),
    "growth": (1, lambda X: np.exp(2 * X[:, 0]) / 3),
    "hill": (2, lambda X: 2 * np.exp(-8 * ((X - 0.45) ** 2).sum(axis=1))),
    "saddle": (2, lambda X: np.sin(4 * X[:, 0]) * np.cos(3 * X[:, 1]) + X[:, 0]),
}
NOISE, QUERIES = 0.3, 200
DRAWS = {100: 30, 500: 20, 5_000: 10}
COMPARED_DRAWS = 4


def draw(name: str, rows: int, seed: int) -> tuple[Array, Array, Array]:
    """Return X, y and queries."""
    (columns, truth), rng = SHAPES[name], np.random.default_rng([seed, rows])
    X = rng.uniform(size=(rows, columns))
    return X, truth(X) + rng.normal(0, NOISE, rows), rng.uniform(size=(QUERIES, columns))


def measure(name: str, rows: int, seed: int, model: object = None) -> Array:
    """Return the coverage of a 95% band, that of the gradient's, and the first one's mean width."""
    (columns, truth), (X, y, queries) = SHAPES[name], draw(name, rows, seed)
    fitted = (model or KernelEnsembleRegressor()).fit(X, y)
    slopes = np.column_stack(
        [(truth(queries + h) - truth(queries - h)) / 2e-6 for h in 1e-6 * np.eye(columns)]
    )
    lower, upper = fitted.confidence_interval(queries)
    least, most = fitted.confidence_interval(queries, gradient=True)
    inside = (lower <= truth(queries)) & (truth(queries) <= upper)
    return np.array(
        [inside.mean(), np.mean((least <= slopes) & (slopes <= most)), np.mean(upper - lower)]
    )


def mgcv_width(name: str, rows: int, seeds: range) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds:
            X, y, queries = draw(name, rows, seed)
            for part, table in (
                ("train", pd.DataFrame(X).add_prefix("x").assign(y=y)),
                ("grid", pd.DataFrame(queries).add_prefix("x")),
            ):
                table.to_csv(f"{folder}/{seed}.{part}.csv", index=False)
        subprocess.run(
            ["Rscript", Path(__file__).parent / "external" / "gam.R", folder], check=True
        )
        errors = [pd.read_csv(f"{folder}/{seed}.fit.csv")["se.fit"].mean() for seed in seeds]
    return float(2 * 1.96 * np.mean(errors))


def run(report: Report) -> None:
    for name in SHAPES if report.wants("bands") else ():
        for rows, draws in DRAWS.items():
            seeds = range(100 * report.seed, 100 * report.seed + draws)
            found = np.array([measure(name, rows, seed) for seed in seeds])
            (coverage, of_gradient, _), title = found.mean(axis=0), f"bands, {name}, {rows:,} rows"
            width = found[:COMPARED_DRAWS, 2].mean() / mgcv_width(
                name, rows, seeds[:COMPARED_DRAWS]
            )
            report.check(f"{title}: coverage", coverage, at_least=0.92, at_most=0.99)
            report.check(f"{title}: of the gradient", of_gradient, at_least=0.9)
            report.check(f"{title}: width over mgcv's", width, at_most=1.3)
