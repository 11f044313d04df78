"""What the classifiers share: labels, class weights, and predictions from the log-odds."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import roc_auc_score
from sklearn.utils.validation import column_or_1d

from loofit._base import Estimator
from loofit._core import glm as native
from loofit._inputs import Floats, Indices, check_labels, check_weights, is_dask
from loofit._labels import UNSEEN, LabelIndex, kinds_of
from loofit._report import Measures

# Whole numbers with more values than this, most of them seen once or twice, are a measurement.
MANY_CLASSES = 20


class Classifier(ClassifierMixin, Estimator):
    class_weight: Any
    classes_: NDArray[Any]
    _held_out_rows_: Any
    """The class and the weight of each row, or None."""

    _error_name = "deviance"

    def decision_function(self, X: Any) -> Any:
        """Return the log-odds of the second class, or with more classes a score for each."""
        return self._by_row("_scores", X, self._score_shape())

    def predict_proba(self, X: Any) -> Any:
        """Return the probability of each of ``classes_``. It is lazy for a Dask collection."""
        self._require_fitted()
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
        self._require_fitted()
        if is_dask(X):
            from loofit._dask.queries import summed

            right, total = summed(self, "_hits", X, y=y, sample_weight=sample_weight)
        else:
            right, total = self._hits(X, y, sample_weight)
        return float(right / total)

    def _learn_classes(self, y: Any, rows: int, sample_weight: Any) -> tuple[Indices, Any]:
        """Set ``classes_``, and return each row's class and weight."""
        self.classes_, codes = classes_of(y, rows)
        require_classes(self.classes_, np.bincount(codes))
        weights = check_weights(sample_weight, rows)
        weights = reweighted(weights, codes, self._class_weights(np.bincount(codes, weights)))
        self._held_out_rows_ = codes, None if weights is None else weights.copy()
        return codes, weights

    def _score_shape(self) -> tuple[int, ...]:
        self._require_fitted()
        return (len(self.classes_),) if len(self.classes_) > 2 else ()

    def _predictors(self, X: Any) -> Floats:
        raise NotImplementedError

    def _scores(self, X: Any) -> Floats:
        return self._predictors(X).reshape(-1, *self._score_shape())

    def _probabilities(self, X: Any) -> Floats:
        return self._from_predictors(self._predictors(X))

    def _from_predictors(self, predictors: Floats) -> Floats:
        outputs = len(self.classes_) if len(self.classes_) > 2 else 1
        return native.means("logistic", outputs, predictors, None).reshape(-1, len(self.classes_))

    def _codes(self, X: Any) -> Indices:
        scores = self._scores(X)
        return np.asarray(scores.argmax(axis=1) if scores.ndim == 2 else scores > 0, dtype=np.intp)

    def _hits(self, X: Any, y: Any, sample_weight: Any) -> Floats:
        predicted = self._codes(X)
        right = codes_among(self.classes_, y, len(predicted)) == predicted
        weights = check_weights(1 if sample_weight is None else sample_weight, len(right))
        return np.array([np.sum(right * weights), np.sum(np.asarray(weights))])

    def _class_weights(self, totals: NDArray[Any]) -> Floats | None:
        return class_weights(self.class_weight, self.classes_, totals)

    def _class_measures(self, deviance: float, null_deviance: float) -> Measures:
        measures = {"log loss": (deviance / 2, null_deviance / 2)}
        if self._held_out_rows_ is None:  # The rest would take another pass over the data.
            return measures
        codes, weights = self._held_out_rows_
        return measures | ranking_measures(codes, self.loo_predictions_, weights)


def class_weights(given: Any, classes: NDArray[Any], totals: NDArray[Any]) -> Floats | None:
    """Return the factor for each class, whose rows weigh so much in all."""
    if given is None:
        return None
    if isinstance(given, str) and given == "balanced":
        return np.asarray(totals.mean() / np.where(totals > 0, totals, np.inf))
    if not isinstance(given, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a mapping, got {given!r}.")
    factors = np.ones(len(classes))
    codes = LabelIndex(list(classes)).codes(list(given), None)
    for (label, factor), code in zip(given.items(), codes, strict=True):
        if code == UNSEEN and len(codes) - codes.count(UNSEEN) < len(factors):
            raise ValueError(f"class_weight names {label!r}, which is not a class of y.")
        if not isinstance(factor, Real) or not 0 <= float(factor) < np.inf:
            raise ValueError(f"class_weight must be finite and not negative, got {factor!r}.")
        if code != UNSEEN:
            factors[code] = factor
    return factors


def ranking_measures(codes: Indices, chances: Floats, weights: Floats | None) -> Measures:
    """Of the rows that have `chances`."""
    weights = np.isfinite(chances[:, 0]) * (1.0 if weights is None else weights)
    chances, totals = np.nan_to_num(chances), np.bincount(codes, weights)
    if not totals.any():
        return {}
    accuracy = np.average(chances.argmax(axis=1) == codes, weights=weights)
    measures = {"accuracy": (float(accuracy), totals.max() / totals.sum())}
    if np.count_nonzero(totals) < 2:
        return measures
    areas = [
        roc_auc_score(codes == code, chances[:, code], sample_weight=weights)
        for code in np.flatnonzero(totals)
    ]
    return measures | {"AUC" if len(totals) == 2 else "mean AUC": (float(np.mean(areas)), 0.5)}


def classes_of(y: Any, rows: int) -> tuple[NDArray[Any], Indices]:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    if hasattr(type(y), "collect"):
        y = y.collect()
    if not hasattr(y, "shape"):
        y = np.asarray(y, dtype=object)
    if tuple(y.shape[1:]) == (1,):
        y = column_or_1d(y, warn=True)
    classes, codes = check_labels("y", y, rows)
    if classes.dtype == object and kinds_of(classes) == {"numbers"}:
        classes = np.array(classes.tolist())
    if classes.dtype.kind == "c" or (classes.dtype.kind == "f" and np.isinf(classes).any()):
        raise ValueError("y contains infinity or complex numbers, which are not class labels.")
    return classes, codes


def require_classes(classes: NDArray[Any], counts: NDArray[Any]) -> None:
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


def codes_among(classes: NDArray[Any], y: Any, rows: int) -> Indices:
    labels, codes = classes_of(y, rows)
    return np.array(LabelIndex(list(classes)).codes(list(labels), "y"), dtype=np.intp)[codes]


def reweighted(weights: Floats | None, codes: Indices, factors: Floats | None) -> Floats | None:
    return weights if factors is None else factors[codes] * (1 if weights is None else weights)
