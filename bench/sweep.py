"""Draw inputs of every design, shape, noise level and option, and print the worst ratios of
cv.glmnet's time to a lasso's."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from statistics import geometric_mean

import numpy as np

from bench import peers, workloads
from bench.cases import Case
from bench.families import LASSOS

# design: the most cells of X, which keeps the peer to some seconds
DESIGNS = {
    workloads.gaussian: 4e6,
    workloads.genotypes: 4e6,
    workloads.spectra: 2e6,
    workloads.expression: 4e6,
    workloads.one_hot: 1e8,
    workloads.text: 5e7,
}


def inputs(seed: int, count: int, families: list[str]) -> Iterator[tuple[str, Case]]:
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        design, cells = list(DESIGNS.items())[index % len(DESIGNS)]

        def between(low: float, high: float, rng: np.random.Generator = rng) -> float:
            return float(np.exp(rng.uniform(np.log(low), np.log(high))))

        family = families[index // len(DESIGNS) % len(families)]
        # The peer takes minutes for other losses on the larger inputs.
        shrink = 1 if family == "gaussian" else 10
        rows = round(between(50, 100_000 / shrink))
        columns = 3 * round(between(9, min(cells / shrink / rows, 15_000)) / 3)
        informative, snr = round(between(1, columns)), between(0.1, 100)
        option = str(rng.choice(["none", "none", *peers.OPTIONS]))
        workload = (design, rows, columns, informative, snr)
        case = Case(
            *workloads.draw(workload, int(rng.integers(2**31)), 1_000, family), family=family
        )
        name = f"{index} {family} {design.__name__} {rows} x {columns}, {informative} matter"
        yield f"{name}, SNR {snr:.2g}, option {option}", case.with_option(option, seed)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sweep", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--families", nargs="+", choices=list(LASSOS), default=["gaussian"])
    arguments = parser.parse_args()
    results = []
    for name, case in inputs(arguments.seed, arguments.count, arguments.families):
        ours = case.fit(LASSOS[case.family], repeat_seconds=0.05)
        # Starting a second process costs R more than a small fit does.
        cores = 1 if case.X.size < 20_000 else 2
        theirs = peers.external("Rscript", "cv_glmnet.R", cores, [1], repeat_seconds=0.1)(case)
        if theirs.note:
            print(f"{name}: cv.glmnet {theirs.note}")
            continue
        error = (ours.value / theirs.value) ** 2 if ours.value else np.nan
        line = f"{ours.seconds:7.3f} s, test error {error:.3f} of glmnet's: {name} {ours.note}"
        results.append((theirs.seconds / ours.seconds, error, line))
        print(f"{results[-1][0]:7.2f}x {line}", flush=True)
    print("\nThe ten worst:")
    for ratio, _, line in sorted(results)[:10]:
        print(f"{ratio:7.2f}x {line}")
    ratios, errors, _ = zip(*results, strict=True)
    print(f"Geometric means: {geometric_mean(ratios):.1f}x, error {geometric_mean(errors):.3f}")
    raise SystemExit(int(min(ratios) < 1))


if __name__ == "__main__":
    main()
