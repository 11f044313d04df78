"""What all estimators share: all-or-nothing fits, versioned pickles and lazy prediction."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from loofit._inputs import Floats, is_dask

FORMAT = 1
"""Version of the fitted state. Any change to that state raises it and adds a migration."""


class Regressor(RegressorMixin, BaseEstimator):
    """Base of the estimators. Fitted attributes are those that end in an underscore."""

    n_threads: int | None
    verbose: bool
    n_features_in_: int

    def predict(self, X: Any) -> Any:
        """Predict the response.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The queries. A Dask array or frame gives a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_targets)
        """
        check_is_fitted(self)
        if is_dask(X):
            from loofit._dask import predict_lazily

            return predict_lazily(self, X)
        return self._predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the coefficient of determination of the prediction, as scikit-learn does."""
        values = self.predict(X), y, sample_weight
        prediction, y, weights = (v.compute() if is_dask(v) else v for v in values)
        return float(r2_score(y, prediction, sample_weight=weights))

    def _predict(self, X: Any) -> Floats:
        raise NotImplementedError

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
        state = dict(state)
        found = state.pop("_format", None)
        if not isinstance(found, int) or found < 1:
            raise ValueError("The saved model is corrupt: it has no valid format number.")
        if found > FORMAT:
            raise ValueError(
                f"The model was saved in format {found} by a newer loofit; this version reads "
                f"formats up to {FORMAT}. Upgrade loofit to open it."
            )
        self.__dict__.update(state)
