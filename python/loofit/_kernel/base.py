"""What the two kernel estimators share: reading tables, and every kind of prediction."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeVar, get_args

import numpy as np

from loofit._base import Regressor
from loofit._core import kernel as native
from loofit._inputs import (
    Floats,
    check_groups,
    check_response,
    check_threads,
    check_weights,
    is_dask,
)
from loofit._options import choice
from loofit._table.cells import as_table, read_cells
from loofit._table.declared import declared_columns
from loofit._table.frames import check_columns, naming_cells
from loofit._table.survey import survey_of

Kernel = Literal["gaussian", "epanechnikov", "tricube", "uniform"]
T = TypeVar("T")


def kernel_name(kernel: Any) -> str:
    return choice("kernel", kernel, *get_args(Kernel))


class KernelEstimator(Regressor):
    """Base of `KernelEnsembleRegressor` and `KernelRegressor`."""

    _model_: native.Model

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
        return self._query(native.Model.predict_gradient, X).reshape(-1, self.n_features_in_)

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
        return self._query(native.Model.effective_neighbors, X)

    def _predict(self, X: Any) -> Floats:
        return self._query(native.Model.predict, X)

    def _predict_interval(self, X: Any, level: float, sample_weight: Any) -> tuple[Floats, Floats]:
        return self._query(
            lambda model, values, threads: model.predict_interval(
                values, threads, level, check_weights(sample_weight, len(values))
            ),
            X,
        )

    def _query(self, call: Callable[[native.Model, Floats, int], T], X: Any) -> T:
        self._require_fitted()
        X, values = self._read(X)
        with naming_cells(X):
            return call(self._model_, values, check_threads(self.n_threads))

    def _learn(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[native.Data, Floats, Floats]:
        """Return the training data for native code, and its X and y as arrays."""
        if is_dask(X):
            raise TypeError(
                "X is a Dask collection, but a kernel fit needs its rows in memory. "
                "Pass X.compute(), or a sample of it."
            )
        if len(getattr(X, "shape", ())) == 2:
            native.check_size(*X.shape)
        X = as_table(X)
        table = read_cells(X, declared_columns(self.categorical_features, X))
        check_columns(X, self, reset=True)
        rows = X.shape[0]
        weights = check_weights(sample_weight, rows)
        self._encoding_ = survey_of(table, weights).encoding(X)
        values = self._encoding_.coded(table, X)
        y, codes = check_response(y, rows), check_groups(groups, rows)
        data = native.Data(
            values, y, weights, codes, np.array(list(self._encoding_.levels), np.intp)
        )
        return data, values, y

    def _measured(self) -> dict[str, tuple[float, float]]:
        return {}

    def _store(self, results: dict[str, Any]) -> None:
        for name, value in results.items():
            setattr(self, f"{name}_", value)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"_model_": self._model_.state()} if "_model_" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_model_" in vars(self):
            self._model_ = native.Model(vars(self)["_model_"])
