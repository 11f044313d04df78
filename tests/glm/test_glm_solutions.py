"""Coefficients and held-out errors against optimality conditions, peers and refits."""

import shutil
import subprocess

import numpy as np
import pytest
import scipy.sparse as sp
from glm_cases import MODELS, breach, partial_likelihood, predictors, rows_of
from scipy.optimize import minimize
from scipy.special import huber
from sklearn.model_selection import KFold, ShuffleSplit
from statsmodels.duration.hazard_regression import PHReg

from bench import tables
from bench.deviance import deviance
from bench.families import splits_of
from loofit import CoxLOO, HuberLOO, LogisticLOO, PoissonLOO

RNG = np.random.default_rng(0)
W, OFFSET, STRATA = RNG.uniform(0.2, 3, 150), RNG.normal(0, 0.3, 150), RNG.integers(3, size=150)
OPTIONS = {
    "default": {},
    "lasso": {"l2": 0, "rule": "1se"},
    "ridge": {"l2": 0.3, "penalty_factor": np.arange(12) % 3 * 0.5},
    "positive": {"positive": True, "penalty_factor": np.r_[1, 0, np.ones(10)]},
    "bounds": {"bounds": (-np.linspace(0, 0.2, 12), 0.05), "cv": 4},
    "raw": {"standardize": False, "fit_intercept": False},
    "few": {"max_features": 2},
}


@pytest.mark.parametrize("family", MODELS)
@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_the_optimality_conditions_hold(family, option, form):
    X, y = rows_of(family)
    options = {k: v for k, v in OPTIONS[option].items() if (family, k) != ("cox", "fit_intercept")}
    extra = {"poisson": {"offset": OFFSET}, "cox": {"strata": STRATA}}.get(family, {})
    weights = W * (np.arange(150) % 11 > 0)
    model = MODELS[family](**options).fit(form(X), y, weights, **extra)
    assert breach(family, model, X, y, weights, **extra) < 1e-6
    assert 0 < len(model.get_support(indices=True)) <= options.get("max_features", 12)


@pytest.mark.parametrize("family", MODELS)
@pytest.mark.parametrize("shape", [(60, 400), (2_000, 5)])
def test_wide_and_tall_fits_are_optimal_on_any_number_of_threads(family, shape):
    X, y = rows_of(family, *shape)
    one, five = (MODELS[family](n_threads=threads).fit(X, y) for threads in (1, 5))
    assert breach(family, one, X, y) < 1e-6
    np.testing.assert_array_equal(one.coef_, five.coef_)
    np.testing.assert_array_equal(one.loo_residuals_, five.loo_residuals_)


@pytest.mark.parametrize("family", MODELS)
def test_nearly_collinear_columns_are_solved(family):
    X, y = rows_of(family, 300)
    X = np.c_[X, X + 0.003 * X.std(axis=0) * np.random.default_rng(0).normal(size=X.shape), X[:, 0]]
    for l1 in (None, 1e-5):
        assert breach(family, MODELS[family](l1=l1, l2=0).fit(X, y), X, y) < 1e-6


