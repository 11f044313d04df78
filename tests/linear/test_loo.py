import numpy as np
import pytest
import reference
import scipy.sparse as sp
from hard_cases import FAMILIES
from oracle import Model
from sklearn.linear_model import RidgeCV

from bench import workloads
from loofit import ElasticNetLOO, LassoLOO, enet_path, loo_residuals

SETTINGS = [("naive", 0), ("naive", 0.2), ("corrected", 0.2), ("corrected", 5)]


def assert_matches(found, expected, y, note=None):
    assert np.abs(found - expected).max() <= 1e-6 * y.std(), note


@pytest.mark.parametrize("shape", [(50, 12), (25, 60)])
@pytest.mark.parametrize(("variant", "l2"), SETTINGS)
def test_against_refits(shape, variant, l2):
    X, y = workloads.linear(*shape, 4, seed=2)
    l1 = enet_path(X, y, l2, variant=variant).l1[0] * np.array([0.1, 1.2, 0.4])
    closed = loo_residuals(X, y, l1, l2, variant=variant, method="closed-form")
    exact = loo_residuals(X, y, l1, l2, variant=variant)
    for i in (0, 2):
        assert_matches(closed[i], reference.loo_fixed_partition(X, y, l1[i], l2, variant), y)
    for i in range(3):
        assert_matches(exact[i], reference.loo_exact(X, y, l1[i], l2, variant), y)
    model = ElasticNetLOO(l2=l2, variant=variant).fit(X, y)
    assert_matches(model.loo_residuals_, reference.loo_exact(X, y, model.l1_, l2, variant), y)
    assert model.loo_error_ == pytest.approx(np.mean(model.loo_residuals_**2))


@pytest.mark.parametrize(("variant", "l2"), SETTINGS)
def test_the_published_formulas(variant, l2):
    X, y = workloads.linear(40, 15, 4)
    found = loo_residuals(
        X - X.mean(axis=0), y - y.mean(), 0.2, l2,
        variant=variant, method="closed-form", fit_intercept=False,
    )  # fmt: skip
    assert_matches(found, reference.loo_fixed_partition(X, y, 0.2, l2, variant, False), y)


def test_at_a_knot_the_partition_is_that_of_the_nonzero_coefficients():
    X, y = workloads.linear(40, 10, 4)
    knot = enet_path(X, y).l1[4]
    found = loo_residuals(X, y, knot, method="closed-form")
    assert_matches(found, reference.loo_fixed_partition(X, y, knot * (1 + 1e-9), 0), y)


@pytest.mark.parametrize(("variant", "l2"), [("naive", 3), ("corrected", 20)])
@pytest.mark.parametrize("grouped", [False, True])
def test_where_the_dual_system_is_used(variant, l2, grouped):
    X, y = workloads.linear(16, 420, 100)
    rng = np.random.default_rng(0)
    w = rng.uniform(0.5, 2, 16) * (np.arange(16) > 0)
    groups = np.arange(16) // 2 if grouped else None
    model = Model(variant, penalty_factor=np.r_[0, np.ones(419)] if variant == "naive" else None)
    l1 = 0.03 * enet_path(X, y, l2, sample_weight=w, **vars(model)).l1[0]
    fitted = ElasticNetLOO(l1=l1, l2=l2, **vars(model)).fit(X, y, w, groups)
    assert fitted.get_support().sum() > 200
    assert_matches(fitted.loo_residuals_, model.loo(X, y, l1, l2, w, groups), y)


@pytest.mark.parametrize("variant", ["naive", "corrected"])
def test_closed_form_where_the_dual_system_is_used(variant):
    X, y = workloads.linear(16, 420, 100)
    l1 = 0.03 * enet_path(X, y, 3, variant=variant).l1[0]
    found = loo_residuals(X, y, l1, 3, variant=variant, method="closed-form")
    assert_matches(found, reference.loo_fixed_partition(X, y, l1, 3, variant), y)


@pytest.mark.parametrize("sparse", [False, True])
def test_features_far_from_their_bounds_still_enter_a_refit(sparse):
    rng = np.random.default_rng(3)
    X = rng.standard_t(2, (40, 1500)) * (rng.random((40, 1500)) < 0.1)
    y = X[:, :30].sum(axis=1) + rng.standard_normal(40)
    l1 = 0.4 * enet_path(X, y).l1[0]
    found = loo_residuals(sp.csr_array(X) if sparse else X, y, l1, 1e-3)
    assert_matches(found, reference.loo_exact(X, y, l1, 1e-3), y)


def unique_predictions(X, y, l1):
    """Rows whose lasso prediction is the same under two different tie-breaking ridges."""
    rng = np.random.default_rng(0)
    plain = Model().loo(X, y, l1)
    nudged = [
        Model(penalty_factor=1 + sign * 1e-10 * rng.standard_normal(X.shape[1])).loo(X, y, l1)
        for sign in (1, -1, 1, -1)
    ]
    return plain, np.ptp([plain, *nudged], axis=0) <= 1e-7 * y.std()


