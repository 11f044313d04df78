"""The features of a linear model: numbers, a mark for their gaps, and one for each label."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from loofit._inputs import Floats, Indices
from loofit._labels import UNSEEN
from loofit._table.encoding import Encoding
from loofit._table.survey import Survey

MISSING = "(missing)"


class SparseRows(NamedTuple):
    """What native code reads of a CSR matrix. Making one of SciPy's takes longer than a query."""

    data: Floats
    indices: NDArray[Any]
    indptr: NDArray[Any]
    shape: tuple[int, int]
    format: str = "csr"


class Design:
    """Each column of X becomes a run of features. Its methods take what `Encoding.read` gives."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self.is_plain = not encoding.levels and not encoding.gapped
        self._labelled = np.array(list(encoding.levels), np.intp)

    @cached_property
    def starts(self) -> Indices:
        """The first feature of each column, and lastly their number."""
        widths = np.ones(self.encoding.n_columns, np.intp)
        widths[self.encoding.gapped] = 2
        widths[self._labelled] = [max(len(labels), 1) for labels in self.encoding.levels.values()]
        return np.concatenate([[0], np.cumsum(widths)])

    @cached_property
    def sources(self) -> Indices:
        """The column of each feature."""
        return np.repeat(np.arange(self.encoding.n_columns), np.diff(self.starts))

    def source_of(self, feature: int) -> int:
        return int(self.sources[feature])

    def levels(self) -> list[Any]:
        """For each feature its label, `MISSING`, or None for a number."""
        levels: list[Any] = [None] * len(self.sources)
        for j in self.encoding.gapped:
            levels[self.starts[j] + 1] = MISSING
        for j, labels in self.encoding.levels.items():
            for feature, label in enumerate(labels, self.starts[j]):
                levels[feature] = MISSING if label is None else label
        return levels

    def names(self, columns: list[Any]) -> NDArray[np.object_]:
        suffixes = (
            "" if level is None else f" {level}" if level is MISSING else f"={level}"
            for level in self.levels()
        )
        pairs = zip(self.sources.tolist(), suffixes, strict=True)
        return np.array([f"{columns[j]}{suffix}" for j, suffix in pairs], dtype=object)

    def fills(self, survey: Survey) -> Floats:
        """Return what each feature is where its column is missing, or has an unseen label."""
        fills = survey.averages.means[self.sources]
        fills[self.starts[self.encoding.gapped] + 1] = 1
        for j, labels in self.encoding.levels.items():
            # Rows with an identifier were fitted without a label, and others will be like them.
            shares = 0 if j in self.encoding.singles or not labels else survey.shares(j, labels)
            fills[self.starts[j] : self.starts[j + 1]] = shares
        return fills

    def matrix(self, values: Any, fills: Floats) -> Any:
        """Return the features, sparse if there are labels. Those of an unseen label are all 0."""
        if sp.issparse(values):
            return self._sparse_matrix(values, fills)
        columns, features, marks, labelled = self._entries
        entries = values.take(columns, axis=1).astype(np.float64, copy=False)
        gaps = np.isnan(entries)
        if self.encoding.gapped:
            np.copyto(entries, 0, where=marks)
        np.copyto(entries, fills[features], where=gaps)
        if not self.encoding.levels:
            return entries
        index_type = np.int32 if entries.size < 2**31 else np.int64
        indices = np.zeros(entries.shape, index_type)
        np.maximum(entries, 0, out=indices, where=labelled, casting="unsafe")
        indices += features
        np.not_equal(entries, UNSEEN, out=entries, where=labelled)
        offsets = np.arange(0, entries.size + 1, len(columns), dtype=index_type)
        return SparseRows(entries.ravel(), indices.ravel(), offsets, (len(values), len(fills)))

    def training_matrix(self, values: Any, fills: Floats) -> Any:
        """The same for SciPy, and without stored zeros, so that native code reads it in place."""
        features = self.matrix(values, fills)
        if isinstance(features, SparseRows):
            features = sp.csr_array(features[:3], features.shape)
        if sp.issparse(features):
            features.eliminate_zeros()
        return features

    def unseen_effects(self, values: Any, fills: Floats, coef: Floats) -> Floats | float:
        """What the unseen labels of each row add: those of the average label. Rows x outputs."""
        if not self.encoding.levels or (codes := values.take(self._labelled, 1)).min() != UNSEEN:
            return 0.0
        unseen = codes == UNSEEN
        averages = self._by_column(coef * fills)[:, self._labelled]
        return np.asarray(np.einsum("ij,kj->ik", unseen, averages))

    def with_usual_labels(self, values: Any, fills: Floats) -> Any:
        """Return the values with the commonest label in place of each unseen one."""
        if not self.encoding.levels:
            return values
        values = values.copy()
        for j in self.encoding.levels.keys() - self.encoding.singles.keys():
            usual = np.argmax(fills[self.starts[j] : self.starts[j + 1]])
            values[values[:, j] == UNSEEN, j] = usual
        return values

    def unknown_spread(self, values: Any, fills: Floats, coef: Floats, scales: Floats) -> Floats:
        """The standard deviation of what unseen labels and new gaps might add. Rows x outputs."""
        unknown = _gaps_of(values)
        if self.encoding.levels:
            unknown[:, self._labelled] = values[:, self._labelled] == UNSEEN
        if not unknown.sum():
            return np.zeros((values.shape[0], len(coef)))
        effects = np.nan_to_num(coef * scales)
        unit = np.abs(effects).max() or 1.0  # So that squares cannot overflow.
        variances = self._by_column((effects / unit) ** 2)
        variances[:, self.encoding.gapped] = 0
        for j in self._labelled:
            run = slice(self.starts[j], self.starts[j + 1])
            away = coef[:, run] - (coef[:, run] @ fills[run])[:, None]
            # Each label is one draw. Few give their spread only roughly, so it is taken higher.
            others = max(away.shape[1] - 1, 1)
            variances[:, j] = (
                ((away / unit) ** 2).sum(axis=1) / others * (1 + (2 * others) ** -0.5) ** 2
            )
        variances[:, list(self.encoding.singles)] = 0
        return np.asarray(unit * np.sqrt(unknown @ variances.T))

    def _by_column(self, by_feature: Floats) -> Floats:
        return np.add.reduceat(by_feature, self.starts[:-1], axis=1)

    @cached_property
    def _entries(self) -> tuple[Indices, Indices, NDArray[np.bool_], NDArray[np.bool_]]:
        """For each entry of a row: its column and first feature, and if it is a mark or a label."""
        columns = np.sort(np.r_[np.arange(self.encoding.n_columns), self.encoding.gapped])
        columns = columns.astype(np.intp)
        marks = np.diff(columns, prepend=-1) == 0
        labelled = np.isin(columns, self._labelled)
        return columns, self.starts[columns] + marks, marks, labelled

    def _sparse_matrix(self, values: Any, fills: Floats) -> Any:
        cells = values.tocoo()
        gaps, features = np.isnan(cells.data), self.starts[cells.col]
        marked = gaps & np.isin(cells.col, self.encoding.gapped)
        entries = np.r_[np.where(gaps, fills[features], cells.data), np.ones(marked.sum())]
        places = np.r_[cells.row, cells.row[marked]], np.r_[features, features[marked] + 1]
        return sp.csr_array((entries, places), (values.shape[0], len(fills)))


def _gaps_of(values: Any) -> Any:
    if not sp.issparse(values):
        return np.isnan(values)
    return type(values)((np.isnan(values.data), values.indices, values.indptr), values.shape)
