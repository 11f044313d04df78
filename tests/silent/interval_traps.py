import numpy as np
from traps import KERNELS, missed, trap

from loofit import ElasticNetLOO, KernelEnsembleRegressor, KernelRegressor, LassoLOO

ALL = (*KERNELS, LassoLOO, ElasticNetLOO)


@trap({"make": KernelRegressor}, {"rows": 60, "level": 0.999})
def level_beyond_the_rows(rng, make=LassoLOO, rows=20, level=0.99):
    """So few rows cannot give that quantile; the interval must still cover."""
    misses = []
    for _ in range(400):
        X = rng.normal(size=(rows + 500, 1))
        y = 2 * X[:, 0] + rng.normal(size=rows + 500)
        misses.append(missed(make().fit(X[:rows], y[:rows]), X[rows:], y[rows:], level))
    return float(np.mean(misses)), 2 * (1 - level)


@trap({"values": 2, "make": LassoLOO}, {"values": 12, "make": KernelEnsembleRegressor})
def tied_rows(rng, values=4, make=KernelRegressor):
    X = rng.integers(0, values, (20_000, 3)).astype(float)
    y = np.sin(X[:, 0] * X[:, 1]) + X[:, 2] / 2 + rng.normal(0, 0.3, 20_000)
    return missed(make().fit(X[::2], y[::2]), X[1::2], y[1::2]), 0.12


@trap({"visits": 3}, {"visits": 12})
def new_subjects(rng, visits=8):
    subjects = 9600 // visits
    subject = np.repeat(np.arange(subjects), visits)
    X = np.c_[rng.normal(size=(subjects, 3))[subject], rng.random(9600)]
    y = X[:, 0] + 2 * X[:, 3] + rng.normal(size=subjects)[subject] + rng.normal(0, 0.2, 9600)
    fits = [make().fit(X[:2400], y[:2400], groups=subject[:2400]) for make in ALL]
    return max(missed(fit, X[2400:], y[2400:]) for fit in fits), 0.14


@trap({"labels": 400}, {"columns": 2})
def unseen_label(rng, labels=60, columns=1):
    codes = np.r_[
        rng.integers(0, labels, (1500, columns)),
        1000 + np.arange(2000 * columns).reshape(-1, columns),
    ]
    x = rng.random(3500)
    effects = sum(rng.normal(0, 2, 5000)[column] for column in codes.T)
    X, y = np.c_[codes, x], np.sin(6 * x) + effects + rng.normal(0, 0.2, 3500)
    fits = [make(categorical_features=range(columns)).fit(X[:1500], y[:1500]) for make in KERNELS]
    return max(missed(fit, X[1500:], y[1500:]) for fit in fits), 0.17


@trap({"make": KernelEnsembleRegressor}, {"make": KernelRegressor})
def weighted_rates(rng, make=ElasticNetLOO):
    """Without the query's weight it covers rows and weight; with it, light and heavy rows alike."""
    X, exposure = rng.normal(size=(12_000, 4)), np.exp(rng.uniform(0, 6, 12_000))
    y = rng.poisson(0.3 * exposure * np.exp(0.2 * X[:, 0])) / exposure
    model = make().fit(X[:4000], y[:4000], sample_weight=exposure[:4000])
    X, y, exposure = X[4000:], y[4000:], exposure[4000:]
    lower, upper = model.predict_interval(X)
    outside = (y < lower) | (y > upper)
    off = [outside.mean() - 0.1, np.average(outside, weights=exposure) - 0.1]
    for rows in np.array_split(np.argsort(exposure), 3):
        off.append(abs(missed(model, X[rows], y[rows], sample_weight=exposure[rows]) - 0.1) / 2)
    return max(off), 0.02


@trap({"copies": 3}, {"copies": 40})
def repeated_rows(rng, copies=11):
    X = rng.random((3400, 3))
    y = np.sin(4 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.5, 3400)
    fits = [make().fit(np.tile(X[:400], (copies, 1)), np.tile(y[:400], copies)) for make in ALL]
    return max(missed(fit, X[400:], y[400:]) for fit in fits), 0.14


@trap({"along": "prediction"}, {"along": "both ends"})
def varying_noise(rng, along="idle feature"):
    """It varies fivefold. How far the coverage of any noise quintile is from 0.9."""
    X = rng.random((22_000, 6))
    mean = 4 * X[:, :3].sum(axis=1)
    share = {
        "idle feature": X[:, 5],
        "prediction": mean.argsort().argsort() / len(mean),
        "both ends": np.abs(2 * X[:, 0] - 1),
    }[along]
    y = mean + rng.normal(0, 0.4 * (1 + 4 * share))
    quintiles = np.array_split(2000 + np.argsort(share[2000:]), 5)
    fits = [make().fit(X[:2000], y[:2000]) for make in ALL]
    return max(abs(missed(fit, X[rows], y[rows]) - 0.1) for fit in fits for rows in quintiles), 0.05


def linear_base():
    return KernelEnsembleRegressor(base="linear")


@trap({"make": linear_base}, {"collinear": True})
def far_query(rng, make=LassoLOO, collinear=False):
    """Far out, or off the plane of the rows, the error of the coefficients dwarfs the noise."""
    misses = []
    for _ in range(60):
        X, far = rng.normal(size=(100, 2)), rng.normal(0, 60, (50, 2))
        if collinear:
            X[:, 1], far = X[:, 0] + 0.02 * X[:, 1], far / 60
        model = make().fit(X, X @ [30, -30] + rng.normal(0, 0.2, 100))
        misses.append(missed(model, far, far @ [30, -30] + rng.normal(0, 0.2, 50)))
    return float(np.mean(misses)), 0.17
