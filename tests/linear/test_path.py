import itertools

import numpy as np
import pytest
import reference
from hard_cases import FAMILIES
from oracle import Model, knots_and_midpoints
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression, Ridge, lars_path

from bench import workloads
from loofit import ElasticNetLOO, LassoLOO, enet_path


def worst_violation(X, y, path, variant="naive", floor=0.0, every=1):
    l1 = knots_and_midpoints(path, floor)[::every]
    return max(
        reference.kkt_violation(X, y, coef, at, path.l2, variant)
        for at, coef in zip(l1, path.coef_at(l1), strict=True)
    )


@pytest.mark.parametrize("shape", [(80, 20), (30, 90), (40, 400)])
@pytest.mark.parametrize("variant", ["naive", "corrected"])
@pytest.mark.parametrize("l2", [0, 0.01, 3])
def test_every_knot_and_midpoint_is_optimal(shape, variant, l2):
    X, y = workloads.linear(*shape, 5, seed=1)
    path = enet_path(X, y, l2, variant=variant)
    assert (path.stop_reason, path.l1[-1]) == ("complete", 0)
    assert np.all(np.diff(path.l1) < 0)
    assert worst_violation(X, y, path, variant) < 1e-9


@pytest.mark.parametrize("l2", [1e-3, 1.0])
def test_the_dual_system_takes_over_a_large_active_set(l2):
    X, y = workloads.linear(30, 900, 5)
    model = Model(penalty_factor=np.r_[0, 0, np.ones(898)])
    path = enet_path(X, y, l2, penalty_factor=model.penalty_factor)
    assert np.count_nonzero(path.coef_at(0.0)) == 900
    for l1 in knots_and_midpoints(path)[::7]:
        assert model.violation(X, y, path.coef_at(l1), l1, l2) < 1e-9


@pytest.mark.parametrize("family", FAMILIES)
def test_hard_families(family):
    for seed, l2 in itertools.product(range(20), (0, 1e-4, 1)):
        X, y = FAMILIES[family](np.random.default_rng(seed))
        path = enet_path(X, y, l2)
        assert path.l1[-1] <= 1e-6 * path.l1[0], (seed, l2, path.stop_reason)
        assert worst_violation(X, y, path, floor=1e-6) < 1e-7, (seed, l2)


@pytest.mark.parametrize("family", FAMILIES)
def test_hard_families_with_positive(family):
    model = Model(positive=True)
    for seed in range(3):
        X, y = FAMILIES[family](np.random.default_rng(seed))
        path = enet_path(X, y, positive=True)
        for l1 in knots_and_midpoints(path, 1e-6):
            assert model.violation(X, y, path.coef_at(l1), l1) < 1e-7, seed


@pytest.mark.parametrize("family", FAMILIES)
def test_estimators_fit_hard_families(family):
    for seed, estimator in itertools.product(range(20), (LassoLOO, ElasticNetLOO)):
        X, y = FAMILIES[family](np.random.default_rng(seed))
        model = estimator().fit(X, y)
        results = (model.predict(X), model.loo_residuals_, model.leverage_, model.loo_error_)
        assert all(np.isfinite(result).all() for result in results), seed
        assert reference.kkt_violation(X, y, model.coef_, model.l1_, model.l2_) < 1e-6, seed


def test_knots_match_scikit_learn_on_diabetes():
    X, y = load_diabetes(return_X_y=True)
    Z, scale = reference.standardized(X)
    knots, _, coef = lars_path(Z, y - y.mean(), method="lasso")
    path = enet_path(X, y)
    np.testing.assert_allclose(path.l1, knots, atol=1e-9)
    np.testing.assert_allclose(path.coef * scale, coef.T, atol=1e-8)
    # Some versions leave rounding in a coefficient that has dropped out.
    np.testing.assert_array_equal(path.partition, np.sign((coef.T[1:] + coef.T[:-1]).round(9)))
    fitted = X @ path.coef_at(1.0) + path.intercept_at(1.0)
    assert fitted.mean() == pytest.approx(y.mean())


def test_ties_in_a_full_factorial():
    X = np.array(list(itertools.product([-1, 1], repeat=4)))
    coef = LassoLOO(l1=0.1).fit(X, X[:, :3].sum(axis=1)).coef_
    np.testing.assert_allclose(coef, [0.9, 0.9, 0.9, 0], atol=1e-14)


