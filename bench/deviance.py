"""Each family's mean deviance, stated directly."""

from __future__ import annotations

import numpy as np
from scipy.special import logsumexp, xlogy

from bench.workloads import Array


def deviance(family: str, y: Array, predictors: Array) -> float:
    """`predictors` has a column for each class of a multinomial. Cox's ties are Breslow's."""
    if family == "multinomial":
        own = predictors[np.arange(len(y)), y.astype(int)]
        return float(2 * np.mean(logsumexp(predictors, axis=1) - own))
    eta = predictors.ravel()
    if family == "binomial":
        return float(2 * np.mean(np.logaddexp(0, eta) - y * eta))
    if family == "poisson":
        return float(2 * np.mean(xlogy(y, y) - y * eta - y + np.exp(eta)))
    if family == "cox":
        order = np.argsort(-y[:, 0])
        time, event, eta = y[order, 0], y[order, 1] > 0, eta[order]
        at_risk = np.logaddexp.accumulate(eta)[np.searchsorted(-time, -time, side="right") - 1]
        tied = np.unique(time[event], return_counts=True)[1]
        return float(2 * (np.sum((at_risk - eta)[event]) - xlogy(tied, tied).sum()) / len(y))
    return float(np.mean((y - eta) ** 2))
