"""The kernel ensembles on real tables, beside boosted trees."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import log_loss

from bench import tables
from bench.cases import Case
from bench.report import Report
from bench.tables import Table
from bench.timing import Timing, in_child, timed
from loofit import KernelEnsembleClassifier, KernelEnsembleRegressor

MOST_COLUMNS = 200
Fit = Callable[[pd.DataFrame, np.ndarray, bool], Any]
"""Takes X, y and whether y holds classes."""


def ours(X: pd.DataFrame, y: np.ndarray, classes: bool, **options: Any) -> Any:
    return (KernelEnsembleClassifier if classes else KernelEnsembleRegressor)(**options).fit(X, y)


def catboost(X: pd.DataFrame, y: np.ndarray, classes: bool) -> Any:
    from catboost import CatBoostClassifier, CatBoostRegressor

    make = CatBoostClassifier if classes else CatBoostRegressor
    labels = list(X.select_dtypes("category"))
    return make(verbose=0, allow_writing_files=False, cat_features=labels).fit(X, y)


def lightgbm(X: pd.DataFrame, y: np.ndarray, classes: bool) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    return (LGBMClassifier if classes else LGBMRegressor)(verbose=-1).fit(X, y)


def interpret(X: pd.DataFrame, y: np.ndarray, classes: bool) -> Any:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    make = ExplainableBoostingClassifier if classes else ExplainableBoostingRegressor
    # Its default of 14 bags would take an hour on these tables.
    return make(outer_bags=2, n_jobs=2).fit(X, y)


OTHERS: dict[str, Fit] = {
    "additive": partial(ours, terms="additive"),
    "LightGBM": lightgbm,
    "InterpretML": interpret,
}


def for_trees(X: pd.DataFrame) -> pd.DataFrame:
    """Text becomes categories, with a label for the gaps, and every name a plain one."""
    text = X.columns.difference(X.select_dtypes(["number", "bool"]).columns)
    labelled = {
        name: X[name].astype(object).fillna("?").astype(str).astype("category") for name in text
    }
    return X.assign(**labelled).set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)


def held_out(fit: Fit, X: pd.DataFrame, y: np.ndarray, classes: bool) -> Timing:
    """The mean time of a fit, and the test RMSE or log loss."""
    losses, seconds = [], []
    for train, test in tables.folds(len(y)):
        rows, start = X.iloc[train], time.perf_counter()
        model = fit(rows, y[train], classes)
        seconds.append(time.perf_counter() - start)
        if classes:
            losses.append(
                log_loss(y[test], model.predict_proba(X.iloc[test]), labels=model.classes_)
            )
        else:
            losses.append(np.mean((model.predict(X.iloc[test]) - y[test]) ** 2))
    return Timing(float(np.mean(seconds)), float(np.mean(losses) ** (1 if classes else 0.5)))


def compare(report: Report, kind: str, group: list[Table], classes: bool) -> list[float]:
    """Return how many times faster than CatBoost each fit is. PEERS picks among the others."""
    others = {k: fit for k, fit in OTHERS.items() if re.search(os.environ.get("PEERS", ""), k)}
    errors, leads = [], []
    for table in group:
        X, y = table.load()
        if X.shape[1] > MOST_COLUMNS:
            continue
        found = {
            name: in_child(
                partial(
                    held_out, fit, X if name in ("loofit", "additive") else for_trees(X), y, classes
                )
            )
            for name, fit in {"loofit": ours, "CatBoost": catboost, **others}.items()
        }
        peer = found.pop("CatBoost")
        errors.append([(one.value or np.nan) / (peer.value or np.nan) for one in found.values()])
        leads.append(
            report.compare(f"ensembles, {table.name}", found["loofit"], "CatBoost", peer, 2)
        )
        rest = [
            f"{k} {e:.3f} in {found[k].seconds:.3g} s"
            for k, e in zip(others, errors[-1][1:], strict=True)
        ]
        worst = 1.08 if classes else 1.04
        report.check(
            f"ensembles, {table.name}: error ratio",
            errors[-1][0],
            at_most=worst,
            details=", ".join(rest),
        )
    means = np.exp(np.log(errors).mean(axis=0))
    rest = [f"{name} {mean:.3f}" for name, mean in zip(others, means[1:], strict=True)]
    report.check(
        f"ensembles, {kind}: mean error ratio", means[0], at_most=0.98, details=", ".join(rest)
    )
    return leads


def real_tables(report: Report) -> None:
    leads = compare(report, "regression", tables.REGRESSION, classes=False)
    leads += compare(report, "classes", tables.BINARY + tables.MULTICLASS, classes=True)
    report.check("ensembles, mean lead over CatBoost", np.exp(np.mean(np.log(leads))), at_least=10)


def unseen_tables(report: Report) -> None:
    compare(report, "unseen regression", tables.UNSEEN_REGRESSION, classes=False)
    compare(report, "unseen classes", tables.UNSEEN_CLASSES, classes=True)


def queries(report: Report) -> None:
    for table in tables.REGRESSION + tables.BINARY + tables.MULTICLASS:
        X, y = table.load()
        if X.shape[1] > MOST_COLUMNS:
            continue
        model = ours(X, y, table not in tables.REGRESSION)
        rows = X.sample(100_000, replace=True, random_state=report.seed)
        seconds = timed(partial(model.predict, rows)).seconds
        report.check(f"ensembles, {table.name}: seconds for 100,000 rows", seconds, at_most=1)
        if table in tables.REGRESSION:
            sloped = timed(partial(model.predict_gradient, rows)).seconds
            report.check(
                f"ensembles, {table.name}: gradient over that", sloped / seconds, at_most=5
            )


def large(report: Report) -> None:
    case = Case.split(*make_friedman1(1_050_000, 20, noise=1, random_state=report.seed), 50_000)
    own, boosting = case.fit(KernelEnsembleRegressor), case.fit(HistGradientBoostingRegressor)
    report.compare("ensembles, 1,000,000 x 20", own, "boosting", boosting, 0.5)
    report.check("ensembles, 1,000,000 x 20: error ratio", own.value / boosting.value, at_most=1)
    report.check("ensembles, 1,000,000 x 20: extra MB", own.extra_megabytes, at_most=1_000)

    rng = np.random.default_rng(report.seed)
    X = rng.uniform(-1, 1, (3_000, 100))
    case = Case.split(
        X, np.sin(2 * X + rng.uniform(0, 6, 100)).sum(axis=1) + rng.normal(size=3_000)
    )
    own = case.fit(KernelEnsembleRegressor)
    details = f"RMSE {own.value / case.y.std():.3f} of the spread of y"
    report.check(
        "ensembles, seconds for 100 relevant features", own.seconds, at_most=2, details=details
    )


def run(report: Report) -> None:
    for section in (real_tables, unseen_tables, queries, large):
        if report.wants(f"ensembles {section.__name__}"):
            section(report)
