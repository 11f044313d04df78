"""The elastic net's targets on designs as users bring them."""

from __future__ import annotations

from functools import partial
from statistics import geometric_mean, mean
from typing import Any

import numpy as np

from bench import peers
from bench.cases import Case
from bench.linear import net_beside_lasso
from bench.report import Report
from bench.timing import Timing
from bench.workloads import FIELD, Workload, draw, one_hot, text
from loofit import LassoLOO

ACCURACY_SEEDS = 5
# Exact residuals are slow on the sparse members of FIELD, so these stand in for them.
SMALLER: dict[str, Workload] = {
    "one-hot": (one_hot, 6_000, 1_800, 1_800, 4),
    "text": (text, 2_500, 7_500, 750, 4),
}


def run(report: Report) -> None:
    for name, workload in FIELD.items():
        for section in (speed, options, accuracy):
            if report.wants(label := f"field {section.__name__} {name}"):
                section(report, label, workload)
    ratios = [report.ratios.get(f"field speed {name}", 0) for name in FIELD]
    if all(ratio > 0 for ratio in ratios):
        report.check("field speed, geometric mean", geometric_mean(ratios), at_least=10)
    for name, workload in SMALLER.items():
        if report.wants(label := f"field approximation {name}"):
            approximation(report, label, workload)
    if report.wants("field growth"):
        growth(report)


def speed(report: Report, name: str, workload: Workload) -> None:
    case = Case(*draw(workload, report.seed))
    lasso = case.fit(LassoLOO)
    rivals = peers.glmnet([1]) | (peers.adelie([1]) if isinstance(case.X, np.ndarray) else {})
    report.compare(name, lasso, *peers.fastest(rivals, case), at_least=5)
    net_beside_lasso(report, name, case, lasso, peers.glmnet(peers.RATIOS))


def options(report: Report, name: str, workload: Workload) -> None:
    plain = Case(*draw(workload, report.seed))
    for option in peers.OPTIONS:
        case = plain.with_option(option, report.seed)
        ours = case.fit(LassoLOO)
        # A peer that takes this long has lost, even if half of that went on loading.
        limit = 10 + 2 * ours.seconds
        peer, theirs = peers.fastest(peers.glmnet([1]), case, limit)
        if theirs.note == "too slow":
            peer, theirs = "cv.glmnet, cut short after twice", Timing(limit / 2)
        report.compare(f"{name}, {option}", ours, peer, theirs, at_least=1)


def accuracy(report: Report, name: str, workload: Workload) -> None:
    ours, theirs = [], []
    for seed in range(report.seed, report.seed + ACCURACY_SEEDS):
        case = Case(*draw(workload, seed))
        ours.append(case.fit(LassoLOO, repeat_seconds=0).value ** 2)
        theirs.append(peers.GLMNET_ONCE(case).value ** 2)
    report.check(f"{name}, test error / glmnet's", mean(ours) / mean(theirs), at_most=1.01)


def approximation(report: Report, name: str, workload: Workload) -> None:
    X, y, _, _ = draw(workload, report.seed)
    fit: Any = LassoLOO().fit(X, y)
    exact = LassoLOO(l1=fit.l1_, loo="exact").fit(X, y)
    gap = abs(fit.loo_error_ / exact.loo_error_ - 1)
    report.check(name, gap, at_most=0.02, details=fit.loo_method_)


def growth(report: Report) -> None:
    make = partial(draw, seed=report.seed)
    few, many = (Case(*make((one_hot, rows, 2_100, 200, 1))) for rows in (400_000, 4_000_000))
    small, large = few.fit(LassoLOO), many.fit(LassoLOO)
    report.check("field growth, 10 times the rows", large.seconds / small.seconds, at_most=12)
    held = sum(part.nbytes for part in (many.X.data, many.X.indices, many.X.indptr)) / 1e6
    report.check("field growth, extra MB", large.extra_megabytes, at_most=1.5 * held + 200)
