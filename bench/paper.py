"""The four experiments of Krasotkina, Mottl, Razin and Chernousova, as root mean square errors."""

from __future__ import annotations

import argparse
from collections import defaultdict

import numpy as np

from bench.cases import Case
from bench.workloads import Array
from loofit import ElasticNetLOO, enet_path

L2 = (0, 0.01, 0.1, 1, 10, 100)
PUBLISHED = {
    ("naive", "hold-out"): (3.47, 3.40, 16.80, 24.21),
    ("naive", "LOO"): (3.33, 3.29, 16.79, 19.20),
    ("corrected", "hold-out"): (3.44, 3.44, 17.45, 24.21),
    ("corrected", "LOO"): (3.33, 3.29, 16.79, 19.20),
}


def design(experiment: int) -> tuple[int, int, Array, Array, float]:
    """Return the rows, the test rows, the covariance, the coefficients and the noise."""
    if experiment < 2:
        covariance = 0.5 ** np.abs(np.subtract.outer(np.arange(8), np.arange(8)))
        coef = np.array([3, 1.5, 0, 0, 2, 0, 0, 0]) if experiment == 0 else np.full(8, 0.85)
        return 40, 200, covariance, coef, 3
    if experiment == 2:
        return 200, 400, 0.5 + 0.5 * np.eye(40), np.repeat([0.0, 2, 0, 2], 10), 15
    covariance = np.eye(40)
    covariance[:15, :15] = np.kron(np.eye(3), np.ones((5, 5))) + 0.01 * np.eye(15)
    return 100, 400, covariance, np.repeat([3.0, 0], [15, 25]), 15


def by_hold_out(case: Case, variant: str) -> Array:
    """Train on half the rows, and choose among the knots on the other half."""
    half = len(case.y) // 2
    paths = [enet_path(case.X[:half], case.y[:half], l2, variant=variant) for l2 in L2]
    coef = np.vstack([path.coef for path in paths])
    intercept = np.concatenate([path.intercept for path in paths])
    best = np.argmin(((case.X[half:] @ coef.T + intercept - case.y[half:, None]) ** 2).sum(axis=0))
    return case.X_test @ coef[best] + intercept[best]


def errors(experiment: int, draws: int) -> dict[tuple[str, str], float]:
    rows, test_rows, covariance, coef, noise = design(experiment)
    rng = np.random.default_rng(experiment)
    found = defaultdict(list)
    for _ in range(draws):
        X = rng.normal(size=(rows + test_rows, len(coef))) @ np.linalg.cholesky(covariance).T
        case = Case.split(X, rng.normal(X @ coef, noise), test_rows)
        for variant in ("naive", "corrected"):
            model = ElasticNetLOO(l2=L2, variant=variant).fit(case.X, case.y)
            found[variant, "LOO"].append(case.rmse(model.predict(case.X_test)))
            found[variant, "hold-out"].append(case.rmse(by_hold_out(case, variant)))
    return {method: float(np.mean(values)) for method, values in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=500)
    found = [errors(experiment, parser.parse_args().draws) for experiment in range(4)]
    print("loofit (published)")
    for method, published in PUBLISHED.items():
        cells = (
            f"{ours[method]:6.2f} ({p:5.2f})" for ours, p in zip(found, published, strict=True)
        )
        print(f"{', '.join(method):<20}", *cells, sep="  ")


if __name__ == "__main__":
    main()