GLMNET = """
suppressMessages(library(glmnet))
read <- function(name) as.matrix(read.table(name))
given <- commandArgs(trailingOnly = TRUE)
x <- read("X"); y <- read("y"); family <- given[1]; limit <- as.numeric(given[3])
y <- if (family != "cox") c(y) else stratifySurv(survival::Surv(y[, 1], y[, 2]), c(read("strata")))
glmnet.control(fdev = 0, epsnr = 1e-13, mxitnr = 50)
fit <- glmnet(
  x, y, family, c(read("weights")), if (family == "poisson") c(read("offset")),
  alpha = as.numeric(given[2]), lambda = c(0.1, 0.03, 0.01), lower.limits = -limit,
  upper.limits = limit, thresh = 1e-14, maxit = 1e7
)
found <- do.call(rbind, lapply(c(fit$beta), function(beta) as.numeric(beta[, 3])))
write.table(format(found, digits = 15), "coef", quote = FALSE, row.names = FALSE, col.names = FALSE)
"""


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with glmnet")
@pytest.mark.parametrize("family", ["binomial", "multinomial", "poisson", "cox"])
@pytest.mark.parametrize(("alpha", "limit"), [(1, np.inf), (0.4, np.inf), (0.7, 0.1)])
def test_coefficients_match_glmnet(family, alpha, limit, tmp_path):
    X, y = rows_of(family)
    X -= np.median(X, axis=0)  # Or glmnet's stratified fit does not converge.
    for name, values in {"X": X, "y": y, "weights": W, "offset": OFFSET, "strata": STRATA}.items():
        np.savetxt(tmp_path / name, values)
    (tmp_path / "fit.R").write_text(GLMNET)
    command = ["Rscript", "fit.R", family, str(alpha), str(limit)]
    subprocess.run(command, cwd=tmp_path, check=True)
    model = MODELS[family](l1=0.01 * alpha, l2=0.01 * (1 - alpha), bounds=(-limit, limit))
    if family == "cox":
        model.set_params(ties="breslow")
    extra = {"poisson": {"offset": OFFSET}, "cox": {"strata": STRATA}}.get(family, {})
    for form in (np.asarray, sp.csc_array):
        found = model.fit(form(X), y, W, **extra).coef_.squeeze()
        np.testing.assert_allclose(found, np.loadtxt(tmp_path / "coef"), atol=1e-5)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_cox_matches_statsmodels(ties):
    X, y = rows_of("cox")
    model = CoxLOO(l1=0, l2=0, ties=ties).fit(X, y, strata=STRATA)
    peer = PHReg(y[:, 0], X, y[:, 1], strata=STRATA, ties=ties).fit()
    np.testing.assert_allclose(model.coef_, peer.params, rtol=1e-6)


def test_survival_curves_are_breslows():
    X, y = rows_of("cox")
    names = np.array(["a", "b", "c"])[STRATA]
    model = CoxLOO(ties="breslow").fit(X + 1e4, y, W, strata=names)
    risk, times = np.exp(X @ model.coef_), [0, 1, 2.5, 7, 1e9]
    for row in range(5):
        own = np.flatnonzero(names == names[row])
        rises = {i: W[i] * y[i, 1] / (W * risk)[own][y[own, 0] >= y[i, 0]].sum() for i in own}
        hazard = np.array([sum(rises[i] for i in own if y[i, 0] <= time) for time in times])
        found = model.predict_survival(X[[row]] + 1e4, times, strata=names[[row]])
        np.testing.assert_allclose(found[0], np.exp(-hazard * risk[row]), rtol=1e-6)


def test_a_row_without_weight_leaves_the_survival_curves_alone():
    X, y = rows_of("cox")
    y[-1] = y[y[:, 1] > 0][0]
    X[-1] *= 1e15
    weighted = CoxLOO(l1=0.01, l2=0).fit(X, y, np.arange(150) < 149)
    dropped = CoxLOO(l1=0.01, l2=0).fit(X[:-1], y[:-1])
    curves = [model.predict_survival(X[:5], np.unique(y[:, 0])) for model in (weighted, dropped)]
    np.testing.assert_allclose(*curves, atol=1e-6)


def test_concordance_counts_every_pair():
    X, y = rows_of("cox")
    X = X[np.arange(150) % 40]
    model = CoxLOO(l1=0.01).fit(X, y)
    risk, (time, event) = model.predict(X), y.T
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & (event == 0))
    pairs = outlasts * event[:, None] * np.equal.outer(STRATA, STRATA) * np.outer(W, W)
    expected = np.average((1 + np.sign(risk[:, None] - risk)) / 2, weights=pairs)
    assert model.score(X, y, W, strata=STRATA) == pytest.approx(expected)


def test_huber_matches_a_general_minimizer():
    X, y = rows_of("huber")
    model = HuberLOO(l1=0.05, l2=0.1).fit(X, y)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)

    def objective(parts):
        coef = parts[1:13] - parts[13:]
        loss = huber(model.threshold_, y - parts[0] - Z @ coef).mean()
        return loss + 0.05 * parts[1:].sum() + 0.05 * coef @ coef

    limits = [(None, None)] + [(0, None)] * 24
    parts = minimize(objective, np.zeros(25), bounds=limits, jac="3-point", tol=1e-15).x
    np.testing.assert_allclose(model.coef_ * X.std(axis=0), parts[1:13] - parts[13:], atol=1e-5)


