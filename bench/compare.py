"""Shows whether a change moves any fit, or slows it down.

    python -m bench.compare save before.pickle    # with one build installed
    python -m bench.compare save after.pickle     # with the other
    python -m bench.compare diff before.pickle after.pickle

It fits the hard cases of the tests, the workloads and the real tables. The exit status of ``diff``
is 1 if a prediction moved by more than rounding.
"""

from __future__ import annotations

import argparse
import pickle
import re
import runpy
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

from bench import cases, tables, workloads
from bench.cases import Case
from loofit import ElasticNetLOO, KernelEnsembleRegressor, KernelRegressor, LassoLOO

ROUNDING = 1e-6
"""In standard deviations of y."""
TIMED_SECONDS = 0.5


def fits() -> Iterator[tuple[str, Any, Case]]:
    linear = LassoLOO(), ElasticNetLOO()
    hard_cases = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "hard_cases.py"))
    for name, make in hard_cases["FAMILIES"].items():
        X, y = make(np.random.default_rng(0))
        for model in (*linear, ElasticNetLOO(variant="corrected", loo="exact")):
            yield f"hard {name}", model, Case(X, y, X, y)
    for name, shape in workloads.LINEAR.items():
        yield from ((f"workload {name}", model, cases.linear(*shape, 0)) for model in linear)
    for name in ("genotypes", "text", "spectra", "expression"):
        yield f"workload {name}", LassoLOO(), Case(*workloads.draw(workloads.FIELD[name]))
    for shape in [(500, 1), (1_000, 3), (2_000, 8), (10_000, 3), (100_000, 2)]:
        for model in (KernelEnsembleRegressor(), KernelRegressor()):
            yield f"workload smooth {shape}", model, cases.smooth(*shape, 0)
    for table in tables.REGRESSION:
        frame, y = table.load()
        one_hot, coded, labels = tables.encoded(frame)
        kernels = [
            kind(categorical_features=labels) for kind in (KernelEnsembleRegressor, KernelRegressor)
        ]
        for X, models in [(one_hot, linear), (coded, kernels)]:
            case = Case.split(X, y.astype(float), len(y) // 5)
            yield from ((f"table {table.name}", model, case) for model in models)


@dataclass
class Outcome:
    predictions: np.ndarray
    """In standard deviations of y, as is the test RMSE."""
    rmse: float
    seconds: float


def outcome(model: Any, case: Case) -> Outcome:
    times: list[float] = []
    while sum(times) < TIMED_SECONDS and len(times) < 30:
        start = time.perf_counter()
        model.fit(case.X, case.y)
        times.append(time.perf_counter() - start)
    predictions, unit = model.predict(case.X_test), case.y.std() or 1
    return Outcome(predictions / unit, case.rmse(predictions) / unit, min(times))


def diff(before: dict[str, Outcome], after: dict[str, Outcome]) -> int:
    moved = 0
    times: dict[str, list[float]] = {}
    for name in sorted(before.keys() & after.keys()):
        old, new = before[name], after[name]
        change, slower = np.abs(new.predictions - old.predictions).max(), new.seconds / old.seconds
        times.setdefault(name.split()[0], []).append(slower)
        moved += int(change > ROUNDING)
        if change > ROUNDING or (slower > 1.05 and name.startswith("workload")):
            errors = f"RMSE {old.rmse:.4f} -> {new.rmse:.4f}"
            print(
                f"{name:<58} moved {change:<8.2g} {errors}  time {old.seconds:.3g} s x {slower:.2f}"
            )
    for group, ratios in times.items():
        print(f"{group}: {len(ratios)} fits, time x {geometric_mean(ratios):.3f} in geometric mean")
    print(f"{moved} fits moved")
    return int(moved > 0)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("command", choices=["save", "diff"])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--filter", default="", help="a regular expression for the fits to save")
    arguments = parser.parse_args()
    if arguments.command == "diff":
        return diff(*(pickle.loads(file.read_bytes()) for file in arguments.files))
    named = (
        (f"{name}, {type(m).__name__}{'*' * (getattr(m, 'loo', '') == 'exact')}", m, c)
        for name, m, c in fits()
    )
    found = {name: outcome(m, c) for name, m, c in named if re.search(arguments.filter, name)}
    arguments.files[0].write_bytes(pickle.dumps(found))
    return 0


if __name__ == "__main__":
    sys.exit(main())
