"""The self-tuning linear classifier."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from loofit._classifier import (
    MANY_CLASSES,
    Classifier,
    classes_of,
    codes_among,
    require_classes,
    reweighted,
)
from loofit._glm.base import GlmLOO, Outcome
from loofit._inputs import Floats, check_weights, is_dask
from loofit._report import Measures
from loofit._table.frames import opened


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticLOO(GlmLOO, Classifier):
    """Logistic regression of two or more classes, with both penalties chosen by held-out deviance.

    It minimizes the mean negative log-likelihood plus the penalties of `ElasticNetLOO`, and takes
    the same options but ``variant`` and ``relax``. ``l2=0`` is the lasso.

    Parameters
    ----------
    class_weight : "balanced" or mapping, optional
        Multiplies the weight of each class's rows, so it also shifts the probabilities.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        With two classes, for the log-odds of the second.
    intercept_ : ndarray of shape (1,) or (n_classes,)
    l1_, l2_ : float
    loo_error_, loo_standard_error_, null_error_ : float
        The mean held-out deviance, which is twice the log loss; its standard error; and the
        deviance of the model without features.
    loo_method_ : {"exact", "many-fold", "one-step"}
        Whether each refit lacked one row (or group), or a small share of the rows. On Dask, one
        Newton step stands in for a refit.
    loo_predictions_ : ndarray of shape (n_samples, n_classes)
        The held-out probabilities.
    loo_residuals_ : ndarray of shape (n_samples,) or (n_samples, n_classes)
        1 or 0, less the held-out probability.
    leverage_ : ndarray of shape (n_samples,)
    path_ : ElasticNetPath, or with over two classes one for each
        Solutions at sampled penalties. Those at ``l1_`` and at listed ``l1`` are exact, and the
        others good to about two digits.
    loo_curves_, cv_error_, n_duplicates_
        As for `ElasticNetLOO`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = LogisticLOO().fit(X, y)
    >>> bool((model.loo_predictions_.argmax(axis=1) == y).mean() > 0.96)
    True
    """

    __module__ = "loofit"
    _family = "logistic"

    fit_intercept: bool = True
    class_weight: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the penalties and fit.

        Parameters
        ----------
        X : array-like, frame, sparse matrix or Dask collection of shape (n_samples, n_features)
            A Dask collection takes two classes only.
        y : array-like of shape (n_samples,)
            Labels of any one type.
        sample_weight, groups : array-like of shape (n_samples,), optional
            As for `ElasticNetLOO`.
        """

        def fit(table: Any, features: Any) -> None:
            codes, weights = self._learn_classes(y, features.shape[0], sample_weight)
            outcome = Outcome(codes.astype(np.float64), weights)
            self._fit_values(table, features, outcome, self.classes_[codes], groups)

        if is_dask(X):
            if y is None:
                raise ValueError("fit requires y to be passed, but the target y is None.")
            with self._replacing_fit(y):
                self._fit_in_blocks(
                    opened(X),
                    groups,
                    self._fit_two_classes,
                    ["y"],
                    y=y,
                    sample_weight=sample_weight,
                )
        else:
            self._fit_rows(X, y, sample_weight, fit)
        return self

    def _fit_two_classes(self, X: Any, blocks: Any) -> None:
        labels, totals = blocks.total(_class_totals, _joined)
        self.classes_, codes = classes_of(labels, len(labels))
        if len(self.classes_) > 2:
            raise ValueError(
                f"y has {len(self.classes_)} classes, but only two can be fitted blockwise. "
                "Pass X.compute()."
            )
        require_classes(self.classes_, totals)
        factors = self._class_weights(np.bincount(codes, totals))
        self._fit_blocks(partial(_block_outcome, self.classes_, factors), X, blocks)
        self._held_out_rows_ = None

    def _per_row(self, predictors: Floats, residuals: Floats) -> tuple[Floats, Floats]:
        chances = self._from_predictors(predictors)
        return chances, residuals.reshape(chances.shape) if chances.shape[1] > 2 else residuals

    def _store(self, fit: dict[str, Any], predictions: Any, residuals: Any, leverage: Any) -> None:
        super()._store(fit, predictions, residuals, leverage)
        self.intercept_ = fit["intercept"]
        self.coef_ = fit["coef"].reshape(len(self.intercept_), -1)

    def _measured(self) -> Measures:
        return self._class_measures(self.loo_error_, self.null_error_)


def _class_totals(X: Any, y: Any, sample_weight: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    classes, codes = classes_of(y, X.shape[0])
    if len(classes) > MANY_CLASSES:
        require_classes(classes, np.bincount(codes))
    return classes, np.bincount(codes, check_weights(sample_weight, len(codes)))


def _joined(first: tuple[Any, Any], second: tuple[Any, Any]) -> tuple[Any, Any]:
    return np.concatenate([first[0], second[0]]), np.concatenate([first[1], second[1]])


def _block_outcome(
    classes: NDArray[Any], factors: Floats | None, rows: int, y: Any, sample_weight: Any
) -> Outcome:
    codes = codes_among(classes, y, rows)
    weights = reweighted(check_weights(sample_weight, rows), codes, factors)
    return Outcome(codes.astype(np.float64), weights)
