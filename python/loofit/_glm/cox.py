"""The self-tuning proportional hazards model."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from loofit._core import glm as native
from loofit._glm.base import GlmLOO, GlmOptions, Outcome
from loofit._inputs import Floats, Indices, check_labels, check_response, check_weights, is_dask
from loofit._labels import UNSEEN, LabelIndex
from loofit._options import choice, numbers
from loofit._report import Measures


@dataclass(kw_only=True, eq=False, repr=False)
class CoxLOO(GlmLOO):
    """Cox's model of right-censored times, with both penalties chosen by held-out deviance.

    It minimizes the negative log partial likelihood, over the number of rows, plus the penalties
    of `ElasticNetLOO`. It takes the same options but ``fit_intercept``, ``variant`` and ``relax``.

    Parameters
    ----------
    ties : {"efron", "breslow"}
        How events at the same time share their risk set. glmnet uses Breslow's way.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        Logarithms of hazard ratios.
    loo_error_ : float
        The deviance of the partial likelihood at the held-out predictors, over the number of rows.
    loo_predictions_ : ndarray of shape (n_samples,)
        Those predictors.
    loo_residuals_ : ndarray of shape (n_samples,)
        The event, less the number of events that they lead one to expect.
    strata_ : ndarray, or None
        The labels of the strata.

    The other results are those of `LogisticLOO`.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(3000, 2))
    >>> time = rng.exponential(np.exp(-X[:, 0]))
    >>> model = CoxLOO().fit(X, np.c_[np.minimum(time, 2), time < 2])
    >>> model.predict_survival([[0, 0]], times=[0, 0.7]).round(1).tolist()
    [[1.0, 0.5]]
    """

    __module__ = "loofit"
    _family = "cox"

    ties: Literal["efron", "breslow"] = "efron"

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, strata: Any = None
    ) -> Self:
        """Choose the penalties and fit.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples, 2), or structured array
            The time, then 1 for an event or 0 for censoring. A structured array has a boolean field
            for the event and another for the time, as scikit-survival's does.
        sample_weight, groups : array-like of shape (n_samples,), optional
            As for `ElasticNetLOO`.
        strata : array-like of shape (n_samples,), optional
            Each label gets a baseline hazard of its own.
        """

        def fit(table: Any, features: Any) -> None:
            outcome, self.strata_ = outcome_of(features.shape[0], y, sample_weight, strata)
            found = self._fit_values(table, features, outcome, outcome.event, groups)
            self._baselines_: list[tuple[Floats, Floats]] = found["baselines"]
            kept = replace(outcome, groups=None, weights=copy.copy(outcome.weights))
            self._held_out_rows_ = vars(kept)

        self._fit_rows(X, None, sample_weight, fit)
        return self

    def predict(self, X: Any) -> Any:
        """Return the log relative hazard, ``X @ coef_``. It is lazy for a Dask collection."""
        return self._by_row("_predictors", X)

    def predict_survival(self, X: Any, times: Any, *, strata: Any = None) -> Any:
        """Return the chance of no event by each time, of shape (n_queries, n_times).

        Past the last event the curves stay level. A model that was fitted with ``strata`` needs
        them here too. It is lazy for a Dask collection.
        """
        self._require_fitted()
        times = numbers("times", times)
        if len(times) == 0 or not (times >= 0).all():
            raise ValueError("times must be one or more numbers, none of them negative or NaN.")
        self._require_strata(strata)
        if is_dask(X):
            from loofit._dask import queries

            return queries.by_row(self, "_survival", X, (len(times),), times, strata=strata)
        return self._survival(X, times, strata)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, strata: Any = None) -> float:
        """Return Harrell's concordance: how often the earlier of two events had the higher risk.

        With ``strata``, only rows of the same stratum are compared.
        """
        self._require_fitted()
        if is_dask(X):
            raise ValueError("score compares every pair of rows, so it needs X.compute().")
        risk = self._predictors(X)
        return concordance(outcome_of(len(risk), y, sample_weight, strata)[0], risk)

    def _options(self, X: Any) -> GlmOptions:
        return super()._options(X) | {"ties": choice("ties", self.ties, "efron", "breslow")}

    def _require_strata(self, strata: Any) -> None:
        if strata is None and self.strata_ is not None:
            raise ValueError("strata is missing: the model has a baseline for each stratum.")
        if strata is not None and self.strata_ is None:
            raise ValueError("strata was given, but the model was fitted without.")

    def _stratum_codes(self, strata: Any, rows: int) -> Indices:
        if self.strata_ is None:
            return np.zeros(rows, dtype=np.intp)
        labels, codes = check_labels("strata", strata, rows)
        found = LabelIndex(list(self.strata_)).codes(list(labels), "strata")
        if UNSEEN in found:
            unseen = labels[found.index(UNSEEN)]
            raise ValueError(f"strata holds {unseen!r}, which has no fitted baseline.")
        return np.array(found, dtype=np.intp)[codes]

    def _survival(self, X: Any, times: Floats, strata: Any) -> Floats:
        risk = self._predictors(X)
        present, codes = np.unique(self._stratum_codes(strata, len(risk)), return_inverse=True)
        log_hazards = np.array(
            [
                np.r_[-np.inf, log_hazard][np.searchsorted(events, times, side="right")]
                for events, log_hazard in (self._baselines_[stratum] for stratum in present)
            ]
        )
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(-np.exp(log_hazards[codes] + risk[:, None])))

    def _measured(self) -> Measures:
        agreement = concordance(Outcome(**self._held_out_rows_), self.loo_predictions_)
        return super()._measured() | {"concordance": (agreement, 0.5)}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def times_and_events(y: Any, rows: int) -> Floats:
    fields = getattr(getattr(y, "dtype", None), "names", None)
    if fields is not None:
        y = np.column_stack(
            [y[name] for name in sorted(fields, key=lambda name: y.dtype[name].kind == "b")]
        )
    elif isinstance(y, tuple) and len(y) == 2 and np.shape(y[0]) == np.shape(y[1]) == (rows,):
        y = np.column_stack(y)
    columns = check_response(y, rows, multi_output=True)
    if columns.shape[1:] != (2,):
        raise ValueError(
            f"y must have two columns, the time and the event, got shape {columns.shape}."
        )
    return columns


def outcome_of(rows: int, y: Any, sample_weight: Any, strata: Any) -> tuple[Outcome, Any]:
    """Also returns the labels of the strata, or None."""
    time, event = times_and_events(y, rows).T.copy()
    labels, codes = (None, None) if strata is None else check_labels("strata", strata, rows)
    return Outcome(time, check_weights(sample_weight, rows), event=event, strata=codes), labels


def concordance(outcome: Outcome, risk: Floats) -> float:
    return native.concordance(native.Rows(risk[:, None], outcome), risk)


def partial_deviances(outcome: Outcome, risk: Floats, ties: str) -> Floats:
    return native.partial_deviances(native.Rows(risk[:, None], outcome), risk, ties)
