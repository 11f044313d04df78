import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import Model, knots_and_midpoints
from scipy.optimize import nnls
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

from bench import workloads
from loofit import ElasticNetLOO, LassoLOO, enet_path, loo_residuals


def random_case(seed):
    rng = np.random.default_rng(seed)
    n, p = [(30, 6), (24, 20), (18, 40), (14, 300), (120, 5)][rng.integers(5)]
    X, y = workloads.linear(n, p, 3, seed=seed)
    X = X * rng.uniform(0.3, 3, p) + rng.normal(size=p)
    if rng.random() < 0.4:
        X *= rng.random(X.shape) < 0.7
    model = Model(fit_intercept=rng.random() < 0.7, positive=rng.random() < 0.3)
    if rng.random() < 0.25:
        model.variant = "corrected"
    else:
        model.standardize = rng.random() < 0.7
        if rng.random() < 0.5:
            model.penalty_factor = rng.uniform(0.3, 3, p)
            model.penalty_factor[rng.choice(p, 3, replace=False)] = rng.choice([0, np.inf], 3)
    w = rng.uniform(0.2, 3, n) * (rng.random(n) < 0.9) if rng.random() < 0.5 else None
    groups = rng.permutation(n) % rng.choice([2, n // 3] if n > 100 else [n // 3, n - 3])
    return X, y, w, groups if rng.random() < 0.4 else None, rng.choice([0, 0.02, 1.5]), model, rng


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**31))
def test_any_combination_is_optimal_along_the_path(seed):
    X, y, w, _, l2, model, rng = random_case(seed)
    given_x = sp.csc_array(X) if rng.random() < 0.4 else X
    path = enet_path(given_x, y, l2, sample_weight=w, **vars(model))
    assert path.l1[-1] == 0
    l1 = rng.permutation(knots_and_midpoints(path))[:40]
    for at, coef in zip(l1, path.coef_at(l1), strict=True):
        assert model.violation(X, y, coef, at, l2, w) < 1e-9


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**31))
def test_any_combination_has_exact_loo(seed):
    X, y, w, groups, l2, model, rng = random_case(seed)
    given_x = sp.csr_array(X) if rng.random() < 0.4 else X
    # Least squares on more features than rows has no unique prediction.
    relax = rng.random() < 0.4 and X.shape[1] < 10
    fitted = ElasticNetLOO(
        l2=l2, relax=relax, loo=rng.choice(["closed-form", "exact"]), **vars(model)
    )
    fitted.fit(given_x, y, w, groups)
    coef, intercept = model.fit(X, y, fitted.l1_, l2, w, relax=relax)
    if not relax or fitted.l1_ < fitted.path_.l1[0]:
        np.testing.assert_allclose(fitted.predict(given_x), X @ coef + intercept, atol=1e-7)
    expected = model.loo(X, y, fitted.l1_, l2, w, groups, relax)
    assert np.abs(fitted.loo_residuals_ - expected).max() < 1e-6 * y.std()
    assert fitted.loo_error_ == pytest.approx(np.average(expected**2, weights=w), rel=1e-5)


@pytest.mark.parametrize("variant", ["naive", "corrected"])
def test_closed_form_by_groups_is_exact_while_no_sign_changes(variant):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 4))
    y = X @ [3, -3, 3, -3] + rng.normal(size=60)
    w, groups = rng.uniform(0, 2, 60) * (np.arange(60) != 7), rng.integers(0, 25, 60)
    found = loo_residuals(
        X, y, 0.1, 0.3, variant=variant, method="closed-form", sample_weight=w, groups=groups
    )
    np.testing.assert_allclose(found, Model(variant).loo(X, y, 0.1, 0.3, w, groups), atol=1e-9)


@pytest.mark.parametrize("shape", [(40, 10), (25, 300)])
def test_weights_are_repeated_or_dropped_rows(shape):
    X, y = workloads.linear(*shape, 4)
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    model = ElasticNetLOO(l1=0.1, l2=0.05)
    repeated = model.fit(np.repeat(X, counts, axis=0), np.repeat(y, counts)).coef_
    np.testing.assert_allclose(model.fit(X, y, counts).coef_, repeated, atol=1e-10)
    tuned = ElasticNetLOO().fit(X, y, counts)
    for factor in (1e-200, 7, 1e200):
        scaled = ElasticNetLOO().fit(X, y, counts * factor)
        np.testing.assert_allclose(scaled.coef_, tuned.coef_, atol=1e-10)
        assert scaled.loo_error_ == pytest.approx(tuned.loo_error_, rel=1e-8)
    kept = counts > 0
    dropped = ElasticNetLOO().fit(X[kept], y[kept], counts[kept])
    np.testing.assert_allclose(dropped.coef_, tuned.coef_, atol=1e-10)


