import dask.array as da
import numpy as np
import scipy.sparse as sp
from traps import rmse, trap

from loofit import ElasticNetLOO, LassoLOO, enet_path, loo_residuals


@trap({"design": "year", "make": ElasticNetLOO}, {"design": "total", "sparse_columns": 700})
def second_minimum(rng, design="span", make=LassoLOO, sparse_columns=0):
    """The signal is a small difference of large columns, far down the path."""
    rows = 3000 if sparse_columns else 300
    start, length = rng.uniform(0, 30, rows + 1000), rng.uniform(0, 1, rows + 1000)
    other = rng.uniform(0, 30, len(start))
    columns, signal = {
        "span": ([start, start + length], 6 * length),
        "year": ([1990 + start, (1990 + start) ** 2], (start - 15) ** 2 / 40),
        "total": ([start, other, start + other + length / 3], 6 * length),
    }[design]
    X = np.column_stack([rng.normal(size=(len(start), 100)), *columns])
    y = signal + X[:, 0] + rng.normal(0, 0.3, len(start))
    if sparse_columns:
        X = sp.csr_array(np.c_[X, rng.random((len(y), sparse_columns)) < 0.01])
    return rmse(make().fit(X[:rows], y[:rows]).predict(X[rows:]), y[rows:]), 0.45


@trap({"positive": True}, {"rows": 100, "columns": 300, "make": ElasticNetLOO})
def chance_minimum(rng, rows=60, columns=1000, make=LassoLOO, positive=False):
    """y is noise. The share of fits that are over 10% worse than the mean."""
    worse = []
    for _ in range(100):
        X, y = rng.normal(size=(rows + 500, columns)), rng.normal(size=rows + 500)
        error = rmse(make(positive=positive).fit(X[:rows], y[:rows]).predict(X[rows:]), y[rows:])
        worse.append(error**2 > 1.1 * rmse(y[:rows].mean(), y[rows:]) ** 2)
    return float(np.mean(worse)), 0.05


def on_dask(X):
    return da.from_array(X, (30, -1))


@trap({"shares": True, "form": sp.csr_array}, {"shares": True, "form": on_dask})
def constant_but_for_rounding(rng, shares=False, form=np.asarray):
    errors = []
    for _ in range(20):
        total = 0.7 * rng.dirichlet(np.ones(9), 100).sum(axis=1)
        X = np.c_[rng.normal(size=(100, 3)), total if shares else rng.choice([0.3, 0.1 + 0.2], 100)]
        truth = X[:, :3] @ [2, -1, 1.5]
        model = ElasticNetLOO().fit(form(X), truth + rng.normal(0, 0.5, 100))
        errors.append(rmse(model.predict(X.astype(np.float32)), truth))
    return max(errors), 0.3


@trap({"cells": [(0, 0, -1e7)]}, {"cells": [(0, 1, 1e100), (4999, 4, 1e9)]})
def dominant_row(rng, cells=((0, 0, 1e12),)):
    """One cell dwarfs its column. The relative error of that row's residual, here and on Dask."""
    X = rng.normal(size=(5000, 5))
    y = X @ [1, 2, 0, 0, 1] + rng.normal(size=5000)
    for row, column, value in cells:
        X[row, column] = value
    A = np.c_[np.ones(5000), X]
    A /= np.abs(A[1:]).max(axis=0)
    right = y[0] - A[0] @ np.linalg.lstsq(A[1:], y[1:], rcond=None)[0]
    forms = (X, y), (da.from_array(X, (1000, 5)), da.from_array(y, 1000))
    return max(
        abs(float(LassoLOO(l1=0).fit(*f).loo_residuals_[0]) / right - 1) for f in forms
    ), 1e-6


@trap({"columns": 400, "l2": 1e-30}, {"unit": 1e7, "l2": 1})
def tiny_ridge(rng, columns=50, l2=1e-14, unit=None):
    """As the ridge vanishes on wide data, the error settles and no coefficient is zero."""
    X = rng.normal(size=(30, columns))
    y = X[:, :10].sum(axis=1) + rng.normal(size=30)
    settled = ElasticNetLOO(l1=0, l2=1e-8, standardize=not unit).fit(X, y)
    tiny = ElasticNetLOO(l1=0, l2=l2, standardize=not unit).fit(X * (unit or 1), y)
    return abs(tiny.loo_error_ / settled.loo_error_ - 1) + np.sum(tiny.coef_ == 0), 1e-3


@trap({"degree": 14}, {"gap": 1e-9})
def nearly_singular(rng, degree=11, gap=None):
    """Least squares needs every column, at a condition number of 7e7 or more."""
    x = rng.random(200)
    X, y = x[:, None] ** np.arange(1, degree + 1), np.sin(20 * x) + rng.normal(0, 0.01, 200)
    if gap:
        X = rng.normal(size=(200, 4))
        X[:, 1] = X[:, 0] + gap * np.sin(20 * x)
    Q = np.linalg.qr(np.c_[np.ones(200), (X - X.mean(axis=0)) / X.std(axis=0)])[0]
    residuals = y - Q @ (Q.T @ y)
    held_out = residuals / (1 - (Q**2).sum(axis=1))
    path, model = enet_path(X, y), LassoLOO(l1=0).fit(X, y)
    found = [
        (y - X @ path.coef_at(0) - path.intercept_at(0), residuals),
        (y - model.predict(X), residuals),
        (model.loo_residuals_, held_out),
        (loo_residuals(X, y, 0), held_out),
    ]
    return max(rmse(ours, right) / rmse(right, 0) for ours, right in found), 1e-2
