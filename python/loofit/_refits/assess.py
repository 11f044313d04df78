"""The error of a tuned fit, from repeating all of it on outer folds."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from loofit._inputs import Floats, Folds, Indices, check_folds
from loofit._options import integer
from loofit._progress import counted
from loofit._refits.samples import Sample
from loofit._refits.scoring import scoring_for
from loofit._report import Measures, measures_table

OUTER_FOLDS = 20
"""Without a tenth of 50 wide rows, a fit errs up to a fifth more than the whole one does."""


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """What `assess` found. With several targets, each error has an entry for each.

    Attributes
    ----------
    error, standard_error : float
        On the scale of ``loo_error_``: the mean squared error, deviance or Huber loss.
    null_error : float
        The same for the model without features, on the same folds.
    predictions : ndarray
        For each row, from the fit that lacked it: ``predict``, or a classifier's
        ``predict_proba``. The mean if several did, and NaN if none.
    """

    __module__ = "loofit"

    error: Any
    standard_error: Any
    null_error: Any
    predictions: Floats
    _title: str
    _measures: Measures

    def __repr__(self) -> str:
        doubt = np.mean(self.standard_error)
        lines = [self._title, *measures_table(self._measures), f"Standard error {doubt:.3g}"]
        if np.mean(self.error) + doubt >= np.mean(self.null_error):
            lines.append("The model is not clearly better than one without features.")
        return "\n".join(lines)


def assess(
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    cv: Any = None,
    *,
    sample_weight: Any = None,
    verbose: bool = False,
    **per_row: Any,
) -> Assessment:
    """Estimate the error on new rows, with allowance for the tuning.

    The rows that choose the penalties or bandwidths also give a model's own error, which is
    therefore too low on small, wide data. This repeats the whole fit without each outer fold.

    Parameters
    ----------
    model : any of loofit's estimators
        It gives the options, need not be fitted, and is not changed.
    X, y, groups, sample_weight, **per_row
        As for its ``fit``, which may also take ``offset`` or ``strata``. ``X`` is in memory.
    cv : int, splitter or iterable of (train, test) indices, optional
        By default 20 random folds. Random folds keep groups and copies of a row together, and share
        out the rows of each class.
    verbose : bool
        Show a progress bar, as the model's own ``verbose`` does too.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from loofit import LassoLOO
    >>> found = assess(LassoLOO(), *load_diabetes(return_X_y=True))
    >>> round(found.error**0.5), round(found.null_error**0.5)
    (55, 77)
    """
    sample = Sample(model, X, y, groups, sample_weight=sample_weight, **per_row)
    folds, scoring = _outer_folds(sample, cv, groups), scoring_for(sample)
    fitted, null = [], []
    for train, test in counted(folds, "outer folds", verbose or model.verbose):
        fitted.append(scoring.predictions(sample.fitted(train), train, test))
        null.append(scoring.null_predictions(train, test))
    rows, predictions = np.concatenate([test for _, test in folds]), np.concatenate(fitted)
    shares = scoring.weights[rows] / scoring.weights[rows].sum()
    errors = scoring.errors(rows, predictions)
    error, null_error = shares @ errors, shares @ scoring.errors(rows, np.concatenate(null))
    measures = {f"mean {model._error_name}": (np.mean(error), np.mean(null_error))}
    return Assessment(
        error,
        _standard_error(((errors - error).T * shares).T, sample.units[rows]),
        null_error,
        _means_by_row(predictions, rows, sample.rows),
        f"{type(model).__name__}, tuned and fitted anew without each of {len(folds)} folds",
        measures | scoring.measures(rows, predictions, error, null_error),
    )


def _outer_folds(sample: Sample, cv: Any, groups: Any) -> Folds:
    if cv is not None and not isinstance(cv, Integral):
        return check_folds(cv, sample.X, sample.y, groups)
    count = OUTER_FOLDS if cv is None else integer("cv", cv)
    if count < 2:
        raise ValueError(f"cv must be at least 2, got {cv}.")
    dealt = sample.dealt(count, np.random.default_rng(0))
    return [(np.flatnonzero(dealt != k), np.flatnonzero(dealt == k)) for k in np.unique(dealt)]


def _sums(values: Floats, places: Indices, count: int) -> Floats:
    sums = np.zeros((count, *values.shape[1:]))
    np.add.at(sums, places, values)
    return sums


def _standard_error(deviations: Floats, units: Indices) -> Any:
    """Of a sum of `deviations`, where only units are independent."""
    count = len(np.unique(units))
    squares = (_sums(deviations, units, units.max() + 1) ** 2).sum(axis=0)
    return np.sqrt(squares * count / max(count - 1, 1))


def _means_by_row(values: Floats, rows: Indices, count: int) -> Floats:
    tests = np.bincount(rows, minlength=count)
    return np.asarray((_sums(values, rows, count).T / np.where(tests > 0, tests, np.nan)).T)
