"""KernelRegressor against brute force and statsmodels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from bench.workloads import smooth
from loofit import KernelRegressor

PROFILES = {
    "gaussian": lambda u: np.exp(-(u**2) / 2),
    "epanechnikov": lambda u: np.maximum(1 - u**2, 0),
    "tricube": lambda u: np.maximum(1 - np.abs(u) ** 3, 0) ** 3,
    "uniform": lambda u: np.abs(u) <= 1,
}


def kernel_weights(queries, X, bandwidth, kernel="gaussian"):
    return PROFILES[kernel]((queries[:, None] - X) / bandwidth).prod(axis=2)


def local_fits(queries, X, y, weights, degree):
    if degree == 0:
        return weights @ y / weights.sum(axis=1)
    fits = []
    for query, root in zip(queries, np.sqrt(weights), strict=True):
        design = np.column_stack([np.ones(len(X)), X - query])
        fits.append(np.linalg.lstsq(design * root[:, None], y * root, rcond=None)[0][0])
    return np.array(fits)


def loo_error(X, y, bandwidth, kernel="gaussian", degree=0, weights=None, groups=None):
    weights = np.ones(len(y)) if weights is None else weights
    groups = np.arange(len(y)) if groups is None else groups
    seen = kernel_weights(X, X, bandwidth, kernel) * weights * (groups[:, None] != groups)
    return np.average((y - local_fits(X, X, y, seen, degree)) ** 2, weights=weights)


@pytest.mark.parametrize(("degree", "kind"), [(0, "lc"), (1, "ll")])
def test_matches_statsmodels(degree, kind):
    peer = pytest.importorskip("statsmodels.nonparametric.kernel_regression")
    X, y = smooth(300, 3)
    queries, bandwidth = smooth(40, 3, seed=1)[0], [0.08, 0.15, 0.3]
    expected = peer.KernelReg(y, X, "ccc", reg_type=kind, bw=bandwidth).fit(queries)[0]
    model = KernelRegressor(bandwidth=bandwidth, degree=degree).fit(X, y)
    assert_allclose(model.predict(queries), expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.parametrize("kernel", PROFILES)
def test_matches_brute_force(kernel, degree):
    X, y = smooth(250, 2)
    rng = np.random.default_rng(0)
    weights, groups = rng.uniform(0.2, 3, 250), rng.integers(60, size=250)
    queries = smooth(37, 2, seed=1)[0]
    bandwidth = np.array([0.1, 0.15] if kernel == "gaussian" else [0.4, 0.5])
    model = KernelRegressor(bandwidth=bandwidth, kernel=kernel, degree=degree)
    assert_allclose(model.fit(X, y).loo_error_, loo_error(X, y, bandwidth, kernel, degree), 1e-6)

    model.fit(X, y, weights, groups)
    near = kernel_weights(queries, X, bandwidth, kernel) * weights / weights.mean()
    assert_allclose(model.predict(queries), local_fits(queries, X, y, near, degree), atol=1e-6)
    assert_allclose(model.effective_neighbors(queries), near.sum(axis=1), 1e-9)
    expected = loo_error(X, y, bandwidth, kernel, degree, weights, groups)
    assert_allclose(model.loo_error_, expected, 1e-6)


@pytest.mark.parametrize(("columns", "degree"), [(1, 0), (3, 0), (2, 1)])
def test_tuned_bandwidths_minimize_the_loo_error(columns, degree):
    X, y = smooth(200, columns, seed=3)
    model = KernelRegressor(degree=degree).fit(X, y)
    assert_allclose(model.loo_error_, loo_error(X, y, model.bandwidth_, degree=degree), 1e-6)
    best = minimize(
        lambda logs: loo_error(X, y, np.exp(logs), degree=degree),
        np.full(columns, -2.0),
        method="Nelder-Mead",
        options={"xatol": 0.02, "fatol": 1e-4},
    )
    assert model.loo_error_ <= 1.005 * best.fun


@pytest.mark.parametrize("kernel", ["epanechnikov", "tricube", "uniform"])
def test_compact_kernels_are_tuned_as_well(kernel):
    X, y = smooth(600, 2)
    gaussian = KernelRegressor().fit(X, y)
    assert KernelRegressor(kernel=kernel).fit(X, y).loo_error_ < 1.15 * gaussian.loo_error_


def test_an_infinite_bandwidth_gives_the_mean_or_least_squares():
    X, y = smooth(100, 2)
    assert_allclose(KernelRegressor(bandwidth=np.inf).fit(X, y).predict(X), y.mean())
    design = np.column_stack([np.ones(100), X])
    plane = design @ np.linalg.lstsq(design, y, rcond=None)[0]
    model = KernelRegressor(bandwidth=np.inf, degree=1).fit(X, y)
    assert_allclose(model.predict(X), plane, atol=1e-7)


def test_a_far_query_gets_the_nearest_row_or_the_mean():
    X, y = smooth(100, 1)
    assert_allclose(KernelRegressor().fit(X, y).predict([[1e6]]), y[X.argmax()])
    assert_allclose(KernelRegressor(kernel="tricube").fit(X, y).predict([[1e6]]), y.mean())


def test_different_labels_are_at_distance_one():
    X, y = smooth(120, 2)
    X[:, 1] = np.arange(120) % 4 * 10
    model = KernelRegressor(bandwidth=[0.1, 0.7], categorical_features=[1]).fit(X, y)
    near = kernel_weights(X[:, :1], X[:, :1], 0.1) * np.exp(-0.5 * (X[:, 1:] != X[:, 1]) / 0.49)
    assert_allclose(model.predict(X), local_fits(X, X, y, near, 0), atol=1e-9)


@pytest.mark.parametrize(("columns", "degree"), [(1, 0), (3, 0), (2, 1)])
def test_cells_stay_close_to_the_exact_sum(columns, degree):
    X, y = smooth(30_000, columns)
    queries = smooth(100, columns, seed=1)[0]
    model = KernelRegressor(bandwidth=0.03, degree=degree).fit(X, y)
    exact = local_fits(queries, X, y, kernel_weights(queries, X, 0.03), degree)
    assert np.sqrt(np.mean((model.predict(queries) - exact) ** 2)) < 0.003 * y.std()


def test_a_large_table_is_tuned_and_reports_its_error():
    X, y = smooth(40_000, 2)
    queries, truth = smooth(20_000, 2, seed=1)
    model = KernelRegressor().fit(X, y)
    error = np.mean((model.predict(queries) - truth) ** 2)
    assert error < 0.31**2
    assert_allclose(model.loo_error_, error, rtol=0.06)
