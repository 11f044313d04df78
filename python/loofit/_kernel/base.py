"""What the two kernel estimators share: reading tables, and every kind of prediction."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any, Literal, TypeVar, get_args

import numpy as np
from sklearn.utils.validation import check_is_fitted

from loofit._base import Regressor
from loofit._core import kernel as native
from loofit._inputs import (
    Floats,
    Indices,
    check_groups,
    check_level,
    check_response,
    check_threads,
    check_weights,
    is_dask,
    naming_columns,
)
from loofit._kernel.categories import Levels, learn_table, read_table

Kernel = Literal["gaussian", "epanechnikov", "tricube", "uniform"]
T = TypeVar("T")


def kernel_number(kernel: Any) -> int:
    names = get_args(Kernel)
    if not isinstance(kernel, str) or kernel not in names:
        raise ValueError(f"kernel must be one of {', '.join(map(repr, names))}, got {kernel!r}.")
    return names.index(kernel)


def integer(name: str, value: Any, expected: str = "an integer") -> int:
    """Check the type. Native code checks the value."""
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be {expected}, got {value!r}.")
    if abs(int(value)) >= 2**31:
        raise ValueError(f"{name} is out of range, got {value}.")
    return int(value)


class KernelEstimator(Regressor):
    """Base of `KernelEnsembleRegressor` and `KernelRegressor`."""

    categorical_features: Any
    _model_: dict[str, Any]
    _levels_: Levels

    def predict_gradient(self, X: Any) -> Floats:
        """Return the derivatives of the prediction, in the units of ``y`` over those of ``X``.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)

        Returns
        -------
        ndarray of shape (n_queries, n_features)
            0 for a categorical feature.
        """
        return self._query(native.predict_gradient, X).reshape(-1, self.n_features_in_)

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Floats, Floats]:
        """Return bounds that cover a new response with probability about `level`.

        They are calibrated on held-out errors, and widen where the data is noisy or thin.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
        level : float
            Strictly between 0 and 1.

        Returns
        -------
        lower, upper : ndarray of shape (n_queries,)
        """
        level = check_level(level)
        return self._query(
            lambda model, values, threads: native.predict_interval(model, values, level, threads), X
        )

    def effective_neighbors(self, X: Any) -> Floats:
        """Return the sum of the kernel's weights; for an ensemble, those of its last stage.

        A row of average weight counts 1 at the query itself, and less further away.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)

        Returns
        -------
        ndarray of shape (n_queries,)
        """
        return self._query(native.effective_neighbors, X)

    def _predict(self, X: Any) -> Floats:
        return self._query(native.predict, X)

    def _query(self, call: Callable[[dict[str, Any], Floats, int], T], X: Any) -> T:
        check_is_fitted(self)
        values = read_table(X, self, self._levels_)
        with naming_columns(X):
            return call(self._model_, values, check_threads(self.n_threads))

    def _read(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[native.Data, Floats, Floats, Indices | None]:
        """Return the training data for native code, and its X, y and groups as arrays."""
        if is_dask(X):
            raise TypeError(
                "X is a Dask collection, but a kernel fit needs its rows in memory. "
                "Pass X.compute(), or a sample of it."
            )
        if len(getattr(X, "shape", ())) == 2:
            native.check_size(*X.shape)
        values, self._levels_ = learn_table(X, self, self.categorical_features)
        rows = len(values)
        y, codes = check_response(y, rows), check_groups(groups, rows)
        categorical = np.array(list(self._levels_), np.intp)
        data = native.Data(values, y, check_weights(sample_weight, rows), codes, categorical)
        return data, values, y, codes

    def _store(self, results: dict[str, Any]) -> None:
        for name, value in results.items():
            setattr(self, f"{name}_", value)
