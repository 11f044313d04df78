"""For each kind of response: held-out predictions, the null model, and the errors of rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import huber, kl_div

from loofit._classifier import Classifier, class_weights, codes_among, ranking_measures, reweighted
from loofit._glm.cox import CoxLOO, concordance, outcome_of, partial_deviances
from loofit._glm.huber import HuberLOO
from loofit._glm.poisson import PoissonLOO
from loofit._inputs import Floats, Indices
from loofit._refits.samples import Sample
from loofit._report import Measures, squared_error_measures


class Scoring:
    """Of a quantity, by squared error. Its methods take row numbers in the sample."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.weights = np.ones(sample.rows) if sample.weights is None else sample.weights

    def predictions(self, model: Any, train: Indices, test: Indices) -> Floats:
        arguments = self.sample.arguments(test, "offset")
        return np.asarray(model.predict(self.sample.features(test), **arguments))

    def null_predictions(self, train: Indices, test: Indices) -> Floats:
        mean = np.average(self.sample.y[train], axis=0, weights=self.weights[train])
        return np.broadcast_to(mean, self.sample.y[test].shape)

    def errors(self, rows: Indices, predictions: Floats) -> Floats:
        return np.asarray(
            (self.sample.y[rows] - predictions.reshape(self.sample.y[rows].shape)) ** 2
        )

    def measures(self, rows: Indices, predictions: Floats, error: Any, null_error: Any) -> Measures:
        return squared_error_measures(np.mean(error), np.mean(null_error))


class _Outliers(Scoring):
    """All rows are judged by the median of the refits' thresholds."""

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        self._thresholds: list[float] = []

    def predictions(self, model: Any, train: Indices, test: Indices) -> Floats:
        self._thresholds.append(model.threshold_)
        return super().predictions(model, train, test)

    def null_predictions(self, train: Indices, test: Indices) -> Floats:
        null = HuberLOO(l2=0, threshold=self._thresholds[-1])
        null.fit(np.zeros((len(train), 1)), self.sample.y[train], self.weights[train])
        return np.full(len(test), null.intercept_)

    def errors(self, rows: Indices, predictions: Floats) -> Floats:
        residuals = self.sample.y[rows].ravel() - predictions
        return np.asarray(huber(np.median(self._thresholds), residuals))

    def measures(self, rows: Indices, predictions: Floats, error: Any, null_error: Any) -> Measures:
        return {}


class _Counts(Scoring):
    def null_predictions(self, train: Indices, test: Indices) -> Floats:
        offset = self.sample.per_row.get("offset", np.zeros(self.sample.rows))
        exposure, weights = np.exp(offset - offset.max()), self.weights[train]
        rate = weights @ self.sample.y[train].ravel() / (weights @ exposure[train])
        return np.asarray(rate * exposure[test])

    def errors(self, rows: Indices, predictions: Floats) -> Floats:
        return np.asarray(2 * kl_div(self.sample.y[rows].ravel(), predictions))

    def measures(self, rows: Indices, predictions: Floats, error: Any, null_error: Any) -> Measures:
        return {}


class _Classes(Scoring):
    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        totals = np.bincount(sample.kinds, self.weights)
        factors = class_weights(sample.model.class_weight, sample.classes, totals)
        self.weights = np.asarray(reweighted(self.weights, sample.kinds, factors))

    def predictions(self, model: Any, train: Indices, test: Indices) -> Floats:
        known = codes_among(self.sample.classes, model.classes_, len(model.classes_))
        return self._among_all(model.predict_proba(self.sample.features(test)), known, train)

    def null_predictions(self, train: Indices, test: Indices) -> Floats:
        totals = np.bincount(self.sample.kinds[train], self.weights[train])
        known = np.flatnonzero(totals)
        return self._among_all(np.tile(totals[known] / totals.sum(), (len(test), 1)), known, train)

    def _among_all(self, chances: Floats, known: Indices, train: Indices) -> Floats:
        """A class that the training rows lack counts as half a row."""
        every = np.full((len(chances), len(self.sample.classes)), 0.5 / len(train))
        every[:, known] = chances
        return np.asarray(every / every.sum(axis=1, keepdims=True))

    def errors(self, rows: Indices, predictions: Floats) -> Floats:
        own = predictions[np.arange(len(rows)), self.sample.kinds[rows]]
        return np.asarray(-2 * np.log(own.clip(np.finfo(np.float64).tiny)))

    def measures(self, rows: Indices, predictions: Floats, error: Any, null_error: Any) -> Measures:
        return ranking_measures(self.sample.kinds[rows], predictions, self.weights[rows])


class _Times(Scoring):
    def predictions(self, model: Any, train: Indices, test: Indices) -> Floats:
        # Risk sets hold rows of all folds, whose predictors need a common level.
        level = np.average(model.predict(self.sample.features(train)), weights=self.weights[train])
        return np.asarray(super().predictions(model, train, test) - level)

    def null_predictions(self, train: Indices, test: Indices) -> Floats:
        return np.zeros(len(test))

    def errors(self, rows: Indices, predictions: Floats) -> Floats:
        return partial_deviances(self._outcome(rows), predictions, self.sample.model.ties)

    def measures(self, rows: Indices, predictions: Floats, error: Any, null_error: Any) -> Measures:
        return {"concordance": (concordance(self._outcome(rows), predictions), 0.5)}

    def _outcome(self, rows: Indices) -> Any:
        strata = self.sample.arguments(rows, "strata").get("strata")
        return outcome_of(len(rows), self.sample.y[rows], self.weights[rows], strata)[0]


def scoring_for(sample: Sample) -> Scoring:
    kinds = {Classifier: _Classes, PoissonLOO: _Counts, CoxLOO: _Times, HuberLOO: _Outliers}
    found = (scoring for kind, scoring in kinds.items() if isinstance(sample.model, kind))
    return next(found, Scoring)(sample)
