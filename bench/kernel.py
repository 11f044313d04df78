"""The kernel estimators' targets."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor

from bench import cases, peers, workloads
from bench.cases import Case
from bench.report import Report
from bench.timing import Timing, best_of_runs, in_child
from loofit import KernelEnsembleRegressor, KernelRegressor


def run(report: Report) -> None:
    for rows, columns in [(500, 1), (1_000, 3), (2_000, 8), (10_000, 3), (50_000, 8), (10**6, 2)]:
        shape = f"{rows:,} x {columns}"
        if not report.wants(f"kernel {shape}"):
            continue
        case = cases.smooth(rows, columns, report.seed)
        ours = case.fit(KernelEnsembleRegressor)
        (against_one_estimate if rows <= 10_000 else against_trees)(report, shape, case, ours)
        seconds = in_child(partial(time_predict, case, report.seed)).seconds
        report.check(f"ensemble {shape}, predict seconds", seconds, at_most=ours.seconds + 1)
    for section in (growth, threads):
        if report.wants(f"kernel {section.__name__}"):
            section(report)


def time_predict(case: Case, seed: int) -> Timing:
    model = KernelEnsembleRegressor().fit(case.X, case.y)
    queries = workloads.smooth(100_000, case.X.shape[1], seed + 2)[0]
    return best_of_runs(lambda: model.predict(queries))


def time_kernelsmooth(case: Case) -> Timing:
    """The value is the test RMSE, and the LOO error at the bandwidths that it chose."""

    def score(model: Any) -> tuple[float, float]:
        bandwidth = np.ravel(model.L) / np.ravel(model.inv_bw)
        loo_error = KernelRegressor(bandwidth=bandwidth).fit(case.X, case.y).loo_error_
        return case.rmse(model.predict(case.X_test)), loo_error

    return best_of_runs(lambda: peers.kernelsmooth().fit(case.X, case.y), score)


def against_one_estimate(report: Report, shape: str, case: Case, ours: Timing) -> None:
    theirs = in_child(partial(time_kernelsmooth, case))
    rmse, loo_error = theirs.value or (np.nan, np.nan)
    theirs = Timing(theirs.seconds, rmse, note=theirs.note)
    report.compare(
        f"ensemble {shape}", ours, "kernelsmooth", theirs, 3 if len(case.y) < 1e4 else 10
    )
    report.check(f"ensemble {shape}, error ratio", ours.value / rmse, at_most=1)
    report.compare(f"single {shape}", case.fit(KernelRegressor), "kernelsmooth", theirs, 5)
    found = in_child(lambda: Timing(value=KernelRegressor().fit(case.X, case.y).loo_error_)).value
    report.check(f"single {shape}, LOO error ratio", found / loo_error, at_most=1.005)


def against_trees(report: Report, shape: str, case: Case, ours: Timing) -> None:
    name, boosting = f"ensemble {shape}", case.fit(HistGradientBoostingRegressor)
    if len(case.y) < 10**6:
        forest = case.fit(partial(RandomForestRegressor, min_samples_leaf=5, n_jobs=-1))
        report.compare(name, ours, "random forest", forest, 1)
        report.check(f"{name}, error over boosting's", ours.value / boosting.value, at_most=1)
    else:
        report.compare(name, ours, "boosting", boosting, 0.5)
        report.check(f"{name}, error ratio", ours.value / boosting.value, at_most=1.005)
        report.check(f"{name}, extra MB", ours.extra_megabytes, at_most=1_000)


def growth(report: Report) -> None:
    for columns in (1, 2, 3):
        few, many = (
            cases.smooth(rows, columns, report.seed).fit(KernelEnsembleRegressor).seconds
            for rows in (100_000, 1_000_000)
        )
        report.check(f"kernel growth, 10 times the rows, {columns}-D", many / few, at_most=12)


def threads(report: Report) -> None:
    for rows, columns in [(2_000, 8), (10_000, 3), (50_000, 8)]:
        case = cases.smooth(rows, columns, report.seed)
        one, two = (case.fit(partial(KernelEnsembleRegressor, n_threads=n)) for n in (1, 2))
        report.compare(f"kernel threads, {rows:,} x {columns}", two, "one thread", one, 1.7)