@pytest.mark.parametrize("family", FAMILIES)
def test_exact_on_hard_families(family):
    pytest.importorskip(
        "scipy", "1.15", "the oracle's nnls cycles on dependent columns before that"
    )
    X, y = FAMILIES[family](np.random.default_rng(0))
    if np.ptp(y) == 0:
        assert not loo_residuals(X, y, 0.1).any()
        return
    for share in (0.3, 1e-2, 1e-4):
        l1 = share * enet_path(X, y).l1[0]
        expected, unique = unique_predictions(X, y, l1)
        assert unique.any(), share
        assert_matches(loo_residuals(X, y, l1)[unique], expected[unique], y, share)
    for variant in ("naive", "corrected"):
        l1 = 0.02 * enet_path(X, y).l1[0]
        found = loo_residuals(X, y, l1, 0.01, variant=variant)
        assert_matches(found, Model(variant).loo(X, y, l1, 0.01), y, variant)


def test_rows_of_leverage_one_get_their_exact_residual():
    X, y = FAMILIES["singleton_indicators"](np.random.default_rng(1))
    alone = X[:, np.count_nonzero(X, axis=0) == 1].any(axis=1)
    assert alone.any()
    for l1 in (1e-3, 0):
        closed = loo_residuals(X, y, l1, method="closed-form")
        assert_matches(closed[alone], Model().loo(X, y, l1)[alone], y)


@pytest.mark.parametrize(("shape", "l2"), [((60, 10), 0), ((60, 10), 0.5), ((20, 400), 30)])
def test_leverage_is_the_diagonal_of_the_hat_matrix(shape, l2):
    X, y = workloads.linear(*shape, 4)
    model = ElasticNetLOO(l1=0.02, l2=l2).fit(X, y)
    Z, n = reference.standardized(X)[0][:, model.coef_ != 0], len(y)
    hat = Z @ np.linalg.solve(Z.T @ Z + n * l2 * np.eye(Z.shape[1]), Z.T)
    np.testing.assert_allclose(model.leverage_, np.diag(hat) + 1 / n, atol=1e-10)


@pytest.mark.parametrize("loo", ["closed-form", "exact"])
@pytest.mark.parametrize("shape", [(300, 20), (400, 450)])
def test_the_curve_is_the_mean_square_of_the_residuals(loo, shape):
    X, y = workloads.linear(*shape, 5)
    model = LassoLOO(loo=loo, smoothing=0).fit(X, y)
    (curve,) = model.loo_curves_
    squares = loo_residuals(X, y, curve.l1, method=loo) ** 2
    np.testing.assert_allclose(curve.error, squares.mean(axis=1), rtol=1e-9)
    spread = squares.std(axis=1, ddof=1) / np.sqrt(len(y))
    np.testing.assert_allclose(curve.standard_error, spread, rtol=1e-7)
    assert model.l1_ == curve.l1[np.argmin(curve.error)]


def test_the_choice_is_the_minimum_of_the_smoothed_curve():
    model = LassoLOO(max_features=30).fit(*workloads.linear(50, 200, 5))
    (curve,) = model.loo_curves_
    at = np.log(curve.l1)
    error = np.log(curve.error.clip(0, 2 * np.minimum.accumulate(curve.error)))
    kernel = np.exp(-((np.subtract.outer(at, at) / 0.8) ** 2) / 2)
    fits = [np.polyfit(at - a, error, 2, w=np.sqrt(w))[-1] for a, w in zip(at, kernel, strict=True)]
    smoothed = np.exp(np.maximum(fits, np.minimum(error, kernel @ error / kernel.sum(axis=1))))
    np.testing.assert_allclose(curve.smoothed, smoothed, rtol=1e-6)
    assert model.l1_ == curve.l1[np.argmin(smoothed)]


def test_smoothing_costs_nothing_on_a_smooth_curve():
    X, y = workloads.linear(100_000, 30, 10)
    assert LassoLOO().fit(X, y).loo_error_ < 1.0002 * LassoLOO(smoothing=0).fit(X, y).loo_error_


def test_copies_leave_together():
    X, y = workloads.linear(40, 25, 4)
    rows = np.random.default_rng(0).integers(0, 40, 60)
    model = LassoLOO().fit(X[rows], y[rows])
    assert model.n_duplicates_ == 60 - len(set(rows))
    expected = Model().loo(X[rows], y[rows], model.l1_, groups=rows)
    assert_matches(model.loo_residuals_, expected, y)
    twice = LassoLOO().fit(np.tile(X, (2, 1)), np.tile(y, 2))
    np.testing.assert_allclose(twice.coef_, LassoLOO().fit(X, y).coef_, atol=1e-10)