@pytest.mark.parametrize("shape", [(80, 20), (60, 400), (700, 520)])
def test_sparse_is_dense(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) * (rng.random(shape) < 0.1)
    X[:, 0] = 1.7e9 + rng.normal(size=shape[0])
    y = X[:, :6].sum(axis=1) - 1.7e9 + 0.3 * rng.normal(size=shape[0])
    dense = ElasticNetLOO().fit(X, y)
    wide_indices = sp.csr_array(X)
    wide_indices.indices = wide_indices.indices.astype(np.int64)
    wide_indices.indptr = wide_indices.indptr.astype(np.int64)
    formats = [sp.csc_matrix, sp.coo_array, sp.lil_matrix, sp.dok_array, sp.bsr_array]
    for sparse in [wide_indices, *(convert(X) for convert in formats)]:
        model = ElasticNetLOO().fit(sparse, y)
        np.testing.assert_allclose(model.coef_, dense.coef_, atol=1e-8)
        np.testing.assert_allclose(model.loo_residuals_, dense.loo_residuals_, atol=1e-7)
        np.testing.assert_allclose(model.predict(sparse), dense.predict(X), atol=1e-5)


def test_unsorted_and_repeated_sparse_entries_are_summed_and_left_alone():
    X = sp.csr_array(([1.0, 2, 3, 4, 5, 6], [1, 0, 1, 0, 1, 1], [0, 3, 4, 5, 6]), shape=(4, 2))
    y = np.array([1.0, 2, 4, 3])
    expected = LassoLOO(l1=0.01).fit(X.copy().toarray(), y).coef_
    np.testing.assert_allclose(LassoLOO(l1=0.01).fit(X, y).coef_, expected)
    assert X.indices.tolist() == [1, 0, 1, 0, 1, 1]


def test_zero_penalty_factors_are_least_squares():
    X, y = workloads.linear(50, 8, 3)
    expected = LinearRegression().fit(X, y).coef_
    for model in (ElasticNetLOO(l1=1, l2=1), ElasticNetLOO()):
        model.set_params(penalty_factor=np.zeros(8))
        np.testing.assert_allclose(model.fit(X, y).coef_, expected, atol=1e-10)


@pytest.mark.parametrize("copies", [0, 2])
def test_least_squares_beyond_the_gram_matrix_keeps_the_units_of_the_columns(copies):
    rng = np.random.default_rng(0)
    common, faint = rng.normal(5, 2, size=(2, 200))
    close = np.c_[common, common + 1e-9 * faint, np.tile(3 * common[:, None], copies)]
    model = LassoLOO().fit(close, faint + rng.normal(0, 0.1, 200))
    assert model.loo_error_ < 0.02
    np.testing.assert_allclose(model.fill_values_, close.mean(axis=0))
    effects = model.coef_table().loc[model.coef_names_, "standardized_effect"]
    np.testing.assert_allclose(effects, model.coef_ * close.std(axis=0))


def test_positive_ends_in_non_negative_least_squares():
    X, y = workloads.linear(50, 30, 10)
    coef = LassoLOO(l1=0, positive=True, fit_intercept=False).fit(X, y).coef_
    np.testing.assert_allclose(coef, nnls(X, y)[0], atol=1e-10)


