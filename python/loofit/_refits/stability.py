"""How much a linear model's selection owes to the rows at hand."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from loofit._linear.base import Linear
from loofit._options import integer
from loofit._progress import counted
from loofit._refits.samples import Sample
from loofit._table.frames import fitted_names

if TYPE_CHECKING:
    import pandas as pd


def stability(
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    n_fits: int = 50,
    sample_weight: Any = None,
    verbose: bool = False,
    **per_row: Any,
) -> pd.Series:
    """Return how often each column is selected, when the whole fit is repeated on half the rows.

    A column counts if any of its features is in use. A ridge selects nearly all, so ask a lasso.

    Parameters
    ----------
    model : a linear estimator
    n_fits : int
        The two halves of a random split are fitted in turn. The rest is as for `assess`.

    Returns
    -------
    pandas.Series
        Shares from 0 to 1, by the names and in the order of the columns of ``X``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from loofit import LassoLOO
    >>> shares = stability(LassoLOO(), *load_diabetes(return_X_y=True, as_frame=True))
    >>> float(shares["bmi"])
    1.0
    """
    import pandas as pd

    if not isinstance(model, Linear):
        raise TypeError(f"model must be a linear estimator, got {type(model).__name__}.")
    if integer("n_fits", n_fits) < 1:
        raise ValueError(f"n_fits must be at least 1, got {n_fits}.")
    sample = Sample(model, X, y, groups, sample_weight=sample_weight, **per_row)
    counts = np.zeros(sample.X.shape[1])
    for number in counted(range(n_fits), "half-samples", verbose or model.verbose):
        halves = sample.dealt(2, np.random.default_rng(number // 2))
        fitted = sample.fitted(np.flatnonzero(halves == number % 2))
        counts[np.unique(fitted._design.sources[fitted.get_support(indices=True)])] += 1
    return pd.Series(counts / n_fits, fitted_names(fitted), name="selected")
