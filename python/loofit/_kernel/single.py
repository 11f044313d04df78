"""One kernel estimate, with its bandwidths chosen by leave-one-out."""

from __future__ import annotations

from typing import Any, Literal, Self

from loofit._core import kernel as native
from loofit._inputs import check_groups, check_response, check_threads, check_weights
from loofit._kernel.base import Kernel, KernelRegression, kernel_name
from loofit._options import by_column, flag, integer, numbers
from loofit._progress import progress_bar
from loofit._table.frames import naming_cells, opened


class KernelRegressor(KernelRegression):
    """A Nadaraya-Watson or local linear estimate, with a bandwidth for each feature.

    Parameters
    ----------
    bandwidth : None, float, array-like of shape (n_features,), or mapping or Series by column name
        In the units of ``X``; infinity is allowed. None minimizes the leave-one-out (LOO) error.
        Two different labels of a categorical feature are at distance 1.
    kernel : {"gaussian", "epanechnikov", "tricube", "uniform"}
        A Gaussian bandwidth is a standard deviation; any other is the radius of the support.
        Where that holds no row, the prediction is the mean of ``y``.
    degree : {0, 1}
        Fit a local constant or a local plane.
    categorical_features : array-like of int, str or bool, optional
        Columns of unordered labels, as numbers, names or a mask. Text and categorical types
        count in any case. For an unseen label, the other features predict.
    exact : bool
        Sum over every pair of rows above 20,000 rows too, where cells would stand in for them.
    n_threads : int, optional
        By default the available processors, capped by ``OMP_NUM_THREADS``.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    bandwidth_ : ndarray of shape (n_features,)
    loo_error_ : float
        The weighted mean squared LOO residual. Copies of a row leave with it. Above 20,000 rows,
        unless ``exact``, the mean is over a sample of 8,192.
    loo_predictions_ : ndarray of shape (n_samples,)
        NaN for a row outside that sample, or without weight.
    null_error_ : float
        The variance of ``y``.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> model = KernelRegressor(bandwidth=0.05, degree=1).fit(X, 3 * X[:, 0])
    >>> model.predict_gradient([[0.5]]).round(3).tolist()
    [[3.0]]
    """

    __module__ = "loofit"

    def __init__(
        self,
        *,
        bandwidth: Any = None,
        kernel: Kernel = "gaussian",
        degree: Literal[0, 1] = 0,
        categorical_features: Any = None,
        exact: bool = False,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.degree = degree
        self.categorical_features = categorical_features
        self.exact = exact
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the bandwidths, unless given, and measure the leave-one-out error.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            Only their ratios matter. A row leaves with all its weight.
        groups : array-like of shape (n_samples,), optional
            Rows with the same label are left out together.
        """
        options = (
            kernel_name(self.kernel),
            integer("degree", self.degree),
            flag("exact", self.exact),
            check_threads(self.n_threads),
        )
        X = opened(X)
        with self._replacing_fit(y), progress_bar(self.verbose) as progress, naming_cells(X):
            values = self._learn(X, sample_weight)
            rows = len(values)
            y, weights = check_response(y, rows), check_weights(sample_weight, rows)
            data = self._data(values, y, weights, check_groups(groups, rows))
            columns = X if hasattr(X, "columns") else values
            bandwidth = numbers("bandwidth", by_column("bandwidth", self.bandwidth, columns))
            self._store(native.fit_single(data, bandwidth, *options, progress))
        return self
