"""The self-tuning linear classifier."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import roc_auc_score
from sklearn.utils.validation import check_is_fitted, column_or_1d

from loofit._core import glm as native
from loofit._glm.base import GlmLOO, Outcome, copy_of
from loofit._inputs import Floats, Indices, check_labels, check_weights, is_dask
from loofit._labels import UNSEEN, codes_of, kind_of

# Whole numbers with more values than this, most of them seen once or twice, are a measurement.
MANY_CLASSES = 20


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticLOO(ClassifierMixin, GlmLOO):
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
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None.")
        if is_dask(X):
            with self._replacing_fit():
                self._fit_blockwise(X, y, sample_weight, groups)
            return self
        with self._fitting_in_memory(X) as values:
            self.classes_, codes = _classes_of(y, values.shape[0])
            _require_classes(self.classes_, np.bincount(codes))
            weights = check_weights(sample_weight, len(codes))
            weights = _reweighted(weights, codes, self._class_weights(np.bincount(codes, weights)))
            outcome = Outcome(codes.astype(np.float64), weights)
            self._fit_values(X, values, outcome, self.classes_[codes], groups)
            self._held_out_rows_: Any = codes, copy_of(weights)
        return self

    def decision_function(self, X: Any) -> Any:
        """Return the log-odds of the second class, or with more classes a score for each."""
        return self._by_row("_scores", X, self._score_shape())

    def predict_proba(self, X: Any) -> Any:
        """Return the probability of each of ``classes_``. It is lazy for a Dask collection."""
        check_is_fitted(self)
        return self._by_row("_probabilities", X, (len(self.classes_),))

    def predict(self, X: Any) -> Any:
        """Return the most probable class. It is lazy for a Dask collection."""
        codes = self._by_row("_codes", X)
        if is_dask(codes):
            from loofit._dask.queries import looked_up

            return looked_up(self.classes_, codes)
        return self.classes_[codes]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the weighted share of rows whose class is predicted."""
        check_is_fitted(self)
        if is_dask(X):
            from loofit._dask.queries import summed

            right, total = summed(self, "_hits", X, y=y, sample_weight=sample_weight)
        else:
            right, total = self._hits(X, y, sample_weight)
        return float(right / total)

    def _score_shape(self) -> tuple[int, ...]:
        check_is_fitted(self)
        return (len(self.coef_),) if len(self.coef_) > 1 else ()

    def _scores(self, X: Any) -> Floats:
        return self._predictors(X).reshape(-1, *self._score_shape())

    def _probabilities(self, X: Any) -> Floats:
        return self._from_predictors(self._predictors(X))

    def _from_predictors(self, predictors: Floats) -> Floats:
        outputs = len(self.classes_) if len(self.classes_) > 2 else 1
        return native.means(self._family, outputs, predictors, None).reshape(-1, len(self.classes_))

    def _codes(self, X: Any) -> Indices:
        scores = self._scores(X)
        return np.asarray(scores.argmax(axis=1) if scores.ndim == 2 else scores > 0, dtype=np.intp)

    def _hits(self, X: Any, y: Any, sample_weight: Any) -> Floats:
        predicted = self._codes(X)
        right = _codes_among(self.classes_, y, len(predicted)) == predicted
        weights = check_weights(1 if sample_weight is None else sample_weight, len(right))
        return np.array([np.sum(right * weights), np.sum(np.asarray(weights))])

    def _class_weights(self, totals: NDArray[Any]) -> Floats | None:
        given = self.class_weight
        if given is None:
            return None
        if isinstance(given, str) and given == "balanced":
            return np.asarray(totals.mean() / np.where(totals > 0, totals, np.inf))
        if not isinstance(given, Mapping):
            raise ValueError(f"class_weight must be None, 'balanced' or a mapping, got {given!r}.")
        factors = np.ones(len(self.classes_))
        codes = codes_of(list(given), list(self.classes_), None, "class_weight")
        for (label, factor), code in zip(given.items(), codes, strict=True):
            if code == UNSEEN and len(codes) - codes.count(UNSEEN) < len(factors):
                raise ValueError(f"class_weight names {label!r}, which is not a class of y.")
            if not isinstance(factor, Real) or not 0 <= float(factor) < np.inf:
                raise ValueError(f"class_weight must be finite and not negative, got {factor!r}.")
            if code != UNSEEN:
                factors[code] = factor
        return factors

    def _fit_blockwise(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        from loofit._dask.blocks import Blocks

        options = self._blockwise_options(X, groups)
        blocks = Blocks("loofit-pass", X, labels=["y"], y=y, sample_weight=sample_weight)
        labels, totals = blocks.total(_class_totals, _joined)
        self.classes_, codes = _classes_of(labels, len(labels))
        if len(self.classes_) > 2:
            raise ValueError(
                f"y has {len(self.classes_)} classes, but only two can be fitted blockwise. "
                "Pass X.compute()."
            )
        _require_classes(self.classes_, totals)
        factors = self._class_weights(np.bincount(codes, totals))
        self._fit_blocks(blocks, options, partial(_block_outcome, self.classes_, factors))
        self._held_out_rows_ = None

    def _per_row(self, predictors: Floats, residuals: Floats) -> tuple[Floats, Floats]:
        chances = self._from_predictors(predictors)
        return chances, residuals.reshape(chances.shape) if chances.shape[1] > 2 else residuals

    def _store(self, fit: dict[str, Any], predictions: Any, residuals: Any, leverage: Any) -> None:
        super()._store(fit, predictions, residuals, leverage)
        self.intercept_ = fit["intercept"]
        self.coef_ = fit["coef"].reshape(len(self.intercept_), -1)

    def _measures(self) -> dict[str, tuple[float, float]]:
        measures = {"log loss": (self.loo_error_ / 2, self.null_error_ / 2)}
        if self._held_out_rows_ is None:  # The rest would take another pass over the data.
            return measures
        codes, weights = self._held_out_rows_
        chances, totals = self.loo_predictions_, np.bincount(codes, weights)
        accuracy = np.average(chances.argmax(axis=1) == codes, weights=weights)
        areas = [
            roc_auc_score(codes == code, chances[:, code], sample_weight=weights)
            for code in np.flatnonzero(totals)
        ]
        name = "AUC" if len(totals) == 2 else "mean AUC"
        return measures | {
            "accuracy": (float(accuracy), totals.max() / totals.sum()),
            name: (float(np.mean(areas)), 0.5),
        }


def _classes_of(y: Any, rows: int) -> tuple[NDArray[Any], Indices]:
    if not hasattr(y, "shape"):
        y = np.asarray(y, dtype=object)
    if tuple(y.shape[1:]) == (1,):
        y = column_or_1d(y, warn=True)
    classes, codes = check_labels("y", y, rows)
    if classes.dtype == object and all(kind_of(label) == "numbers" for label in classes):
        classes = np.array(classes.tolist())
    if classes.dtype.kind == "c" or (classes.dtype.kind == "f" and np.isinf(classes).any()):
        raise ValueError("y contains infinity or complex numbers, which are not class labels.")
    return classes, codes


def _require_classes(classes: NDArray[Any], counts: NDArray[Any]) -> None:
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes[0]}, but a classifier needs at least 2.")
    fractional = classes.dtype.kind == "f" and (classes % 1 != 0).any()
    scattered = (
        classes.dtype.kind in "iuf" and len(classes) > MANY_CLASSES and np.median(counts) <= 2
    )
    if fractional or scattered:
        raise ValueError(
            f"Unknown label type: y is continuous, with {len(classes)} different values. "
            "Use a regressor, or pass the classes as text."
        )