@pytest.mark.parametrize("shape", [(90, 12), (45, 300)])
@pytest.mark.parametrize("relax", [False, True])
@pytest.mark.parametrize(
    "cv", [KFold(4), TimeSeriesSplit(3), GroupKFold(3), ShuffleSplit(70, random_state=0)]
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_cv_error_is_that_of_separate_fits(shape, relax, cv):
    X, y = workloads.linear(*shape, 3)
    w, groups = np.random.default_rng(0).uniform(0.5, 2, len(y)), np.arange(len(y)) // 3
    model = ElasticNetLOO(cv=cv, l2=0.01, relax=relax).fit(X, y, w, groups)
    residuals, weights = [], []
    for train, test in cv.split(X, y, groups):
        alone = ElasticNetLOO(l1=model.l1_, l2=0.01, relax=relax).fit(X[train], y[train], w[train])
        residuals += list(y[test] - alone.predict(X[test]))
        weights += list(w[test])
    assert model.cv_error_ == pytest.approx(np.average(np.square(residuals), weights=weights))
    assert model.cv_error_ == pytest.approx(model.loo_curves_[0].error.min())
    exact = loo_residuals(X, y, model.l1_, 0.01, relax=relax, sample_weight=w, groups=groups)
    np.testing.assert_allclose(model.loo_residuals_, exact, atol=1e-9)


def test_one_standard_error_rule():
    X, y = workloads.linear(200, 30, 5)
    model = LassoLOO(rule="1se", smoothing=0).fit(X, y)
    (curve,) = model.loo_curves_
    best = np.argmin(curve.error)
    assert model.l1_ == curve.l1[curve.error <= curve.error[best] + curve.standard_error[best]][0]
    assert model.l1_ > curve.l1[best]


@pytest.mark.parametrize("limit", [0, 1, 4])
def test_max_features_is_used_in_full_and_never_passed(limit):
    model = ElasticNetLOO(max_features=limit).fit(*workloads.linear(300, 40, 10, rho=0))
    assert model.get_support().sum() == limit


def test_relax_is_least_squares_on_a_sparser_choice():
    X, y = workloads.linear(80, 200, 4)
    model = LassoLOO(relax=True).fit(X, y)
    support = model.get_support()
    np.testing.assert_allclose(model.coef_[support], LinearRegression().fit(X[:, support], y).coef_)
    assert support.sum() < LassoLOO().fit(X, y).get_support().sum()
    expected = Model().loo(X, y, model.l1_, relax=True)
    np.testing.assert_allclose(model.loo_residuals_, expected, atol=1e-7)


def test_listed_candidates_are_compared_unsmoothed():
    X, y = workloads.linear(100, 20, 5)
    l1, l2 = [0.01, 0.3, 0.1, 1.0], [0.1, 0]
    model = ElasticNetLOO(l1=l1, l2=l2).fit(X, y)
    errors = [(loo_residuals(X, y, l1, b, method="closed-form") ** 2).mean(axis=1) for b in l2]
    row, column = np.unravel_index(np.argmin(errors), (2, 4))
    assert (model.l2_, model.l1_) == (l2[row], l1[column])


@pytest.mark.parametrize("shape", [(80, 15), (30, 300)])
def test_each_target_gets_its_own_model(shape):
    X, y = workloads.linear(*shape, 4)
    Y = np.column_stack([y, 100 * X[:, 0] + y, np.ones(len(y))])
    model = ElasticNetLOO().fit(X, Y)
    assert model.predict(X).shape == model.leverage_.shape == model.predict_interval(X)[0].shape
    for t in range(3):
        alone = ElasticNetLOO().fit(X, Y[:, t])
        np.testing.assert_allclose(model.coef_[t], alone.coef_, atol=1e-9)
        np.testing.assert_allclose(model.loo_residuals_[:, t], alone.loo_residuals_, atol=1e-8)
        np.testing.assert_allclose(model.predict_interval(X)[1][:, t], alone.predict_interval(X)[1])
        assert model.l2_[t] == alone.l2_
    assert "target 2" in model.summary()


@pytest.mark.parametrize("estimator", [LassoLOO, ElasticNetLOO])
def test_select_from_model(estimator):
    X, y = workloads.linear(100, 30, 4)
    selector = SelectFromModel(estimator(), threshold=1e-12).fit(X, y)
    np.testing.assert_array_equal(selector.get_support(), estimator().fit(X, y).get_support())


@pytest.mark.parametrize("shape", [(20_000, 30), (600, 300), (120, 2_000)])
@pytest.mark.parametrize("options", [{}, {"cv": 4}, {"loo": "exact", "l2": 0.0}])
def test_threads_change_nothing(shape, options):
    X, y = workloads.linear(*shape, 20)
    one, two = (ElasticNetLOO(n_threads=n, **options).fit(X, y) for n in (1, 2))
    for name in ("coef_", "l1_", "l2_", "loo_residuals_", "leverage_", "loo_error_"):
        np.testing.assert_array_equal(getattr(one, name), getattr(two, name))
