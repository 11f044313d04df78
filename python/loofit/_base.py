"""What all estimators share: all-or-nothing fits, versioned pickles and lazy prediction."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from loofit._formats import FORMAT, migrated
from loofit._inputs import Floats, check_level, check_response, check_weights, is_dask


class Estimator(BaseEstimator):
    """Base of the estimators. Fitted attributes are those that end in an underscore."""

    n_threads: int | None
    verbose: bool
    n_features_in_: int

    @contextmanager
    def _replacing_fit(self) -> Iterator[None]:
        """Clear the fitted state, and put it back if the block does not finish."""
        before = self.__dict__
        try:
            self.__dict__ = {k: v for k, v in before.items() if not k.endswith("_")}
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(migrated(state))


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
        check_is_fitted(self)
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
        check_is_fitted(self)
        level = check_level(level)
        if is_dask(X):
            from loofit._dask import queries

            return queries.predict_interval(self, X, level, sample_weight=sample_weight)
        return self._predict_interval(X, level, sample_weight)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the coefficient of determination of the prediction, as scikit-learn does."""
        check_is_fitted(self)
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
