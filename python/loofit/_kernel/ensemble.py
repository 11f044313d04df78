"""The sequential ensemble of Nadaraya-Watson estimates."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils import check_random_state

from loofit._core import kernel as native
from loofit._inputs import Floats, check_folds, check_response, check_threads
from loofit._kernel.base import Kernel, KernelEstimator, kernel_name
from loofit._options import choice, flag, integer, number, numbers
from loofit._progress import progress_bar
from loofit._table.frames import naming_cells, opened


class KernelEnsembleRegressor(KernelEstimator):
    """A sum of ever narrower kernel estimates, each fitted to the residuals of those before.

    Each stage narrows one bandwidth, chosen on held-out rows. Wide stages cover gaps and edges;
    narrow ones refine where the data is dense, and fall silent elsewhere.

    Parameters
    ----------
    shrink : float or sequence of float
        The factor, strictly between 0 and 1, by which a stage narrows a bandwidth. Of several,
        the one that validates best is kept. The uniform kernel needs few stages, so with an
        automatic ``patience`` it tries 0.6 too.
    kernel : {"gaussian", "epanechnikov", "tricube", "uniform"}
        A Gaussian bandwidth is a standard deviation; any other is the radius of the support.
    start : {"infinite", "range"}
        "infinite" ignores a feature until it helps, evens out uneven ones, and narrows the
        widest of those that validate about equally well. "range" is the published rule: every
        feature as it is, from a bandwidth equal to its range, and always the best candidate.
    cv : int, splitter or iterable of (train, test) indices
        An integer draws random folds that keep ``groups``, or else copies of a row, together.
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
        In the units of ``X``; infinite while a feature is ignored. For a feature that was evened
        out, the average over the middle half of its values.
    n_stages_ : int
    shrink_ : float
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

    def __init__(
        self,
        *,
        shrink: Any = 0.9,
        kernel: Kernel = "gaussian",
        start: Literal["infinite", "range"] = "infinite",
        cv: Any = 5,
        patience: int | Literal["auto"] = "auto",
        damping: float = 1.0,
        base: Literal["kernel", "linear"] = "kernel",
        max_stages: int = 500,
        categorical_features: Any = None,
        exact: bool = False,
        random_state: Any = 0,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.shrink = shrink
        self.kernel = kernel
        self.start = start
        self.cv = cv
        self.patience = patience
        self.damping = damping
        self.base = base
        self.max_stages = max_stages
        self.categorical_features = categorical_features
        self.exact = exact
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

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
        options = self._options()
        threads = check_threads(self.n_threads)
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together.")
        X = opened(X)
        with self._replacing_fit(y), progress_bar(self.verbose) as progress, naming_cells(X):
            data, values, y = self._learn(X, y, sample_weight, groups)
            validation = None
            if X_val is not None:
                X_val = opened(X_val)
                if np.shape(X_val)[1:] not in [(), values.shape[1:]]:
                    raise ValueError(
                        f"X_val has {np.shape(X_val)[1]} columns, but X has {values.shape[1]}."
                    )
                validation = (
                    self._read(X_val, "X_val")[1],
                    check_response(y_val, None, name="y_val"),
                )
            elif isinstance(self.cv, Integral):
                options["n_folds"] = integer("cv", self.cv)
            elif self.cv is not None:
                options["folds"] = check_folds(self.cv, values, y, groups)
            self._store(native.fit_ensemble(data, options, validation, threads, progress))
        return self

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

    def _options(self) -> dict[str, Any]:
        patience = None
        if not (isinstance(self.patience, str) and self.patience == "auto"):
            patience = integer("patience", self.patience, "'auto' or an integer")
        return {
            "shrink": numbers("shrink", self.shrink),
            "kernel": kernel_name(self.kernel),
            "start": choice("start", self.start, "infinite", "range"),
            "base": choice("base", self.base, "kernel", "linear"),
            "patience": patience,
            "damping": number("damping", self.damping),
            "max_stages": integer("max_stages", self.max_stages),
            "exact": flag("exact", self.exact),
            "seed": _seed(self.random_state),
            "n_folds": 5,
            "folds": [],
        }


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**64:
        return int(random_state)
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError:
        raise ValueError(
            "random_state must be a non-negative integer, a RandomState or None, "
            f"got {random_state!r}."
        ) from None
