"""The sequential ensemble of Nadaraya-Watson estimates."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

from loofit._core import kernel as native
from loofit._inputs import Floats, check_response, check_weights
from loofit._kernel.base import KernelRegression
from loofit._kernel.stages import Ensemble, require_both
from loofit._table.frames import naming_cells, opened

if TYPE_CHECKING:
    import pandas as pd


@dataclass(kw_only=True, eq=False, repr=False)
class KernelEnsembleRegressor(Ensemble, KernelRegression):
    """A sum of ever narrower kernel estimates, each fitted to the residuals of those before.

    Wide stages cover gaps and edges; narrow ones refine where the data is dense, and fall silent
    elsewhere. Held-out rows choose how far the bandwidths shrink.

    Parameters
    ----------
    terms : {"auto", "additive", "joint"}
        "additive" builds terms, each a function of one or two features on a grid, and keeps no
        training row. "joint" builds stages on all features at once, narrowing one at a time. "auto"
        builds terms and then a few joint stages; it is "joint" with ``start="range"``, or if terms
        could add nothing. ``shrink``, ``kernel`` and ``exact`` concern joint stages alone.
    shrink : float or sequence of float
        The factor, strictly between 0 and 1, by which a stage narrows a bandwidth; beside terms, by
        up to its 4.5th power. Of several, the one that validates best is kept. The uniform kernel
        needs few stages, so with an automatic ``patience`` it tries 0.6 too.
    kernel : {"gaussian", "epanechnikov", "tricube", "uniform"}
        A Gaussian bandwidth is a standard deviation; any other is the radius of the support.
    start : {"infinite", "range"}
        "infinite" ignores a feature until it helps, evens out uneven ones, and narrows the
        widest of those that validate about equally well. "range" is the published rule: every
        feature as it is, from a bandwidth equal to its range, and always the best candidate.
    cv : int, splitter or iterable of (train, test) indices
        An integer draws random folds that keep ``groups``, or else copies of a row, together. For
        terms, over seven splits are merged into seven.
    patience : "auto" or int
        How many stages to go on for without progress, before cutting back to the best one.
        "auto" also goes on while the held-out residuals show structure.
    damping : float
        Added to the sum of the kernel's weights, so that a stage fades out where rows are few.
    base : {"kernel", "linear"}
        What the stages are added to: the mean of ``y``, or an elastic net tuned by leave-one-out
        on each fold, which carries trends past the data.
    max_stages : int
    categorical_features : array-like of int, str or bool, optional
        Columns of unordered labels, as numbers, names or a mask. Text and categorical types
        count in any case. For an unseen label, the other features predict.
    exact : bool
        Sum over every pair of rows, in quadratic time, where cells would stand in for them.
    random_state : int, RandomState or None
        Draws the folds.
    n_threads : int, optional
        By default the available processors, capped by ``OMP_NUM_THREADS``.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    bandwidths_ : ndarray of shape (n_stages, n_features)
        The narrowest so far, in the units of ``X``; infinite while a feature is ignored. For a
        feature that was evened out, the average over the middle half of its values.
    n_stages_ : int
        Terms and joint stages go side by side: each stage takes both a share of their way.
    shrink_ : float
    joint_share_ : float
        What the joint stages are multiplied by: 1 if they stand alone, and 0 if they add nothing.
    loo_predictions_ : ndarray of shape (n_samples,)
        From the folds that held each row out, and NaN if none did.
    null_error_ : float
        The variance of ``y``.
    validation_loss_ : ndarray of shape (n_stages,)
        The held-out mean squared error after each stage. The same rows chose the stages, so on
        a small table the last value is somewhat low.
    feature_importances_ : ndarray of shape (n_features,)
        The mean squared change in the prediction when the feature is shuffled, as shares of 1.
        All 0 if the prediction is constant.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(size=(500, 3))
    >>> y = np.sin(10 * X[:, 1]) + rng.normal(0, 0.1, 500)
    >>> model = KernelEnsembleRegressor().fit(X, y)
    >>> model.feature_importances_.round(1).tolist()
    [0.0, 1.0, 0.0]
    """

    __module__ = "loofit"

    start: Literal["infinite", "range"] = "infinite"
    base: Literal["kernel", "linear"] = "kernel"

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Choose the stages and fit them to all rows.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            Only their ratios matter.
        groups : array-like of shape (n_samples,), optional
            Rows with the same label never validate each other. A splitter in ``cv`` gets them.
        X_val, y_val : array-like, optional
            Rows to validate on, in place of ``cv``. The model is not fitted to them.
        """
        require_both(X_val, y_val)
        X = opened(X)
        with self._replacing_fit(y), naming_cells(X):
            values = self._learn(X, sample_weight)
            y, weights = check_response(y, len(values)), check_weights(sample_weight, len(values))
            validation = (
                None if X_val is None else (X_val, check_response(y_val, None, name="y_val"))
            )
            rows = values, y, weights, groups
            self._model_ = self._fit_stages(native.fit_ensemble, rows, validation, y)
        return self

    def effects(self, X: Any) -> pd.DataFrame:
        """Return what each term adds to the prediction of each row, the largest terms first.

        The columns add up to the prediction. The last is the intercept, together with any joint
        stages and linear base; ``terms="additive"`` has none of those.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)

        Returns
        -------
        pandas.DataFrame
            With a column for each term, such as ``age`` or ``age & cement``.
        """
        return self._effects(X, 0)

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """Iterate over the predictions after each stage. The last is that of ``predict``.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)

        Returns
        -------
        iterator of ndarray of shape (n_queries,)
        """
        return iter(self._query(native.Model.staged_predict, X).reshape(self.n_stages_, -1))
