"""What all linear estimators share, whatever their loss."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Literal

import numpy as np
from sklearn.utils.validation import check_is_fitted

from loofit._base import Estimator
from loofit._core import glm as native_glm
from loofit._core import linear as native
from loofit._inputs import (
    Floats,
    check_features,
    check_folds,
    check_threads,
    check_weights,
    is_dask,
    naming_columns,
)
from loofit._linear import options
from loofit._options import choice, integer, number, numbers


class Linear(Estimator):
    l1: Any
    loo: Literal["closed-form", "exact"]
    smoothing: float
    rule: Literal["min", "1se"]
    cv: Any
    standardize: bool
    penalty_factor: Any
    positive: bool
    bounds: Any
    max_features: int | None
    coef_: Floats
    intercept_: Any
    _intervals_: list[dict[str, Any]]

    def get_support(self, indices: bool = False) -> Any:
        """Return a mask shaped like ``coef_``, or the indices of the features that are in use."""
        check_is_fitted(self)
        mask = self.coef_ != 0
        return np.flatnonzero(np.atleast_2d(mask).any(axis=0)) if indices else mask

    def _search_options(
        self, X: Any, *, l2: Any, fit_intercept: Any, variant: Any = "naive", relax: bool = False
    ) -> options.SearchOptions:
        return {
            "model": options.model_options(
                X,
                variant=variant,
                fit_intercept=fit_intercept,
                standardize=self.standardize,
                penalty_factor=self.penalty_factor,
                positive=self.positive,
                max_features=self.max_features,
                bounds=self.bounds,
            ),
            "l1": numbers("l1", self.l1),
            "l2": numbers("l2", l2),
            "loo": choice("loo", self.loo, "closed-form", "exact"),
            "smoothing": number("smoothing", self.smoothing),
            "rule": choice("rule", self.rule, "min", "1se"),
            "relax": relax,
            "folds": [],
            "n_folds": None,
        }

    def _add_splits(self, search: options.SearchOptions, X: Any, y: Any, groups: Any) -> None:
        if isinstance(self.cv, Integral):
            search["n_folds"] = integer("cv", self.cv)
        elif self.cv is not None:
            search["folds"] = check_folds(self.cv, X, y, groups)

    def _refuse_splits(self, groups: Any) -> None:
        """For a blockwise fit."""
        if groups is not None:
            raise ValueError("groups cannot be left out blockwise: a group may span blocks.")
        if self.cv is not None:
            raise ValueError("cv cannot be used blockwise: its splits need the rows in memory.")

    def _predictors(self, X: Any) -> Floats:
        """Return the intercept plus X times the coefficients."""
        with naming_columns(X):
            return self._predictors_of(check_features(X, self, compact=True))

    def _predictors_of(self, values: Any) -> Floats:
        coef, intercept = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)
        flat = native.predict(values, coef, intercept, check_threads(self.n_threads))
        return flat.reshape(-1, *np.shape(self.coef_)[:-1])

    def _intervals_at(self, X: Any, level: float, sample_weight: Any) -> tuple[Floats, Floats]:
        """For a model whose predictor is its prediction."""
        with naming_columns(X):
            values = check_features(X, self, compact=True)
            means = self._predictors_of(values)
        return self._bounds_around("gaussian", means, values, level, sample_weight)

    def _bounds_around(
        self, family: str, means: Floats, values: Any, level: float, sample_weight: Any
    ) -> tuple[Floats, Floats]:
        rows, threads = len(means), check_threads(self.n_threads)
        weights = check_weights(sample_weight, rows)
        bounds = [
            native_glm.interval(family, state, centres, values, level, weights, threads)
            for state, centres in zip(self._intervals_, means.reshape(rows, -1).T, strict=True)
        ]
        lower, upper = np.stack(bounds, axis=-1).reshape(2, *means.shape)
        return lower, upper

    def __getstate__(self) -> dict[str, Any]:
        # Lazy results refer to the data.
        return {k: v for k, v in super().__getstate__().items() if not is_dask(v)}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
