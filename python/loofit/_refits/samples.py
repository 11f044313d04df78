"""The data of a fit, from which any rows can be taken to repeat it."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from sklearn.base import clone
from sklearn.utils import _safe_indexing, indexable

from loofit._base import Estimator
from loofit._classifier import Classifier, classes_of
from loofit._core import linear as native
from loofit._glm.cox import CoxLOO, times_and_events
from loofit._inputs import (
    Indices,
    check_groups,
    check_labels,
    check_per_row,
    check_response,
    check_threads,
    check_weights,
    is_dask,
)
from loofit._table.cells import as_table, read_cells
from loofit._table.declared import declared_columns
from loofit._table.frames import naming_cells, opened
from loofit._table.survey import survey_of

GAP = -1.2345e300
"""Stands for NaN in the search for copies, where it must equal itself."""


class Sample:
    """`per_row` holds the other arguments of ``fit`` that have a value for each row."""

    def __init__(self, model: Any, X: Any, y: Any, groups: Any, **per_row: Any) -> None:
        if not isinstance(model, Estimator):
            raise TypeError(
                f"model must be one of loofit's estimators, got {type(model).__name__}."
            )
        if hasattr(getattr(model, "cv", None), "__iter__"):
            raise ValueError(
                "model.cv lists splits of all the rows, which do not fit a part of them. "
                "Give the model a number of folds or a splitter."
            )
        if is_dask(X):
            raise TypeError("X is a Dask collection, but refits need its rows in memory.")
        self.model = clone(model).set_params(verbose=False)
        (self.X,) = indexable(as_table(opened(X)))
        self.rows: int = self.X.shape[0]
        self.kinds = np.zeros(self.rows, np.intp)
        """Folds get equal numbers of the rows of each kind."""
        self.y = self._checked(y)
        given = {"groups": groups, **per_row}
        self.per_row = {k: self._by_row(k, v) for k, v in given.items() if v is not None}
        self.weights = check_weights(self.per_row.get("sample_weight"), self.rows)
        with naming_cells(self.X):
            self.units = self._units(check_groups(groups, self.rows))
        """Rows of the same unit stay together: those of a group, and copies of a row."""

    def _checked(self, y: Any) -> NDArray[Any]:
        if isinstance(self.model, Classifier):
            self.classes, self.kinds = classes_of(y, self.rows)
            return self.classes[self.kinds]
        if isinstance(self.model, CoxLOO):
            columns = times_and_events(y, self.rows)
            self.kinds = (columns[:, 1] > 0).astype(np.intp)
            return columns
        return check_response(y, self.rows, multi_output=True)

    def _by_row(self, name: str, values: Any) -> Any:
        if name not in ("groups", "strata"):
            return check_per_row(name, values, self.rows)
        labels, codes = check_labels(name, values, self.rows)
        return labels[codes]

    def _units(self, groups: Indices | None) -> Indices:
        table = read_cells(
            self.X, declared_columns(self.model.categorical_features, self.X), compact=True
        )
        encoding = survey_of(table, None).encoding(self.X)
        values = encoding.coded(table, self.X)
        # A part of the rows might read a column otherwise.
        self.model.set_params(categorical_features=list(encoding.levels) or None)
        if encoding.gapped:
            values = values.astype(np.float64)
            cells = values.data if sp.issparse(values) else values
            cells[np.isnan(cells)] = GAP
        y = self.kinds.astype(np.float64) if isinstance(self.model, Classifier) else self.y
        data = native.Data(values, y.reshape(self.rows, -1), self.weights, None)
        labelled = np.array(list(encoding.levels), np.intp)
        originals = native.find_copies(data, labelled, check_threads(self.model.n_threads))
        groups = np.arange(self.rows) if groups is None else groups
        links = sp.coo_array((np.ones(self.rows), (groups, groups[originals])), (self.rows,) * 2)
        joined = connected_components(links, directed=False)[1][groups]
        return np.unique(joined, return_inverse=True)[1]

    def dealt(self, count: int, rng: np.random.Generator) -> Indices:
        """Return each row's fold, among `count` random ones, or one for each unit if fewer."""
        first_rows = np.unique(self.units, return_index=True)[1]
        if len(first_rows) < 4:
            raise ValueError(
                f"Refits need at least 4 distinct rows or groups, got {len(first_rows)}."
            )
        order = np.lexsort([rng.random(len(first_rows)), self.kinds[first_rows]])
        return (np.argsort(order) % count)[self.units]

    def features(self, rows: Indices) -> Any:
        return _safe_indexing(self.X, rows)

    def arguments(self, rows: Indices, *names: str) -> dict[str, Any]:
        """The per-row arguments for some rows: those of these names, or else all."""
        return {k: v[rows] for k, v in self.per_row.items() if k in names or not names}

    def fitted(self, rows: Indices) -> Any:
        return clone(self.model).fit(self.features(rows), self.y[rows], **self.arguments(rows))
