"""Fits that are large enough for coordinate descent, against the exact path and refits."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.model_selection import KFold

from bench import workloads
from loofit import ElasticNetLOO, LassoLOO


def labels(rows=3000, columns=900, seed=0):
    return workloads.draw((workloads.one_hot, rows, columns, columns, 4), seed)[:2]


def with_hard_columns(X, y):
    """Copies, sums and constants, a column far from 0, and scales of every size."""
    hard = [X[:, :40], X[:, :30] + X[:, 30:60], np.ones((len(y), 2)), 1e6 + X[:, [1]].toarray()]
    X = sp.hstack([X, *map(sp.csr_array, hard)]).tocsr()
    return X @ sp.diags_array(10.0 ** (np.arange(X.shape[1]) % 19 - 9)), y


DESIGNS = {
    "one-hot": labels,
    "hard columns": lambda: with_hard_columns(*labels()),
    "text": lambda: workloads.draw((workloads.text, 1200, 4000, 400, 4))[:2],
    "genotypes": lambda: workloads.draw((workloads.genotypes, 700, 2500, 400, 8))[:2],
}
OPTIONS = {
    "lasso": {"l2": 0},
    "ridge": {"l2": 0.05},
    "corrected": {"l2": 0.05, "variant": "corrected"},
    "positive": {"l2": 0, "positive": True},
    "no intercept": {"l2": 0, "fit_intercept": False},
}


def by_descent(model):
    return np.count_nonzero(model.coef_) > 20 > len(model.path_.l1) / 2


def breach(model, X, y, weights):
    """The largest breach of the optimality conditions, as a share of l1."""
    X = X.toarray() if sp.issparse(X) else X
    shares = weights / weights.sum()
    centred = X - X[0] - shares @ (X - X[0])
    scale = np.sqrt(shares @ centred**2)
    varies = scale > 0
    coef = (model.coef_ * scale)[varies]
    slope = (shares * (y - model.predict(X))) @ centred[:, varies] / scale[varies]
    slope -= model.l2_ * coef
    idle = np.abs(slope) - model.l1_
    return np.where(coef == 0, idle, np.abs(slope - model.l1_ * np.sign(coef))).max() / model.l1_


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("l2", [0, 0.05])
def test_the_optimality_conditions_hold(design, l2):
    X, y = DESIGNS[design]()
    weights = np.random.default_rng(0).choice([0, 0.5, 1, 2], len(y), p=[0.05, 0.3, 0.35, 0.3])
    model = ElasticNetLOO(l2=l2).fit(X, y, weights)
    assert by_descent(model)
    assert breach(model, X, y, weights) < 1e-6


@pytest.mark.parametrize("design", ["one-hot", "hard columns"])
@pytest.mark.parametrize("option", OPTIONS)
def test_the_two_solvers_agree(design, option):
    X, y = DESIGNS[design]()
    model = ElasticNetLOO(**OPTIONS[option]).fit(X, y)
    exact = ElasticNetLOO(l1=model.l1_, loo="exact", **OPTIONS[option]).fit(X, y)
    assert by_descent(model) or option == "positive"
    assert not by_descent(exact)
    np.testing.assert_allclose(model.predict(X), exact.predict(X), atol=1e-4)
    assert exact.loo_method_ == "exact"
    tolerance = 1e-3 if model.loo_method_ == "exact" else 0.02
    assert model.loo_error_ == pytest.approx(exact.loo_error_, rel=tolerance)


@pytest.mark.parametrize("grouped", [False, True])
def test_an_approximate_error_says_so_and_is_close(grouped):
    X, y = labels(6000, 1800)
    groups = np.arange(len(y)) // 3 if grouped else None
    model = LassoLOO().fit(X, y, groups=groups)
    exact = LassoLOO(l1=model.l1_, loo="exact").fit(X, y, groups=groups)
    assert (model.loo_method_, exact.loo_method_) == ("many-fold", "exact")
    assert model.loo_error_ == pytest.approx(exact.loo_error_, rel=0.02)
    assert np.corrcoef(model.loo_residuals_, exact.loo_residuals_)[0, 1] > 0.98


def test_cv_matches_refits_of_its_splits():
    X, y = labels()
    splits = list(KFold(5, shuffle=True, random_state=0).split(X))
    model = LassoLOO(cv=splits).fit(X, y)
    assert by_descent(model)
    squares = 0
    for train, test in splits:
        refit = LassoLOO(l1=model.l1_).fit(X[train], y[train])
        squares += np.sum((y[test] - refit.predict(X[test])) ** 2)
    assert model.cv_error_ == pytest.approx(squares / len(y), rel=2e-3)


@pytest.mark.parametrize("design", DESIGNS)
def test_the_thread_count_changes_nothing(design):
    X, y = DESIGNS[design]()
    one, five = (ElasticNetLOO(n_threads=threads).fit(X, y) for threads in (1, 5))
    np.testing.assert_array_equal(one.coef_, five.coef_)
    np.testing.assert_array_equal(one.loo_residuals_, five.loo_residuals_)


def test_both_sides_of_the_switch_choose_a_good_penalty():
    solvers = set()
    for rows in (200, 400, 800, 1600):
        X, y, X_test, y_test = workloads.draw((workloads.one_hot, rows, rows // 4 * 3, 100, 8))
        model = LassoLOO().fit(X, y)
        solvers.add(by_descent(model))
        near = [LassoLOO(l1=factor * model.l1_, loo="exact").fit(X, y) for factor in (0.5, 1, 2)]
        errors = [np.mean((y_test - other.predict(X_test)) ** 2) for other in near]
        assert np.mean((y_test - model.predict(X_test)) ** 2) < 1.05 * min(errors)
    assert solvers == {False, True}


def test_a_fit_that_needs_least_squares_is_found():
    X, y = workloads.draw((workloads.one_hot, 18_000, 330, 330, 1e6))[:2]
    for model in (LassoLOO(), LassoLOO(l1=0), LassoLOO(positive=True)):
        assert model.fit(X, y).loo_error_ < (np.var(y) if model.positive else 3)


@pytest.mark.parametrize("width", [0.05, 0.2])
def test_the_search_ends_while_l1_still_decides_among_overlapping_bumps(width):
    x = np.random.default_rng(0).uniform(size=200)
    X, y = np.exp(-(((x[:, None] - np.linspace(0, 1, 400)) / width) ** 2)), 1.0 * (x > 0.5)
    model = LassoLOO().fit(X, y)
    slopes = (X - X.mean(axis=0)).T @ (y - model.predict(X)) / (200 * X.std(axis=0))
    assert np.abs(slopes).max() == pytest.approx(model.l1_, rel=3e-6)
    assert model.loo_error_ < 0.05 * y.var()


def test_a_ridge_on_far_more_features_than_rows():
    X, y, _, _ = workloads.draw(workloads.FIELD["expression"], 1)
    model = ElasticNetLOO().fit(X, y)
    assert np.count_nonzero(model.coef_) > 10 * len(y)
    assert by_descent(model)
    assert model.l1_ == 0 or breach(model, X, y, np.ones(len(y))) < 1e-6


def test_a_nearly_saturated_fit_meets_the_optimality_conditions():
    X, y, _, _ = workloads.draw((workloads.gaussian, 1200, 1200, 600, 50), 1)
    model = LassoLOO().fit(X, y)
    assert by_descent(model)
    assert breach(model, X, y, np.ones(len(y))) < 1e-6
    selected = np.c_[np.ones(len(y)), X[:, model.coef_ != 0]]
    np.testing.assert_allclose(model.leverage_, (np.linalg.qr(selected)[0] ** 2).sum(1), atol=1e-8)


def test_rare_words_do_not_lure_the_choice_to_a_small_penalty():
    X, y, X_test, y_test = workloads.draw(workloads.FIELD["text"], 2, 20_000)
    chosen = LassoLOO().fit(X, y)
    stricter = LassoLOO(l1=1.35 * chosen.l1_).fit(X, y)
    errors = [np.mean((model.predict(X_test) - y_test) ** 2) for model in (chosen, stricter)]
    assert errors[0] < 1.005 * errors[1]