def by_refits(family, model, X, y, units):
    """The error of a refit without each unit, which keeps the column scales and total penalties."""
    Z = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    held_out = predictors(model, X)
    fixed = {"threshold": model.threshold_} if family == "huber" else {}
    for unit in np.unique(units):
        kept = units != unit
        penalties = {"l1": model.l1_ / kept.mean(), "l2": model.l2_ / kept.mean()}
        refit = MODELS[family](**penalties, **fixed, standardize=False).fit(Z[kept], y[kept])
        held_out[~kept] = predictors(refit, Z[~kept])
    if family == "cox":
        ones = np.ones(len(y))
        return -2 * partial_likelihood(y, held_out[:, 0], ones, ones, "efron")[0] / len(y)
    if family == "huber":
        return huber(model.threshold_, y - held_out[:, 0]).mean()
    return deviance(family, y, held_out)


@pytest.mark.parametrize("family", MODELS)
@pytest.mark.parametrize(("shape", "size"), [((40, 100), 1), ((130, 10), 1), ((300, 30), 4)])
def test_the_error_is_that_of_refits(family, shape, size):
    X, y = rows_of(family, *shape)
    units = np.arange(len(y)) // size
    model = MODELS[family](l2=[0, 0.01]).fit(X, y, groups=units)
    expected = by_refits(family, model, X, y, units)
    assert model.loo_error_ == pytest.approx(expected, rel=0.02)
    model.set_params(l1=model.l1_, l2=model.l2_, loo="exact").fit(X, y, groups=units)
    assert (model.loo_method_, model.loo_error_) == ("exact", pytest.approx(expected, rel=3e-4))


@pytest.mark.parametrize(
    ("family", "table"),
    [("binomial", tables.BINARY[5]), ("poisson", tables.COUNTS[1]), ("cox", tables.SURVIVAL[1])],
)
def test_the_error_is_that_of_refits_on_real_tables(family, table):
    case = next(splits_of(table, family))
    model = MODELS[family](l2=0).fit(case.X, case.y, groups=np.arange(len(case.y)))
    expected = by_refits(family, model, case.X, case.y, np.arange(len(case.y)))
    assert model.loo_error_ == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("splitter", [KFold(4), ShuffleSplit(5, train_size=0.5, random_state=0)])
@pytest.mark.parametrize(
    ("make", "family"), [(LogisticLOO, "multinomial"), (PoissonLOO, "poisson")]
)
def test_cv_matches_refits_of_its_splits(make, family, splitter):
    X, y = rows_of(family)
    model = make(l2=0.05, cv=splitter).fit(X, y)
    total = count = 0
    for train, test in splitter.split(X):
        refit = make(l1=model.l1_, l2=0.05).fit(X[train], y[train])
        total += len(test) * deviance(family, y[test], predictors(refit, X[test]))
        count += len(test)
    assert model.cv_error_ == pytest.approx(total / count, rel=2e-3)


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_listed_entries_of_the_path_are_exact(family):
    X, y = rows_of(family)
    path = MODELS[family](l1=[0.1, 0.02, 0.001], l2=0).fit(X, y).path_
    for l1 in (0.1, 0.02, 0.001):
        alone = MODELS[family](l1=l1, l2=0).fit(X, y)
        np.testing.assert_allclose(path.coef_at(l1), alone.coef_.ravel(), atol=1e-6)


@pytest.mark.parametrize("family", ["binomial", "poisson", "huber"])
def test_a_deeper_second_minimum_is_found(family):
    rng = np.random.default_rng(0)
    X, hidden = rng.normal(size=(1500, 90)), rng.normal(size=1500)
    X[:, 1] = X[:, 0] + 0.02 * hidden
    eta = X[:, 2] / 2 + hidden
    y = {"binomial": 2 * eta > rng.logistic(size=1500), "poisson": rng.poisson(np.exp(eta))}
    model = MODELS[family]().fit(X, y.get(family, eta + rng.normal(0, 0.5, 1500)))
    assert model.loo_error_ < 0.7 * model.null_error_
