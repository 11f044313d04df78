"""The elastic net with all its options, solved in another way than the product's.

The lasso's residual is the projection of y on a polytope, and Lawson and Hanson's reduction turns
that into one non-negative least-squares problem. Unlike coordinate descent, it is exact on
ill-conditioned input.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls


@dataclass
class Model:
    variant: str = "naive"
    fit_intercept: bool = True
    standardize: bool = True
    penalty_factor: object = None
    positive: bool = False

    def centred(self, values, w):
        if not self.fit_intercept:
            return values, np.zeros(values.shape[1:])
        origin = values[np.argmax(w)]
        mean = np.average(values - origin, axis=0, weights=w)
        return values - origin - mean, origin + mean

    def scales(self, X, w):
        if not self.standardize:
            return np.ones(X.shape[1])
        scale = np.sqrt(np.average(self.centred(X, w)[0] ** 2, axis=0, weights=w))
        return np.where(scale > 0, scale, 1.0)

    def factors(self, p):
        return np.ones(p) if self.penalty_factor is None else np.asarray(self.penalty_factor, float)

    def gain(self, l2):
        return 1 + l2 if self.variant == "corrected" else 1.0

    def standard_form(self, X, y, w, scales):
        root = np.sqrt(w / w.sum())
        return root[:, None] * self.centred(X, w)[0] / scales, root * self.centred(y, w)[0]

    def fit(self, X, y, l1, l2=0.0, w=None, scales=None, relax=False):
        """Return the coefficients and the intercept."""
        w = np.ones(len(y)) if w is None else w
        scales = self.scales(X, w) if scales is None else scales
        Z, target = self.standard_form(X, y, w, scales)
        factors = self.factors(X.shape[1])
        used = np.isfinite(factors) & Z.any(axis=0)
        a = np.zeros(X.shape[1])
        if target.any() and used.any():
            f = factors[used]
            a[used] = _solve(Z[:, used], self.gain(l2) * target, l1 * f, l2 * f, self.positive)
        if relax and a.any():
            chosen = Z[:, a != 0]
            a[a != 0] = (nnls if self.positive else _lstsq)(chosen, target)[0]
        coef = a / scales
        return coef, self.centred(y, w)[1] - self.centred(X, w)[1] @ coef

    def loo(self, X, y, l1, l2=0.0, w=None, groups=None, relax=False):
        """Residuals of refits that keep the column scales and the total penalties."""
        w = np.ones(len(y)) if w is None else w
        groups = np.arange(len(y)) if groups is None else groups
        scales, residuals = self.scales(X, w), np.empty(len(y))
        X = self.centred(X, w)[0]
        for group in np.unique(groups):
            out = groups == group
            grow = w.sum() / w[~out].sum()
            coef, b = self.fit(X[~out], y[~out], l1 * grow, l2 * grow, w[~out], scales, relax)
            residuals[out] = y[out] - b - X[out] @ coef
        return residuals

    def violation(self, X, y, coef, l1, l2=0.0, w=None):
        """The worst breach of the optimality conditions, relative to the largest correlation."""
        w = np.ones(len(y)) if w is None else w
        scales, factors = self.scales(X, w), self.factors(X.shape[1])
        used = np.isfinite(factors)
        assert not coef[~used].any()
        assert not self.positive or coef.min() >= 0
        Z, target = self.standard_form(X, y, w, scales)
        Z, a, f = Z[:, used], (coef * scales)[used], factors[used]
        pull = self.gain(l2) * Z.T @ target
        slope = pull - Z.T @ (Z @ a) - l2 * f * a
        push = slope if self.positive else np.abs(slope)
        breach = np.where(a == 0, push - l1 * f, np.abs(slope - l1 * f * np.sign(a)))
        return breach.max(initial=0) / (np.abs(pull).max(initial=0) or 1.0)


def _lstsq(A, b):
    return np.linalg.lstsq(A, b, rcond=None)


def _solve(Z, y, lasso, ridge, positive):
    if ridge.any():
        Z, y = np.vstack([Z, np.diag(np.sqrt(ridge))]), np.r_[y, np.zeros(len(ridge))]
    norms, unit = np.linalg.norm(Z, axis=0), np.linalg.norm(y)
    Z, y, lasso = Z / norms, y / unit, lasso / norms / unit
    if not positive:
        Z, lasso = np.hstack([Z, -Z]), np.r_[lasso, lasso]
    excess = Z.T @ y - lasso
    u = nnls(np.vstack([Z, excess]), np.r_[np.zeros(len(y)), 1.0], maxiter=100 * len(lasso))[0]
    a = u / (1 - excess @ u)
    return (a if positive else a[: len(norms)] - a[len(norms) :]) * unit / norms


def knots_and_midpoints(path, floor=0.0):
    l1 = np.r_[path.l1, (path.l1[1:] + path.l1[:-1]) / 2]
    return l1[l1 >= floor * path.l1[0]]
