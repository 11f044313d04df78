"""The predictions and intervals of a fitted linear model, whatever its loss."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtri

from loofit._base import Estimator
from loofit._core import glm as native_glm
from loofit._core import linear as native
from loofit._inputs import Floats, check_threads, check_weights
from loofit._linear.design import Design
from loofit._table.frames import (
    GapError,
    naming_cells,
)


class LinearPredictor(Estimator):
    coef_: Floats
    intercept_: Any
    fill_values_: Floats
    _scales_: Floats
    _intervals_: list[dict[str, Any]]

    _family: ClassVar[str] = "gaussian"

    @property
    def _design(self) -> Design:
        return self._encoding_.derived(Design)

    def _predictors(self, X: Any) -> Floats:
        """Return the intercept plus the features of X times the coefficients."""
        return self._predictors_of(*self._read(X, compact=True))[0]

    def _predictors_of(self, X: Any, values: Any) -> tuple[Floats, Any]:
        """Also returns the features."""
        design, shape = self._design, (-1, *np.shape(self.coef_)[:-1])
        coef, intercept = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)
        threads = check_threads(self.n_threads)
        if design.is_plain:
            with suppress(GapError), naming_cells(X):
                return native.predict(values, coef, intercept, threads).reshape(shape), values
        features = design.matrix(values, self.fill_values_)
        with naming_cells(X, design.source_of):
            sums = native.predict(features, coef, intercept, threads).reshape(-1, len(coef))
        sums += design.unseen_effects(values, self.fill_values_, coef)
        return sums.reshape(shape), features

    def _intervals_at(
        self,
        X: Any,
        level: float,
        sample_weight: Any,
        means_from: Callable[[Floats], Floats] = np.asarray,
    ) -> tuple[Floats, Floats]:
        X, values = self._read(X, compact=True)
        predictors, features = self._predictors_of(X, values)
        design, fills, means = self._design, self.fill_values_, means_from(predictors)
        if features is values:
            return self._bounds_around(means, features, level, sample_weight)
        usual = design.matrix(design.with_usual_labels(values, fills), fills)
        bounds = self._bounds_around(means, usual, level, sample_weight)
        spread = design.unknown_spread(values, fills, np.atleast_2d(self.coef_), self._scales_)
        reach = ndtri((1 + level) / 2) * spread.reshape(means.shape)
        lower, upper = (
            np.where(
                reach > 0,
                means
                + side * np.hypot(bound - means, means_from(predictors + side * reach) - means),
                bound,
            )
            for side, bound in zip((-1, 1), bounds, strict=True)
        )
        return lower.clip(0) if self._family == "poisson" else lower, upper

    def _bounds_around(
        self, means: Floats, features: Any, level: float, sample_weight: Any
    ) -> tuple[Floats, Floats]:
        rows, threads = len(means), check_threads(self.n_threads)
        weights = check_weights(sample_weight, rows)
        bounds = [
            native_glm.interval(self._family, state, centres, features, level, weights, threads)
            for state, centres in zip(self._intervals_, means.reshape(rows, -1).T, strict=True)
        ]
        lower, upper = np.stack(bounds, axis=-1).reshape(2, *means.shape)
        return lower, upper
