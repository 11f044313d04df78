"""Raw frames: what the encoding costs in accuracy, time and memory, and how honest `assess` is."""

from __future__ import annotations

import pickle
from functools import partial

import numpy as np
import pandas as pd

from bench import cases, peers, tables, workloads
from bench.cases import Case
from bench.report import Report
from bench.timing import best_of_runs, in_child, timed
from loofit import ElasticNetLOO, LassoLOO, LogisticLOO, assess

ASSESSED_DRAWS = 60


def run(report: Report) -> None:
    for section in (accuracy, speed, handing_over, assessment):
        if report.wants(f"frames {section.__name__}"):
            section(report)


def by_hand(frame: pd.DataFrame, train: np.ndarray) -> np.ndarray:
    """One-hot labels, and gaps filled by the training mean."""
    numbers = pd.get_dummies(frame).astype(float)
    return numbers.fillna(numbers.iloc[train].mean()).to_numpy()


def accuracy(report: Report) -> None:
    for make in (LassoLOO, ElasticNetLOO):
        ratios = []
        for table in tables.REGRESSION:
            X, y = table.load()
            squares = np.zeros(2)
            for train, test in tables.folds(len(y)):
                for k, rows in enumerate((X.iloc, by_hand(X, train))):
                    errors = make().fit(rows[train], y[train]).predict(rows[test]) - y[test]
                    squares[k] += errors @ errors
            ratios.append(np.sqrt(squares[0] / squares[1]))
        report.check(
            f"frames, {make.__name__} RMSE over hand encoding",
            np.exp(np.mean(np.log(ratios))),
            at_most=1,
            details=f"worst {max(ratios):.3f}",
        )


def speed(report: Report) -> None:
    X, y = tables.REGRESSION[0].load()
    encoded = by_hand(X, np.arange(len(y)))
    peer = peers.fastest(peers.glmnet([1.0]), Case(encoded, y, encoded, y))
    report.compare("frames, ames", timed(lambda: LassoLOO().fit(X, y)), *peer, 5)

    rng = np.random.default_rng(report.seed)
    shops, numbers = rng.integers(0, 10_000, 10**6), rng.normal(size=(10**6, 5))
    X = pd.DataFrame(numbers).add_prefix("x").assign(shop=pd.Series(shops).map("shop {}".format))
    y = rng.normal(size=10_000)[shops] + numbers[:, 0] + rng.normal(size=10**6)
    fit = timed(lambda: LassoLOO().fit(X, y))
    name = "frames, extra MB for 1,000,000 x 6, 10,000 labels"
    report.check(name, fit.extra_megabytes, at_most=500, details=f"{fit.seconds:.3g} s")


def handing_over(report: Report) -> None:
    X, y = workloads.linear(200_000, 10, 10, report.seed)
    numbers = pd.DataFrame(X).add_prefix("x")
    mixed = numbers.assign(x0=np.where(X[:, 0] > 0, "high", "low"))
    for name, frame in (("numbers", numbers), ("numbers and text", mixed)):
        model, row = LassoLOO().fit(frame, y), frame[:1]
        size = len(pickle.dumps(model.compact())) / 1e3
        report.check(f"frames, compact KB, {name}", size, at_most=50)
        seconds = in_child(partial(best_of_runs, partial(model.predict, row))).seconds
        report.check(f"frames, microseconds for one row, {name}", 1e6 * seconds, at_most=150)


def assessment(report: Report) -> None:
    for rows, columns, informative in [(50, 150, 5), (60, 500, 30), (80, 2_000, 10)]:
        ratios = np.zeros(3)
        for draw in range(ASSESSED_DRAWS):
            case = cases.linear(rows, columns, informative, ASSESSED_DRAWS * report.seed + draw)
            model = LassoLOO().fit(case.X, case.y)
            truth = case.rmse(model.predict(case.X_test)) ** 2
            ratios += assess(model, case.X, case.y).error, model.loo_error_, truth
        name, (assessed, own) = (
            f"frames, assess over truth, {rows} x {columns}",
            ratios[:2] / ratios[2],
        )
        report.check(name, assessed, at_least=0.95, at_most=1.15, details=f"loo_error_ {own:.3f}")
    X, y = tables.BINARY[0].load()
    rng = np.random.default_rng(report.seed)
    found = [assess(LogisticLOO(l2=0), X[:80], rng.permutation(y[:80])) for _ in range(20)]
    excess = np.mean([(one.error - one.null_error) / one.standard_error for one in found])
    report.check("frames, shuffled labels: standard errors from null", abs(excess), at_most=1)