def test_copies_are_found_in_a_converted_memory_map(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.integers(-999, 999, (30_000, 50), dtype=np.int16)
    np.save(tmp_path / "x.npy", np.tile(X, (3, 1)))
    y = np.tile(rng.normal(X[:, 0], 500), 3)
    assert LassoLOO().fit(np.load(tmp_path / "x.npy", mmap_mode="r"), y).n_duplicates_ == 60_000


def test_the_result_names_its_engines():
    X, y = workloads.linear(200, 10, 4)
    assert LassoLOO().fit(X, y).loo_engines_ == ("pivots",)
    assert LassoLOO().fit(X, y, groups=np.arange(200) % 2).loo_engines_ == ("refit",)
    assert ElasticNetLOO(l1=0, l2=3).fit(*workloads.linear(16, 420, 100)).loo_engines_ == ("dual",)


def test_coincidences_of_discrete_data_are_not_copies():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (300, 3))
    model = LassoLOO().fit(X, rng.poisson(1 + 2 * X[:, 0]))
    assert model.n_duplicates_ == 0
    assert model.coef_[0] == pytest.approx(2, abs=0.4)


@pytest.mark.parametrize("variant", ["naive", "corrected"])
@pytest.mark.parametrize("grouped", [False, True])
def test_sparse_shortcuts_change_no_residual(variant, grouped):
    X, y = workloads.sparse(600, 6_000, 15, density=0.012)
    X = sp.hstack([X, 50 + np.random.default_rng(0).normal(size=(600, 5))], format="csr")
    options = {"variant": variant, "groups": np.arange(600) // 2 if grouped else None}
    l1 = enet_path(X, y, max_features=70).l1[[20, -1]]
    expected = loo_residuals(X.toarray(), y, l1, 0.1, **options)
    np.testing.assert_allclose(loo_residuals(X, y, l1, 0.1, **options), expected, atol=1e-9)


def test_features_that_rest_on_a_few_rows_are_still_found():
    X, y = workloads.sparse(2_000, 5_000, 100, density=0.01)
    model = LassoLOO().fit(X[:1_000], y[:1_000])
    fresh = np.mean((model.predict(X[1_000:]) - y[1_000:]) ** 2)
    closed = loo_residuals(X[:1_000], y[:1_000], model.l1_, method="closed-form")
    assert fresh < 0.8 * y.var() < np.mean(closed**2)
    assert model.loo_error_ == pytest.approx(fresh, rel=0.2)


@pytest.mark.parametrize("levels", [10, 50, 100])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_rows_of_one_category_are_not_copies(levels, noise):
    rng = np.random.default_rng(0)
    kind = rng.integers(0, levels, 10 * levels)
    X = np.eye(levels)[kind]
    for y in (kind % 2 ^ (rng.random(len(kind)) < noise), np.round(rng.normal(kind, 4 * noise))):
        model = ElasticNetLOO().fit(X, y)
        assert model.n_duplicates_ == 0
        assert model.score(X, y) > 0.7


def test_copies_of_discrete_rows_are_found():
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 80, 80)
    for X, y in [
        (rng.integers(0, 2, (80, 60)), rng.integers(0, 2, 80)),
        (rng.integers(0, 2, (80, 5)), rng.normal(size=80)),
    ]:
        assert LassoLOO().fit(X[rows], y[rows]).n_duplicates_ == 80 - len(set(rows))


def test_random_folds_keep_copies_together():
    X, y = workloads.linear(80, 60, 5)
    twice = LassoLOO(cv=10).fit(np.tile(X, (2, 1)), np.tile(y, 2))
    assert twice.cv_error_ == pytest.approx(LassoLOO(cv=10).fit(X, y).cv_error_, rel=0.2)


@pytest.mark.parametrize("share", [0, 1e-10, 1e-8, 1e-6])
@pytest.mark.parametrize("rho", [0, 0.999])
def test_near_interpolation(share, rho):
    X, y = workloads.linear(30, 400, 400, rho=rho)
    Z, l1 = reference.standardized(X)[0], share * enet_path(X, y).l1[0]
    expected = []
    for i, rest in enumerate(~np.eye(30, dtype=bool)):
        path = enet_path(Z[rest], y[rest], standardize=False)
        expected.append(y[i] - Z[i] @ path.coef_at(l1 * 30 / 29) - path.intercept_at(l1 * 30 / 29))
    assert_matches(loo_residuals(X, y, l1), expected, y)


@pytest.mark.parametrize("rho", [0, 0.9999])
def test_ridge_on_wide_data_matches_scikit_learn(rho):
    X, y = workloads.linear(60, 300, 300, rho=rho, snr=1e6 if rho else 3)
    model = ElasticNetLOO(l1=0).fit(X, y)
    alphas = [60 * curve.l2 for curve in model.loo_curves_]
    peer = RidgeCV(alphas).fit(reference.standardized(X)[0], y)
    assert 60 * model.l2_ == peer.alpha_
    assert model.loo_error_ == pytest.approx(-peer.best_score_, rel=1e-5)
    assert rho == 0 or model.l2_ < 0.01


@pytest.mark.parametrize("method", ["exact", "closed-form"])
def test_a_penalty_that_dwarfs_y_leaves_the_mean(method):
    X, y = workloads.linear(12, 2, 1)
    found = loo_residuals(X, 1e-279 * y, 1e222, method=method)
    np.testing.assert_allclose(found, 1e-279 * (y - y.mean()) * 12 / 11)
