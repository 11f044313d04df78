"""Very many short sparse rows, which are fitted from their moments and left out entry by entry."""

import numpy as np
import pytest
import scipy.sparse as sp

from bench import workloads
from loofit import ElasticNetLOO, LassoLOO, enet_path


def table(rows, columns=300, seed=0):
    """Labels, levels with a single row, and a column far from 0."""
    X, y = workloads.draw((workloads.one_hot, rows, columns - 9, 40, 2), seed)[:2]
    rng = np.random.default_rng(seed)
    single = sp.csr_array((np.ones(8), (np.arange(8), np.arange(8))), shape=(rows, 8))
    far = rng.normal(1e4, 1, rows)
    y = y + far + 6 * (np.arange(rows) < 4)
    return sp.hstack([X, single, sp.csr_array(far[:, None])], format="csr"), y


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_moments_by_entries_give_the_dense_path(fit_intercept):
    X, y = table(3000)
    weights = np.random.default_rng(1).integers(0, 4, len(y))
    sparse, dense = (
        enet_path(x, y, l2=0.01, sample_weight=weights, fit_intercept=fit_intercept)
        for x in (X, X.toarray())
    )
    for l1 in dense.l1[[3, 30, 150]]:
        np.testing.assert_allclose(sparse.coef_at(l1), dense.coef_at(l1), rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    ("options", "grouped"),
    [({"l2": 0}, False), ({"l2": 0}, True), ({"l2": 0.1, "variant": "corrected"}, False)],
)
@pytest.mark.parametrize("rows", [29_000, 31_000])
def test_curves_match_those_of_dense_rows_on_both_sides_of_the_switch(rows, options, grouped):
    X, y = table(rows)
    weights = np.random.default_rng(1).uniform(0.2, 2, rows)
    fit = {"sample_weight": weights, "groups": np.arange(rows) // 3 if grouped else None}
    # A size limit keeps both on the exact path.
    model = {"l1": [0.1, 0.02, 0.004], "max_features": 300, **options}
    sparse, dense = (ElasticNetLOO(**model).fit(x, y, **fit) for x in (X, X.toarray()))
    np.testing.assert_allclose(sparse.loo_curves_[0].error, dense.loo_curves_[0].error, rtol=1e-9)


def test_one_step_residuals_are_close_to_exact_ones_for_any_thread_count():
    X, y = table(400_000, 600)
    one, two = (LassoLOO(n_threads=n).fit(X, y) for n in (1, 2))
    exact = LassoLOO(l1=one.l1_, loo="exact").fit(X, y)
    assert (one.loo_method_, exact.loo_method_) == ("one-step", "exact")
    np.testing.assert_array_equal(one.loo_residuals_, two.loo_residuals_)
    np.testing.assert_allclose(one.coef_, exact.coef_, atol=1e-9)
    np.testing.assert_allclose(one.leverage_, exact.leverage_, atol=1e-9)
    np.testing.assert_allclose(one.loo_residuals_[:4], exact.loo_residuals_[:4], atol=1e-6)
    assert one.loo_error_ == pytest.approx(exact.loo_error_, rel=1e-5)
