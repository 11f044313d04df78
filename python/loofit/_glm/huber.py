"""The self-tuning regression that gross outliers cannot move."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

from loofit._base import Regressor
from loofit._glm.base import GlmLOO, GlmOptions, Outcome
from loofit._inputs import Floats, check_response, check_weights
from loofit._options import number


@dataclass(kw_only=True, eq=False, repr=False)
class HuberLOO(GlmLOO, Regressor):
    """Regression of a response with gross outliers, with both penalties chosen by held-out loss.

    A residual ``r`` costs ``r^2 / 2`` up to a threshold ``t``, and ``t (|r| - t / 2)`` beyond it.
    The penalties and options are those of `ElasticNetLOO`, but ``variant`` and ``relax``.

    Parameters
    ----------
    threshold : float, optional
        In the units of ``y``. By default 1.345 robust standard deviations of a lasso's held-out
        residuals.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_, threshold_ : float
    loo_error_ : float
        The mean held-out Huber loss.
    loo_predictions_, loo_residuals_ : ndarray of shape (n_samples,)

    The other results are those of `LogisticLOO`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> y[:10] *= 1000
    >>> round(HuberLOO().fit(X, y).score(X[10:], y[10:]), 1)
    0.5
    """

    __module__ = "loofit"
    _family = "huber"
    _error_name = "Huber loss"

    fit_intercept: bool = True
    threshold: float | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the threshold and the penalties, and fit. The arguments are `ElasticNetLOO`'s."""

        def fit(table: Any, features: Any) -> None:
            response = check_response(y, features.shape[0])
            outcome = Outcome(response, check_weights(sample_weight, len(response)))
            found = self._fit_values(table, features, outcome, response, groups)
            self.threshold_: float = found["threshold"]
            self._intervals_ = [found["intervals"]]

        self._fit_rows(X, y, sample_weight, fit)
        return self

    def _options(self, X: Any) -> GlmOptions:
        threshold = None if self.threshold is None else number("threshold", self.threshold)
        return super()._options(X) | {"threshold": threshold}

    def _predict(self, X: Any) -> Floats:
        return self._predictors(X)

    def _predict_interval(self, X: Any, level: float, sample_weight: Any) -> tuple[Floats, Floats]:
        return self._intervals_at(X, level, sample_weight)
