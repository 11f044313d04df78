"""Small inputs of each family, and their losses stated by brute force."""

from functools import partial

import numpy as np
from scipy.special import expit, softmax

from bench import workloads
from loofit import CoxLOO, ElasticNetLOO, HuberLOO, LogisticLOO, PoissonLOO

MODELS = {
    "binomial": LogisticLOO,
    "multinomial": LogisticLOO,
    "poisson": PoissonLOO,
    "cox": CoxLOO,
    "huber": HuberLOO,
    "gaussian": partial(ElasticNetLOO, bounds=(-50, 50)),
}


def rows_of(family, rows=150, columns=12, seed=0):
    """Columns of unlike scales and offsets, a third of them mostly zero. Times are tied."""
    drawn = "gaussian" if family == "huber" else family
    workload = (workloads.gaussian, rows, columns, min(4, columns), 3)
    X, y = workloads.draw(workload, seed, family=drawn)[:2]
    X[:, ::3] *= X[:, ::3] > 0.5
    X[:, 1::3] += 7
    if family == "cox":
        y[:, 0] = np.ceil(10 * y[:, 0])
    if family == "huber":
        y[::17] += 40
    return X * np.geomspace(0.1, 30, columns), y


def predictors(model, X):
    return X @ np.atleast_2d(model.coef_).T + model.intercept_


def partial_likelihood(y, eta, weights, strata, ties):
    """Cox's log-likelihood less the saturated one, and its gradient."""
    time, event, risk = y[:, 0], (y[:, 1] > 0) & (weights > 0), weights * np.exp(eta - eta.max())
    total, gradient = np.sum((weights * (eta - eta.max()))[event]), weights * event
    for stratum, at in set(zip(strata[event], time[event], strict=True)):
        tied = event & (time == at) & (strata == stratum)
        for left in range(tied.sum()):
            gone = left / tied.sum() if ties == "efron" else 0
            at_risk = risk * ((time >= at) & (strata == stratum)) * (1 - gone * tied)
            total -= weights[tied].mean() * np.log(at_risk.sum() / weights[tied].sum() / (1 - gone))
            gradient = gradient - weights[tied].mean() * at_risk / at_risk.sum()
    return total, gradient


def descent(family, model, y, eta, weights, strata=None):
    """Minus the gradient of the mean loss in each predictor."""
    if family == "cox":
        strata = np.zeros(len(y)) if strata is None else strata
        gradient = partial_likelihood(y, eta[:, 0], weights, strata, model.ties)[1]
        return gradient[:, None] / weights.sum()
    if family == "multinomial":
        residual = (y[:, None] == model.classes_) - softmax(eta, axis=1)
    else:
        residual = y[:, None] - {"binomial": expit, "poisson": np.exp}.get(family, np.array)(eta)
    limit = getattr(model, "threshold_", np.inf)
    return residual.clip(-limit, limit) * (weights / weights.sum())[:, None]


def breach(family, model, X, y, weights=None, offset=0, strata=None):
    """The largest breach of the optimality conditions, as a share of l1, or without it of l2."""
    weights = np.ones(len(y)) if weights is None else weights
    has_intercept = getattr(model, "fit_intercept", True)
    centred = X - has_intercept * np.average(X, axis=0, weights=weights)
    scale = np.sqrt(np.average(centred**2, axis=0, weights=weights))
    scale = np.where(model.standardize & (scale > 0), scale, 1)
    eta = predictors(model, X) + np.reshape(offset, (-1, 1))
    pressure, coef = descent(family, model, y, eta, weights, strata), np.atleast_2d(model.coef_)
    factor = np.ones(X.shape[1]) if model.penalty_factor is None else model.penalty_factor
    slope, bound = (
        pressure.T @ centred / scale - model.l2_ * factor * coef * scale,
        model.l1_ * factor,
    )
    lower, upper = model.bounds or (-np.inf, np.inf)
    lower = np.maximum(lower, 0 if model.positive else -np.inf)
    assert ((coef >= lower) & (coef <= upper)).all()
    rising = np.where(coef < upper, slope - np.where(coef < 0, -bound, bound), 0)
    falling = np.where(coef > lower, -slope - np.where(coef > 0, -bound, bound), 0)
    level = has_intercept * np.abs(pressure.sum(axis=0)).max()
    return max(rising.max(), falling.max(), level) / (model.l1_ or model.l2_)
