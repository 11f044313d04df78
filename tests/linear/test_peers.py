"""The conversions of the manual, against glmnet and scikit-learn."""

import shutil
import subprocess

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet

from bench import workloads
from loofit import ElasticNetLOO

GLMNET = """
if (!requireNamespace("glmnet", quietly = TRUE)) quit(status = 77)
a <- as.matrix(read.table("rows")); s <- scan("settings", quiet = TRUE)
fit <- glmnet::glmnet(
  a[, -(1:2)], a[, 1], weights = a[, 2], lambda = s[1], alpha = s[2], lower.limits = s[3],
  penalty.factor = s[-(1:3)], thresh = 1e-22, maxit = 1e8)
cat(sprintf("%.17g", as.numeric(coef(fit))))
"""


@pytest.mark.skipif(shutil.which("Rscript") is None, reason="needs R")
@pytest.mark.parametrize("shape", [(80, 12), (30, 50)])
@pytest.mark.parametrize(("alpha", "positive"), [(1, False), (0.4, False), (0.7, True)])
def test_glmnet(shape, alpha, positive, tmp_path):
    X, y = workloads.linear(*shape, 5)
    rng = np.random.default_rng(0)
    X = X * rng.uniform(0.2, 5, shape[1]) + 3
    w, factors, strength = rng.uniform(0.2, 3, len(y)), rng.uniform(0.5, 3, shape[1]), 0.15
    factors[1] = 0
    np.savetxt(tmp_path / "rows", np.column_stack([y, w, X]))
    np.savetxt(tmp_path / "settings", [strength, alpha, 0 if positive else -np.inf, *factors])
    (tmp_path / "fit.R").write_text(GLMNET)
    done = subprocess.run(["Rscript", "fit.R"], cwd=tmp_path, capture_output=True, check=False)
    if done.returncode == 77:
        pytest.skip("needs glmnet")
    assert done.returncode == 0, done.stderr

    spread = np.sqrt(np.cov(y, aweights=w, bias=True))
    model = ElasticNetLOO(
        l1=strength * alpha,
        l2=strength * (1 - alpha) / spread,
        penalty_factor=factors / factors.mean(),
        positive=positive,
    ).fit(X, y, w)
    expected = np.array(done.stdout.split(), dtype=float)
    np.testing.assert_allclose(np.r_[model.intercept_, model.coef_], expected, atol=1e-5)


def test_scikit_learn():
    X, y = workloads.linear(60, 20, 5)
    X *= np.arange(1, 21)
    alpha, ratio = 0.3, 0.6
    theirs = ElasticNet(alpha=alpha, l1_ratio=ratio, tol=1e-14, max_iter=100_000).fit(X, y)
    ours = ElasticNetLOO(l1=alpha * ratio, l2=alpha * (1 - ratio), standardize=False).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
