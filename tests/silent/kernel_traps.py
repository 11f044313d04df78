import numpy as np
from traps import KERNELS, rmse, trap

from loofit import KernelEnsembleRegressor, KernelRegressor

GRID = np.linspace(0.03, 0.97, 200)


@trap({"copies": 100}, {"copies": 25, "digits": 1})
def many_copies(rng, copies=11, digits=15):
    X = rng.random((3200, 3)).round(digits)
    y = np.sin(4 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.5, 3200)
    fits = [make().fit(np.tile(X[:200], (copies, 1)), np.tile(y[:200], copies)) for make in KERNELS]
    return max(rmse(fit.predict(X[200:]), y[200:]) for fit in fits), 0.58


@trap(
    {"levels": 1500, "rows": 22_000},
    {"levels": 12_000, "rows": 122_000},
    {"make": KernelRegressor, "most": 0.6},
)
def many_levels(rng, levels=5000, rows=52_000, make=KernelEnsembleRegressor, most=0.5):
    label, x = rng.integers(0, levels, rows), rng.random(rows)
    X, y = (
        np.c_[label, x],
        rng.normal(size=levels)[label] + np.sin(6 * x) + rng.normal(0, 0.3, rows),
    )
    model = make(categorical_features=[0]).fit(X[2000:], y[2000:])
    return rmse(model.predict(X[:2000]), y[:2000]), most


@trap(
    {"value": 1e9, "count": 1000, "others": 3},
    {"value": 99999, "count": 1850, "make": KernelRegressor},
)
def placeholder_value(rng, value=-999, count=1700, others=0, make=KernelEnsembleRegressor):
    X = rng.random((2000, 1 + others))
    y = 2 * X[:, 0] + rng.normal(0, 0.2, 2000)
    X[:count, 0], y[:count] = value, rng.normal(0, 0.2, count)
    queries = np.c_[np.linspace(0.1, 0.9, 9), rng.random((9, others))]
    return rmse(make().fit(X, y).predict(queries), 2 * queries[:, 0]), 0.1


@trap({"apart": 1e9, "levels": 3}, {"count": 12, "rows": 3000, "others": 2})
def bursts(rng, count=4, apart=10_000, rows=800, levels=0, others=0):
    """Short recordings, far apart, perhaps each at a level of its own."""
    within, burst, more = (
        rng.random(2 * rows),
        rng.integers(0, count, 2 * rows),
        rng.random((2 * rows, others)),
    )
    X = np.c_[within + apart * burst, more]
    truth = (
        np.sin(6 * within) + rng.normal(0, levels, count)[burst] if levels else np.sin(6 * within)
    )
    y = truth + more[:, :1].sum(axis=1) / 2 + rng.normal(0, 0.2, 2 * rows)
    truth = truth + more[:, :1].sum(axis=1) / 2
    return max(
        rmse(make().fit(X[:rows], y[:rows]).predict(X[rows:]), truth[rows:]) for make in KERNELS
    ), 0.12


@trap({"heavy": [1e9, 1e7, 1e5]}, {"make": KernelRegressor})
def heavy_weight(rng, heavy=(1e4,), make=KernelEnsembleRegressor):
    weights, errors = np.r_[heavy, np.ones(500 - len(heavy))], []
    for _ in range(20):
        x = rng.random((500, 1))
        model = make().fit(x, np.sin(6 * x[:, 0]) + rng.normal(0, 0.2, 500), weights)
        errors.append(rmse(model.predict(GRID[:, None]), np.sin(6 * GRID)))
    return max(errors), 0.3


@trap({"tails": 3}, {"kernel": "epanechnikov"})
def local_line_runs_away(rng, tails=None, kernel="gaussian"):
    """The largest prediction, where the truth stays within 2."""
    largest = 0.0
    for _ in range(15):
        X = rng.standard_t(tails, (2300, 2)) if tails else rng.normal(size=(2300, 2))
        y = np.sin(3 * X[:, 0]) + np.tanh(X[:, 1]) + rng.normal(0, 0.2, 2300)
        model = KernelRegressor(degree=1, kernel=kernel).fit(X[:300], y[:300])
        largest = max(largest, np.abs(model.predict(X[300:])).max())
    return largest, 5


@trap({"values": [-1e9]}, {"values": [500, 9999]})
def outlier_under_a_linear_base(rng, values=(9999,)):
    x = rng.random(300)
    y = np.sin(6 * x) + rng.normal(0, 0.2, 300)
    x[: len(values)] = values
    model = KernelEnsembleRegressor(base="linear").fit(x[:, None], y)
    return rmse(model.predict(GRID[:, None]), np.sin(6 * GRID)), 0.08
