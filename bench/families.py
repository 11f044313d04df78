"""The targets of the classifier, and of the models of counts, survival times and outliers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from statistics import geometric_mean, mean
from typing import Any

import numpy as np

from bench import peers, tables
from bench.cases import Case
from bench.report import Report
from bench.workloads import FAMILY_SHAPES, draw
from loofit import CoxLOO, ElasticNetLOO, HuberLOO, LassoLOO, LogisticLOO, PoissonLOO

ACCURACY_SEEDS = 5
NETS: dict[str, Callable[..., Any]] = {
    "binomial": LogisticLOO,
    "poisson": PoissonLOO,
    "multinomial": LogisticLOO,
    "cox": CoxLOO,
}
LASSOS: dict[str, Callable[..., Any]] = {"gaussian": LassoLOO} | {
    family: partial(net, l2=0) for family, net in NETS.items()
}
SHAPES = [
    (family, shape)
    for family in NETS
    for shape in FAMILY_SHAPES
    if family == "binomial" or shape not in ("tall", "sparse")
]
TABLES = {
    "binomial": tables.BINARY,
    "multinomial": tables.MULTICLASS,
    "poisson": tables.COUNTS,
    "cox": tables.SURVIVAL,
}


def case_of(family: str, shape: str, seed: int) -> Case:
    return Case(*draw(FAMILY_SHAPES[shape], seed, family=family), family=family)


def run(report: Report) -> None:
    ratios, errors = [], []
    for family, shape in SHAPES:
        if report.wants(name := f"family speed {family} {shape}"):
            ratios.append(speed(report, name, case_of(family, shape, report.seed)))
        if report.wants(name := f"family accuracy {family} {shape}"):
            seeds = range(report.seed, report.seed + ACCURACY_SEEDS)
            errors.append(accuracy(report, name, (case_of(family, shape, seed) for seed in seeds)))
        if shape != "tall" and report.wants(name := f"family approximation {family} {shape}"):
            approximation(report, name, case_of(family, shape, report.seed))
    for family, group in TABLES.items():
        for table in group:
            if report.wants(name := f"family accuracy {family} {table.name}"):
                errors.append(accuracy(report, name, splits_of(table, family)))
    if ratios:
        report.check("family speed, geometric mean", geometric_mean(ratios), at_least=15)
    for name, found in zip(("lasso", "default"), zip(*errors, strict=True), strict=False):
        report.check(f"family accuracy, {name}, geometric mean", geometric_mean(found), at_most=1)
    for shape in ("medium", "wide"):
        if report.wants(name := f"family huber {shape}"):
            outliers(report, name, shape)


def speed(report: Report, name: str, case: Case) -> float:
    lasso, net = case.fit(LASSOS[case.family]), case.fit(NETS[case.family])
    rivals = peers.glmnet([1]) | (peers.adelie([1]) if case.family == "cox" else {})
    ratio = report.compare(name, lasso, *peers.fastest(rivals, case), at_least=5)
    report.check(f"{name}, default / lasso", net.seconds / lasso.seconds, at_most=5)
    return ratio


def accuracy(report: Report, name: str, cases: Iterator[Case]) -> tuple[float, float]:
    """The mean test deviance of the lasso and of the default fit, over cv.glmnet's."""
    found = []
    for case in cases:
        fits = [case.fit(of[case.family], repeat_seconds=0) for of in (LASSOS, NETS)]
        found.append([fit.value**2 for fit in (*fits, peers.GLMNET_ONCE(case))])
    lasso, net, theirs = np.mean(found, axis=0)
    report.check(f"{name}, lasso", lasso / theirs, at_most=1.05)
    report.check(f"{name}, default", net / theirs, at_most=1.05)
    return lasso / theirs, net / theirs


def splits_of(table: tables.Table, family: str) -> Iterator[Case]:
    frame, y = table.load()
    X = tables.encoded(frame)[0]
    y = (np.unique(y, return_inverse=True)[1] if "nomial" in family else y).astype(np.float64)
    for train, test in tables.folds(len(y)):
        yield Case(X[train], y[train], X[test], y[test], family=family)


def approximation(report: Report, name: str, case: Case) -> None:
    make = NETS[case.family]
    fit = make().fit(case.X, case.y)
    exact = make(l1=fit.l1_, l2=fit.l2_, loo="exact").fit(case.X, case.y)
    gap = abs(fit.loo_error_ / exact.loo_error_ - 1)
    report.check(name, gap, at_most=0.02, details=fit.loo_method_)


def outliers(report: Report, name: str, shape: str) -> None:
    times, found = [], []
    for seed in range(report.seed, report.seed + ACCURACY_SEEDS):
        clean, rng = case_of("gaussian", shape, seed), np.random.default_rng(seed)
        wrong = rng.random(len(clean.y)) < 0.05
        dirty = replace(clean, y=clean.y + wrong * rng.normal(30, 30, len(wrong)) * clean.y.std())
        net, huber, robust = clean.fit(ElasticNetLOO), clean.fit(HuberLOO), dirty.fit(HuberLOO)
        times.append(huber.seconds / net.seconds)
        found.append([net.value, huber.value, robust.value])
    net_error, huber_error, robust_error = np.mean(found, axis=0)
    report.check(f"{name}, time / elastic net's", mean(times), at_most=3)
    report.check(f"{name}, RMSE on clean data", huber_error / net_error, at_most=1.03)
    report.check(f"{name}, RMSE with 5% wrong", robust_error / net_error, at_most=1.1)
