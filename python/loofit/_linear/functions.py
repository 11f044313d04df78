"""The path and its leave-one-out residuals, without the search."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from loofit._core import linear as native
from loofit._inputs import (
    Floats,
    check_features,
    check_groups,
    check_response,
    check_threads,
    check_weights,
    is_dask,
)
from loofit._linear import options
from loofit._linear.results import ElasticNetPath
from loofit._options import choice, flag, number, numbers
from loofit._table.frames import naming_cells, opened


def enet_path(
    X: Any,
    y: Any,
    l2: float = 0.0,
    *,
    l1_min: float = 0.0,
    variant: Literal["naive", "corrected"] = "naive",
    fit_intercept: bool = True,
    standardize: bool = True,
    penalty_factor: Any = None,
    positive: bool = False,
    max_features: int | None = None,
    sample_weight: Any = None,
    n_threads: int | None = None,
) -> ElasticNetPath:
    """Compute every knot of the elastic net's path, from the first down to ``l1_min``.

    The other options are those of `ElasticNetLOO`, but ``X`` holds only numbers and ``y`` is a
    single target.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> path = enet_path(*load_diabetes(return_X_y=True))
    >>> len(path.l1), path.stop_reason
    (13, 'complete')
    >>> int((path.coef_at(10.0) != 0).sum())
    4
    """
    X = opened(X)
    model = options.model_options(
        X,
        variant=variant,
        fit_intercept=fit_intercept,
        standardize=standardize,
        penalty_factor=penalty_factor,
        positive=positive,
        max_features=max_features,
    )
    with naming_cells(X):
        arrays = native.path(
            _single_target(X, y, sample_weight, None),
            number("l2", l2),
            model,
            number("l1_min", l1_min),
            check_threads(n_threads),
        )
    names = np.array(list(map(str, X.columns)), dtype=object) if hasattr(X, "columns") else None
    return ElasticNetPath(**arrays, feature_names=names)


def loo_residuals(
    X: Any,
    y: Any,
    l1: Any,
    l2: float = 0.0,
    *,
    method: Literal["exact", "closed-form"] = "exact",
    variant: Literal["naive", "corrected"] = "naive",
    fit_intercept: bool = True,
    standardize: bool = True,
    penalty_factor: Any = None,
    positive: bool = False,
    max_features: int | None = None,
    relax: bool = False,
    sample_weight: Any = None,
    groups: Any = None,
    n_threads: int | None = None,
) -> Floats:
    """Compute leave-one-out residuals at given penalties.

    Parameters
    ----------
    l1 : float or sequence of float
    method : {"exact", "closed-form"}
        An exact refit may select other features. The closed form keeps the signs of the full
        fit; where it is undefined (a row of leverage 1), and for groups of over 48 rows, the
        exact residual takes its place. The other options are those of `ElasticNetLOO`.

    Returns
    -------
    ndarray of shape (n_samples,), or (len(l1), n_samples)

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> loo_residuals(*load_diabetes(return_X_y=True), l1=[10.0, 1.0]).shape
    (2, 442)
    """
    X = opened(X)
    model = options.model_options(
        X,
        variant=variant,
        fit_intercept=fit_intercept,
        standardize=standardize,
        penalty_factor=penalty_factor,
        positive=positive,
        max_features=max_features,
    )
    with naming_cells(X):
        rows = native.loo_residuals(
            _single_target(X, y, sample_weight, groups),
            numbers("l1", l1),
            number("l2", l2),
            choice("method", method, "closed-form", "exact"),
            model,
            flag("relax", relax),
            check_threads(n_threads),
        )
    return np.array(rows) if np.ndim(l1) else rows[0]


def _single_target(X: Any, y: Any, sample_weight: Any, groups: Any) -> native.Data:
    if is_dask(X):
        raise TypeError("X is a Dask collection, which only the estimators' fit takes.")
    options.check_size(X)
    X = check_features(X, compact=True)
    rows = X.shape[0]
    y = check_response(y, rows, multi_output=True).reshape(rows, -1)
    return native.Data(X, y, check_weights(sample_weight, rows), check_groups(groups, rows))
