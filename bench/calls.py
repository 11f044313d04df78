"""The time of every public call, on a small and a large frame of numbers, labels and gaps."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import loofit
from bench import workloads
from bench.report import Report
from bench.timing import Timing, best_of_runs, in_child
from bench.workloads import Array

ROWS, COLUMNS, QUERIES = (300, 30_000), 8, 1_000
RESPONSES: dict[str, Callable[[Array], Any]] = {
    "LassoLOO": np.asarray,
    "ElasticNetLOO": np.asarray,
    "HuberLOO": np.asarray,
    "LogisticLOO": lambda y: y > 1,
    "PoissonLOO": lambda y: np.exp(y).round(),
    "CoxLOO": lambda y: np.c_[np.exp(y), np.arange(len(y)) % 4 > 0],
    "KernelEnsembleRegressor": np.asarray,
    "KernelEnsembleClassifier": lambda y: y > 1,
    "KernelRegressor": np.asarray,
}
OF_ROWS = (
    "predict", "predict_proba", "decision_function", "predict_interval", "confidence_interval",
    "predict_gradient", "effective_neighbors", "effects",
)  # fmt: skip


def frame_of(rows: int, seed: int) -> tuple[pd.DataFrame, Array]:
    X, y = workloads.smooth(rows, COLUMNS, seed)
    X[::17, 3] = np.nan
    frame = pd.DataFrame(X).add_prefix("x")
    return frame.assign(x2=(20 * frame["x2"]).astype(int).map("level {}".format)), y


def calls_of(name: str, X: pd.DataFrame, y: Any) -> dict[str, Callable[[], Any]]:
    make = getattr(loofit, name)
    model, queries = make().fit(X, y), X.sample(QUERIES, replace=True, random_state=0)
    calls: dict[str, Callable[[], Any]] = {
        "fit, pandas": partial(make().fit, X, y),
        "fit, polars": partial(make().fit, pl.DataFrame(X.to_dict("list")), y),
        "predict, one row": partial(model.predict, X[:1]),
        "pickle and load": lambda: pickle.loads(pickle.dumps(model)),
    }
    calls |= {one: partial(getattr(model, one), queries) for one in OF_ROWS if hasattr(model, one)}
    calls |= {
        one: getattr(model, one)
        for one in ("summary", "coef_table", "compact")
        if hasattr(model, one)
    }
    if hasattr(model, "staged_predict"):
        calls["staged_predict"] = lambda: list(model.staged_predict(queries))
    if name == "CoxLOO":
        calls["predict_survival"] = partial(model.predict_survival, queries, [1, 2, 3])
    if name in ("LassoLOO", "LogisticLOO"):
        calls["assess"] = partial(loofit.assess, model, X, y)
        calls["stability"] = partial(loofit.stability, model, X, y)
    if name == "LassoLOO":
        numbers = X.select_dtypes("number").fillna(0)
        calls["enet_path"] = partial(loofit.enet_path, numbers, y)
        calls["loo_residuals"] = partial(loofit.loo_residuals, numbers, y, model.l1_)
    return calls


def time_calls(name: str, rows: int, seed: int) -> Timing:
    """The value maps each call to its timing."""
    X, y = frame_of(rows, seed)
    calls = calls_of(name, X, RESPONSES[name](y))
    return Timing(value={k: best_of_runs(call, repeat_seconds=0.05) for k, call in calls.items()})


def run(report: Report) -> None:
    for name in filter(lambda name: report.wants(f"calls {name}"), RESPONSES):
        small, large = (in_child(partial(time_calls, name, n, report.seed)).value for n in ROWS)
        print(f"{name}, ms at {ROWS[0]:,} and {ROWS[1]:,} rows, with {QUERIES:,} queries")
        for call in small:
            print(f"  {call:<24}{1e3 * small[call].seconds:10.2f}{1e3 * large[call].seconds:10.2f}")
