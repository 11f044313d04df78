"""The elastic net's targets."""

from __future__ import annotations

from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from sklearn.linear_model import lars_path
from sklearn.preprocessing import scale

from bench import cases, peers
from bench.cases import Case
from bench.report import Report
from bench.timing import Timing, best_of_runs, in_child, timed
from bench.workloads import LINEAR
from loofit import ElasticNetLOO, LassoLOO, enet_path


def run(report: Report) -> None:
    for workload, shape in LINEAR.items():
        calls = [call for call in CALLS if report.wants(f"{call} {workload}")]
        case = cases.linear(*shape, report.seed) if calls else None
        for call in calls:
            CALLS[call](report, f"{call} {workload}", case)
    for call, target in (("lasso", 25), ("path", 5)):
        ratios = [report.ratios.get(f"{call} {workload}", 0) for workload in LINEAR]
        if all(ratio > 0 for ratio in ratios):
            report.check(f"{call}, geometric mean", geometric_mean(ratios), at_least=target)
    for section in (exact, sparse, targets, growth, options):
        if report.wants(f"linear {section.__name__}"):
            section(report)


def memory_allowance(case: Case) -> float:
    """1.5 times X, the Gram matrix of tall data, one factor and 50 MB; results get nothing."""
    rows, columns = case.X.shape
    squares = min(rows, columns) ** 2 * (2 if columns <= rows else 1)
    return float(8 * (1.5 * rows * columns + squares) / 1e6 + 50)


def net_beside_lasso(
    report: Report, name: str, case: Case, lasso: Timing, rivals: dict[str, peers.Peer]
) -> Timing:
    """The `rivals` search six mixing ratios, and run only if the elastic net is the slow one."""
    net = case.fit(ElasticNetLOO)
    report.check(f"{name}, elastic net / lasso", net.seconds / lasso.seconds)
    if net.seconds > 5 * lasso.seconds:
        report.compare(f"{name}, elastic net", net, *peers.fastest(rivals, case), at_least=20)
    return net


def lasso(report: Report, name: str, case: Case) -> None:
    ours = case.fit(LassoLOO)
    report.compare(name, ours, *peers.fastest(peers.LASSO, case), at_least=10)
    net = net_beside_lasso(report, name, case, ours, peers.ELASTIC_NET)
    extra = max(ours.extra_megabytes, net.extra_megabytes)
    report.check(f"{name}, extra MB", extra, at_most=memory_allowance(case))


def path(report: Report, name: str, case: Case) -> None:
    Z, y = scale(case.X), case.y - case.y.mean()
    # Its default stops after 500 knots, and a Gram matrix makes tall data faster.
    settings = {"method": "lasso", "max_iter": 100_000, "Gram": "auto"}
    theirs = timed(lambda: lars_path(Z, y, **settings))
    report.compare(name, timed(lambda: enet_path(case.X, case.y)), "lars_path", theirs, 1)


CALLS = {"lasso": lasso, "path": path}


def bbai_lasso() -> Any:
    from bbai.glm import Lasso

    return Lasso(loo_mode="lambda")


def exact(report: Report) -> None:
    make = partial(LassoLOO, loo="exact")
    case = cases.linear(*LINEAR["medium"], report.seed)
    Z = scale(case.X)
    theirs = in_child(lambda: best_of_runs(lambda: bbai_lasso().fit(Z, case.y)))
    report.compare("linear exact medium", case.fit(make), "bbai", theirs, 30)
    case = cases.linear(*LINEAR["wide"], report.seed)
    report.compare(
        "linear exact wide", case.fit(make), *peers.fastest(peers.glmnet([1]), case), 0.2
    )


def sparse(report: Report) -> None:
    case = cases.sparse(report.seed)
    report.compare("linear sparse", case.fit(LassoLOO), *peers.fastest(peers.glmnet([1]), case), 3)
    theirs = peers.fastest(peers.glmnet(peers.RATIOS), case)
    report.compare("linear sparse, elastic net", case.fit(ElasticNetLOO), *theirs, 3)


def targets(report: Report) -> None:
    X = cases.linear(*LINEAR["medium"], report.seed).X
    rng = np.random.default_rng(report.seed)
    coef = rng.permuted(np.tile(np.arange(200) < 20, (200, 1)), axis=1).T
    signal = X @ (coef * rng.choice([-1, 1], coef.shape))
    Y = signal + signal.std(axis=0) / np.sqrt(3) * rng.normal(size=signal.shape)
    for make in (LassoLOO, ElasticNetLOO):
        together = timed(lambda make=make: make().fit(X, Y))
        apart = timed(lambda make=make: [make().fit(X, y) for y in Y.T])
        report.compare(f"linear targets, {make.__name__}", together, "200 fits", apart, 3)


def growth(report: Report) -> None:
    few, many = (cases.linear(n, 100, 30, report.seed).fit(LassoLOO) for n in (100_000, 1_000_000))
    report.check("linear growth, 10 times the rows", many.seconds / few.seconds, at_most=12)


def options(report: Report) -> None:
    for workload in ("medium", "tall", "wide"):
        case = cases.linear(*LINEAR[workload], report.seed)
        rows, columns = case.X.shape
        rng = np.random.default_rng(report.seed)
        plain = case.fit(ElasticNetLOO).seconds
        variations: list[tuple[dict[str, Any], dict[str, Any], float | None]] = [
            ({}, {"sample_weight": rng.uniform(0.5, 2, rows)}, 1.5),
            ({"penalty_factor": rng.uniform(0.5, 2, columns)}, {}, 1.5),
            ({"positive": True}, {}, 1.5),
            ({}, {"groups": np.arange(rows) // 5}, None),
            ({"cv": 10}, {}, None),
            ({"rule": "1se"}, {}, None),
            ({"max_features": 10}, {}, None),
            ({"variant": "corrected"}, {}, None),
            ({"standardize": False}, {}, None),
            ({"fit_intercept": False}, {}, None),
            ({"loo": "exact"}, {}, None),
            ({"relax": True}, {}, None),
        ]
        # An exact curve on many rows or columns takes a minute, and is timed on `medium` alone.
        for settings, data, limit in variations if workload == "medium" else variations[:-2]:
            timing = case.fit(partial(ElasticNetLOO, **settings), **data)
            name = f"linear options, {workload}, {next(iter(settings | data))}"
            report.check(name, timing.seconds / plain, at_most=limit, details="of the plain fit")
