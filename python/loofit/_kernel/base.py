"""What the kernel estimators share: reading tables, and every kind of prediction."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeVar, get_args

import numpy as np
from scipy.special import ndtri

from loofit._base import Estimator, Regressor
from loofit._core import kernel as native
from loofit._inputs import Floats, check_level, check_threads, check_weights, is_dask
from loofit._kernel.summary import summarize
from loofit._options import choice, flag
from loofit._report import Measures, squared_error_measures
from loofit._table.cells import as_table, read_cells
from loofit._table.declared import declared_columns
from loofit._table.frames import check_columns, naming_cells
from loofit._table.survey import survey_of

Kernel = Literal["gaussian", "epanechnikov", "tricube", "uniform"]
T = TypeVar("T")


def kernel_name(kernel: Any) -> str:
    return choice("kernel", kernel, *get_args(Kernel))


class KernelEstimator(Estimator):
    null_error_: float

    def summary(self) -> str:
        """Describe the held-out error beside the null model's, and the leading features."""
        self._require_fitted()
        return summarize(self, self._measures())

    def effective_neighbors(self, X: Any) -> Floats:
        """Return the sum of the narrowest kernel's weights at each query.

        A row of average weight counts 1 at the query itself, and less further away. With terms,
        it is the least such sum along any one feature.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)

        Returns
        -------
        ndarray of shape (n_queries,)
        """
        return np.asarray(np.min(self._query_all(native.Model.effective_neighbors, X), axis=0))

    def _native_models(self) -> list[native.Model]:
        """One for each predictor."""
        raise NotImplementedError

    def _query_all(self, call: Callable[[native.Model, Floats, int], T], X: Any) -> list[T]:
        self._require_fitted()
        X, values = self._read(X)
        with naming_cells(X):
            threads = check_threads(self.n_threads)
            return [call(model, values, threads) for model in self._native_models()]

    def _learn(self, X: Any, sample_weight: Any) -> Floats:
        """Learn the encoding of an opened X, and return it as numbers."""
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
        self._encoding_ = survey_of(table, check_weights(sample_weight, X.shape[0])).encoding(X)
        values: Floats = self._encoding_.coded(table, X)
        return values

    def _data(self, values: Floats, y: Floats, weights: Any, groups: Any) -> native.Data:
        return native.Data(
            values, y, weights, groups, np.array(list(self._encoding_.levels), np.intp)
        )

    def _store(self, results: dict[str, Any]) -> None:
        for name, value in results.items():
            setattr(self, f"{name}_", value)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_model_" in state:
            state["_model_"] = state["_model_"].state()
        if "_scores_" in state:
            state["_scores_"] = [model.state() for model in state["_scores_"]]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        attributes = self.__dict__
        if "_model_" in attributes:
            attributes["_model_"] = native.Model(attributes["_model_"])
        if "_scores_" in attributes:
            attributes["_scores_"] = list(map(native.Model, attributes["_scores_"]))


class KernelRegression(KernelEstimator, Regressor):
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
            0 for a categorical feature, and in a gap.
        """
        return self._query(native.Model.predict_gradient, X).reshape(-1, self.n_features_in_)

    def confidence_interval(
        self, X: Any, level: float = 0.95, gradient: bool = False
    ) -> tuple[Floats, Floats]:
        """Return a band for the mean response, or for its gradient.

        It allows for the bias of smoothing as well as for the noise. As with a spline's Bayesian
        band, its level holds on average over the domain of the rows, and less at sharp peaks.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
        level : float
            Strictly between 0 and 1.
        gradient : bool

        Returns
        -------
        lower, upper : ndarray, each shaped like ``predict`` or ``predict_gradient``
        """
        reach, sloped = ndtri((1 + check_level(level)) / 2), flag("gradient", gradient)
        centres = self.predict_gradient(X) if sloped else self._predict(X)
        errors = self._query(
            native.Model.gradient_errors if sloped else native.Model.standard_errors, X
        ).reshape(centres.shape)
        return centres - reach * errors, centres + reach * errors

    def _native_models(self) -> list[native.Model]:
        return [self._model_]

    def _query(self, call: Callable[[native.Model, Floats, int], T], X: Any) -> T:
        return self._query_all(call, X)[0]

    def _predict(self, X: Any) -> Floats:
        return self._query(native.Model.predict, X)

    def _predict_interval(self, X: Any, level: float, sample_weight: Any) -> tuple[Floats, Floats]:
        return self._query(
            lambda model, values, threads: model.predict_interval(
                values, threads, level, check_weights(sample_weight, len(values))
            ),
            X,
        )

    def _measured(self) -> Measures:
        error = self.loo_error_ if hasattr(self, "loo_error_") else self.validation_loss_[-1]
        return squared_error_measures(error, self.null_error_)
