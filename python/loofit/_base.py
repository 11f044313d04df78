"""What all estimators share: all-or-nothing fits, versioned pickles, and reading queries."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from loofit._formats import FORMAT, migrated
from loofit._inputs import Floats, check_level, check_response, check_weights, is_dask
from loofit._report import Measures
from loofit._table.cells import as_table
from loofit._table.encoding import Encoded, Encoding
from loofit._table.frames import check_columns, opened, target_names


class Estimator(BaseEstimator):
    """Base of the estimators. Fitted attributes are those that end in an underscore."""

    n_threads: int | None
    verbose: bool
    categorical_features: Any
    n_features_in_: int
    loo_predictions_: Any
    _encoding_: Encoding

    _error_name: ClassVar[str] = "squared error"
    _bulky: ClassVar[tuple[str, ...]] = ("loo_predictions_", "_row_labels_", "_held_out_rows_")

    def compact(self) -> Self:
        """Return a copy without per-row results, paths or curves, for saving or handing over.

        It predicts the same, intervals included.
        """
        self._require_fitted()
        small = copy.copy(self)
        small._kept_measures_ = self._measures()
        for name in self._bulky:
            small.__dict__.pop(name, None)
        if hasattr(getattr(self, "cv", None), "__iter__"):
            small.cv = None  # It lists row numbers.
        return copy.deepcopy(small)

    def _require_fitted(self) -> None:
        if "n_features_in_" not in self.__dict__:  # The check takes as long as a small query.
            check_is_fitted(self)

    def _measures(self) -> Measures:
        kept: Measures | None = getattr(self, "_kept_measures_", None)
        return self._measured() if kept is None else kept

    def _measured(self) -> Measures:
        raise NotImplementedError

    def _read(self, X: Any, name: str = "X", *, compact: bool = False) -> tuple[Any, Any]:
        """Return queries as a table, and as numbers in the fitted encoding."""
        if isinstance(X, Encoded):
            return X.values, X.values
        X = as_table(opened(X), name)
        check_columns(X, self, reset=False)
        return X, self._encoding_.read(X, name, compact=compact)

    def _by_row(self, method: str, X: Any, trailing: tuple[int, ...] = (), **per_row: Any) -> Any:
        """Call a method of rows in memory, or lazily on each block of a Dask collection."""
        self._require_fitted()
        if is_dask(X):
            from loofit._dask import queries

            return queries.by_row(self, method, X, trailing, **per_row)
        return getattr(self, method)(X, **per_row)

    @contextmanager
    def _replacing_fit(self, y: Any) -> Iterator[None]:
        """Clear the fitted state, and put it back if the block does not finish."""
        before = self.__dict__
        try:
            self.__dict__ = {k: v for k, v in before.items() if not k.endswith("_")}
            self._target_names_ = target_names(y)
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def __getstate__(self) -> dict[str, Any]:
        encoding = {"_encoding_": self._encoding_.state()} if "_encoding_" in vars(self) else {}
        return {**self.__dict__, **encoding, "_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(migrated(state))
        if "_encoding_" in vars(self):
            self._encoding_ = Encoding.from_state(self._encoding_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Regressor(RegressorMixin, Estimator):
    """An estimator of a quantity, whose queries need only X."""

    def predict(self, X: Any) -> Any:
        """Predict the response.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The queries. A Dask array or frame gives a lazy Dask array, or after a join, sort or
            shuffle a lazy column of that frame.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_targets)
        """
        self._require_fitted()
        if is_dask(X):
            from loofit._dask import queries

            return queries.predict(self, X)
        return self._predict(X)

    def predict_interval(
        self, X: Any, level: float = 0.9, *, sample_weight: Any = None
    ) -> tuple[Any, Any]:
        """Return bounds that cover a new response with probability `level`.

        They are calibrated on held-out errors. They follow the noise, and widen where the query is
        far from the data.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
        level : float
            Strictly between 0 and 1.
        sample_weight : array-like of shape (n_queries,), optional
            After a weighted fit, each query's weight in the same units, which then sets its width.
            Without it, the bounds cover `level` of both the rows and their weight.

        Returns
        -------
        lower, upper : ndarray, each shaped like the prediction
        """
        self._require_fitted()
        level = check_level(level)
        if is_dask(X):
            from loofit._dask import queries

            return queries.predict_interval(self, X, level, sample_weight=sample_weight)
        return self._predict_interval(X, level, sample_weight)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the coefficient of determination of the prediction, as scikit-learn does."""
        self._require_fitted()
        weights: Floats | None
        if is_dask(X):
            from loofit._dask import queries

            prediction, y, weights = queries.scored_rows(self, X, y, sample_weight)
        else:
            prediction = self._predict(X)
            y = check_response(y, len(prediction), multi_output=True)
            weights = check_weights(sample_weight, len(y))
        return float(r2_score(y, prediction, sample_weight=weights))

    def _predict(self, X: Any) -> Floats:
        raise NotImplementedError

    def _predict_interval(self, X: Any, level: float, sample_weight: Any) -> tuple[Floats, Floats]:
        raise NotImplementedError