@pytest.mark.parametrize("factor", [1e-9, 1e9, 1e-140, 1e140])
@pytest.mark.parametrize("estimator", [LassoLOO, ElasticNetLOO])
def test_units_do_not_matter(factor, estimator):
    X, y = load_diabetes(return_X_y=True)
    plain = estimator().fit(X, y)
    np.testing.assert_allclose(estimator().fit(X, y * factor).coef_, plain.coef_ * factor, 1e-9)
    for j in range(10):
        units = np.where(np.arange(10) == j, factor, 1.0)
        np.testing.assert_allclose(estimator().fit(X * units, y).coef_ * units, plain.coef_, 1e-9)


@pytest.mark.parametrize("shape", [(60, 12), (40, 120)])
@pytest.mark.parametrize("estimator", [LassoLOO, ElasticNetLOO])
def test_an_exact_combination_is_recovered(shape, estimator):
    X = workloads.linear(*shape, 1)[0]
    model = estimator().fit(X, X[:, [1, 5, 9]] @ [2.0, -1.0, 0.5] + 7)
    assert model.get_support(indices=True).tolist() == [1, 5, 9]
    assert model.loo_error_ < 1e-20


@pytest.mark.parametrize("shape", [(50, 8), (30, 400)])
def test_no_lasso_penalty_is_ridge_or_least_squares(shape):
    X, y = workloads.linear(*shape, 4)
    Z, scale = reference.standardized(X)
    ridge = Ridge(alpha=0.3 * len(y)).fit(Z, y)
    coef = ElasticNetLOO(l1=0, l2=0.3).fit(X, y).coef_
    np.testing.assert_allclose(coef * scale, ridge.coef_, atol=1e-10)
    fitted = ElasticNetLOO(l1=0, l2=0).fit(X, y).predict(X)
    np.testing.assert_allclose(fitted, LinearRegression().fit(X, y).predict(X), atol=1e-9)


def test_degenerate_shapes_give_sensible_models():
    x = np.arange(20.0)[:, None]
    assert ElasticNetLOO().fit(x, 3 * x[:, 0] + 1).coef_ == pytest.approx([3])
    assert 1 <= ElasticNetLOO().fit([[0], [1]], [1, 3]).predict([[0.5]])[0] <= 3
    flat = ElasticNetLOO().fit(x, np.full(20, 0.1))
    assert (flat.coef_[0], flat.intercept_, flat.loo_error_) == (0, 0.1, 0)
    blind = ElasticNetLOO().fit(np.full((20, 3), 0.1), x[:, 0])
    assert not blind.coef_.any()
    assert blind.intercept_ == pytest.approx(9.5)


def test_an_exponential_path_has_all_its_segments():
    X, y = FAMILIES["exponential_path"](np.random.default_rng(0))
    assert len(enet_path(X, y, standardize=False).l1) == 365


def test_stop_reasons():
    X, y = workloads.linear(60, 20, 5)
    short = enet_path(X, y, l1_min=0.3)
    assert (short.stop_reason, short.l1[-1]) == ("l1_min", 0.3)
    np.testing.assert_allclose(short.coef_at(0.3), enet_path(X, y).coef_at(0.3))
    with pytest.raises(ValueError, match="below the end of the path"):
        short.coef_at(0.2)
    few = enet_path(X, y, max_features=3)
    assert (few.stop_reason, np.count_nonzero(few.coef[-1])) == ("max_features", 3)
    assert LassoLOO().fit(*workloads.linear(150, 900, 5)).path_.stop_reason == "past_minimum"


def test_a_sampled_path_is_exact_where_it_answers():
    X, y = workloads.linear(40, 800, 300)
    path = ElasticNetLOO(l1=1e-3, l2=10).fit(X, y).path_
    assert path.sampled_below > 1e-3
    for l1, coef in zip(path.l1[-5:], path.coef[-5:], strict=True):
        assert reference.kkt_violation(X, y, coef, l1, 10) < 1e-10
    with pytest.raises(ValueError, match="only sampled"):
        path.coef_at(1.01e-3)
