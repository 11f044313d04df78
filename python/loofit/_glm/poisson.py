"""The self-tuning regression of counts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import d2_tweedie_score

from loofit._core import glm as native
from loofit._glm.base import GlmLOO, Outcome
from loofit._inputs import (
    Floats,
    check_level,
    check_per_row,
    check_response,
    check_weights,
    is_dask,
)
from loofit._table.frames import opened

# Relative to the largest. A count over such an exposure is still finite.
LEAST_LOG_EXPOSURE = -300


@dataclass(kw_only=True, eq=False, repr=False)
class PoissonLOO(RegressorMixin, GlmLOO):
    """Regression of counts and rates, with both penalties chosen by held-out deviance.

    The logarithm of the mean is linear in ``X``, plus any offset. It minimizes the mean negative
    Poisson log-likelihood plus the penalties of `ElasticNetLOO`, and takes the same options but
    ``variant`` and ``relax``. ``l2=0`` is the lasso.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        On the logarithm of the mean.
    intercept_ : float
    loo_predictions_, loo_residuals_ : ndarray of shape (n_samples,)
        The held-out means, offsets included, and ``y`` less those.

    The other results are those of `LogisticLOO`.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X, years = rng.normal(size=(5000, 3)), rng.uniform(1, 5, 5000)
    >>> claims = rng.poisson(years * np.exp(0.5 * X[:, 0]))
    >>> model = PoissonLOO().fit(X, claims, offset=np.log(years))
    >>> abs(model.coef_).round(1).tolist()
    [0.5, 0.0, 0.0]
    """

    __module__ = "loofit"
    _family = "poisson"

    fit_intercept: bool = True

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, offset: Any = None
    ) -> Self:
        """Choose the penalties and fit.

        Parameters
        ----------
        X : array-like, frame, sparse matrix or Dask collection of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Not negative. It need not be whole.
        sample_weight, groups : array-like of shape (n_samples,), optional
            As for `ElasticNetLOO`.
        offset : array-like of shape (n_samples,), optional
            Added to the logarithm of the mean: usually the logarithm of an exposure.
        """

        def fit(table: Any, features: Any) -> None:
            outcome = _outcome(features.shape[0], y, sample_weight, offset)
            self._fit_values(table, features, outcome, outcome.y, groups)

        if is_dask(X):
            per_row = {"y": y, "sample_weight": sample_weight, "offset": offset}
            with self._replacing_fit(y):
                self._fit_in_blocks(
                    opened(X), groups, partial(self._fit_blocks, _outcome), **per_row
                )
        else:
            self._fit_rows(X, y, sample_weight, fit)
        self._has_offset_ = offset is not None
        return self

    def predict(self, X: Any, *, offset: Any = None) -> Any:
        """Return the mean count. It is lazy for a Dask collection.

        A model that was fitted with ``offset`` needs one here too; 0 gives the rate.
        """
        self._require_offset(offset)
        return self._by_row("_means", X, offset=offset)

    def predict_interval(
        self, X: Any, level: float = 0.9, *, sample_weight: Any = None, offset: Any = None
    ) -> tuple[Any, Any]:
        """Return bounds that cover a new count with probability `level`, and are never negative.

        They are calibrated on held-out errors, so they allow for overdispersion. Small counts are
        covered more often than `level`, since a bound cannot take in part of one. The arguments are
        those of `predict` and of ``ElasticNetLOO.predict_interval``.
        """
        self._require_offset(offset)
        level = check_level(level)
        if is_dask(X):
            from loofit._dask import queries

            return queries.predict_interval(
                self, X, level, sample_weight=sample_weight, offset=offset
            )
        return self._intervals_at(X, level, sample_weight, partial(self._means_from, offset=offset))

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """Return the share of the Poisson deviance that is explained, beside one rate for all rows.

        Without an offset, that is scikit-learn's ``d2_tweedie_score``.
        """
        self._require_offset(offset)
        offset = 0 if offset is None else offset
        weights: Floats | None
        if is_dask(X):
            from loofit._dask.queries import scored_rows

            means, y, weights, offset = scored_rows(self, X, y, sample_weight, offset=offset)
        else:
            means = self._means(X, offset)
            y, weights = check_response(y, len(means)), check_weights(sample_weight, len(means))
            offset = check_per_row("offset", offset, len(means))
        # Counts have the deviance of their rates, weighted by the exposures.
        exposures = np.exp(np.maximum(offset - offset.max(), LEAST_LOG_EXPOSURE))
        rates = np.maximum(means / exposures, np.finfo(np.float64).tiny)
        weights = exposures if weights is None else weights * exposures
        return float(d2_tweedie_score(y / exposures, rates, sample_weight=weights, power=1))

    def _require_offset(self, offset: Any) -> None:
        self._require_fitted()
        if offset is None and self._has_offset_:
            raise ValueError(
                "offset is missing: the model was fitted with one. Pass offset=0 for the rate."
            )

    def _means(self, X: Any, offset: Any) -> Floats:
        return self._means_from(self._predictors(X), offset)

    def _means_from(self, predictors: Floats, offset: Any) -> Floats:
        offsets = check_per_row("offset", offset, len(predictors))
        return native.means(self._family, 1, predictors, offsets)

    def _store(self, fit: dict[str, Any], predictions: Any, residuals: Any, leverage: Any) -> None:
        super()._store(fit, predictions, residuals, leverage)
        self._intervals_ = [fit["intervals"]]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


def _outcome(rows: int, y: Any, sample_weight: Any, offset: Any) -> Outcome:
    weights, offsets = check_weights(sample_weight, rows), check_per_row("offset", offset, rows)
    return Outcome(check_response(y, rows), weights, offset=offsets)