def _codes_among(classes: NDArray[Any], y: Any, rows: int) -> Indices:
    labels, codes = _classes_of(y, rows)
    kinds = {kind_of(label) for label in classes}
    return np.array(codes_of(list(labels), list(classes), kinds, "y"), dtype=np.intp)[codes]


def _reweighted(weights: Floats | None, codes: Indices, factors: Floats | None) -> Floats | None:
    return weights if factors is None else factors[codes] * (1 if weights is None else weights)


def _class_totals(X: Any, y: Any, sample_weight: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    classes, codes = _classes_of(y, X.shape[0])
    if len(classes) > MANY_CLASSES:
        _require_classes(classes, np.bincount(codes))
    return classes, np.bincount(codes, check_weights(sample_weight, len(codes)))


def _joined(first: tuple[Any, Any], second: tuple[Any, Any]) -> tuple[Any, Any]:
    return np.concatenate([first[0], second[0]]), np.concatenate([first[1], second[1]])


def _block_outcome(
    classes: NDArray[Any], factors: Floats | None, rows: int, y: Any, sample_weight: Any
) -> Outcome:
    codes = _codes_among(classes, y, rows)
    weights = _reweighted(check_weights(sample_weight, rows), codes, factors)
    return Outcome(codes.astype(np.float64), weights)
