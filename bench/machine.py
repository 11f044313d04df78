"""How far the fits are above this machine's floors, what each instruction set gains, and C++."""

from __future__ import annotations

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench import cases
from bench.cases import Case
from bench.report import Report
from bench.timing import Timing, in_child, timed
from bench.workloads import LINEAR
from loofit import KernelEnsembleRegressor, KernelRegressor, LassoLOO, instruction_set

BUILD = Path(__file__).parents[1] / "build" / "bench"


def run(report: Report) -> None:
    for section in (floors, instruction_sets, native):
        if report.wants(f"machine {section.__name__}"):
            section(report)


def floors(report: Report) -> None:
    def above(name: str, ours: float, floor: float, what: str) -> None:
        report.check(
            f"floor, {name}", ours / floor, details=f"{ours:.3g} s | {what}: {floor:.3g} s"
        )

    tall = cases.linear(*LINEAR["tall"], report.seed)
    syrk = timed(lambda: tall.X.T @ tall.X).seconds
    above("tall", tall.fit(LassoLOO).seconds, syrk, "one syrk in NumPy's BLAS")

    wide = cases.linear(*LINEAR["very-wide"], report.seed)
    count_points = lambda: len(LassoLOO().fit(wide.X, wide.y).loo_curves_[0].l1)  # noqa: E731
    passes = in_child(lambda: Timing(value=count_points())).value + 2
    floor = passes * timed(lambda: wide.y @ wide.X).seconds
    above("very-wide", wide.fit(LassoLOO).seconds, floor, f"{passes} passes over X")

    # Fitting with a given bandwidth is one sum over all pairs.
    smooth, cores = cases.smooth(10_000, 3, report.seed), os.cpu_count() or 1
    ours = smooth.fit(partial(KernelRegressor, bandwidth=0.3)).seconds

    def exponentials(count: int) -> None:
        values, out = np.linspace(-9, 0, 50_000), np.empty(50_000)
        for _ in range(count // len(values)):
            np.exp(values, out=out)

    shares = [len(smooth.y) ** 2 // cores] * cores
    floor = timed(lambda: list(ThreadPoolExecutor(cores).map(exponentials, shares))).seconds
    above("kernel sum", ours, floor, "one float64 exp per pair in NumPy")


def capped(name: str, case: Case, make: Any) -> Timing:
    os.environ["LOOFIT_INSTRUCTION_SET"] = name
    return case.measure(make) if instruction_set() == name else Timing(note="not on this processor")


def instruction_sets(report: Report) -> None:
    for name, case, make in [
        ("tall", cases.linear(*LINEAR["tall"], report.seed), LassoLOO),
        ("square", cases.linear(*LINEAR["square"], report.seed), LassoLOO),
        ("ensemble 2,000 x 8", cases.smooth(2_000, 8, report.seed), KernelEnsembleRegressor),
    ]:
        baseline = in_child(partial(capped, "baseline", case, make))
        for wide in ("avx2", "avx512"):
            timing = in_child(partial(capped, wide, case, make))
            report.compare(f"{wide}, {name}", timing, "baseline", baseline)


def native(report: Report) -> None:
    def relay(name: str, command: list[Any], values: bytes = b"") -> None:
        lines = subprocess.check_output(command, input=values).decode().splitlines()
        for call, seconds in map(str.split, lines):
            report.time(f"C++ {call}, {name}", Timing(float(seconds)))

    for workload in ("small", "medium", "tall", "wide"):
        case = cases.linear(*LINEAR[workload], report.seed)
        command = [BUILD / "bench_linear", *map(str, case.X.shape)]
        relay(workload, command, case.X.tobytes() + case.y.tobytes())
    for rows, columns in [(300, 2), (30_000, 4)]:
        relay(f"{rows:,} x {columns}", [BUILD / "bench_kernel", str(rows), str(columns)])
