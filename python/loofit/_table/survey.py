"""What an encoding is learned from. It never sees y, and the surveys of blocks can be merged."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse as sp

from loofit._inputs import Floats
from loofit._table.cells import Table
from loofit._table.encoding import Encoding
from loofit._table.frames import title_of
from loofit._table.text import require_labels

BLOCK_CELLS = 1 << 19


@dataclass
class Averages:
    """For each column: the weight of the rows that have a value, their mean, and the other rows."""

    weights: Floats
    means: Floats
    gaps: Any

    def merge(self, other: Averages) -> Averages:
        weights = self.weights + other.weights
        share = np.divide(other.weights, weights, np.zeros(len(weights)), where=weights > 0)
        return Averages(
            weights, self.means + share * (other.means - self.means), self.gaps + other.gaps
        )


@dataclass
class Survey:
    """Of the rows that have weight."""

    rows: int
    weight: float
    kinds: dict[int, str]
    averages: Averages
    label_rows: dict[int, Counter[Any]]
    label_weights: dict[int, Counter[Any]]

    def merge(self, other: Survey) -> Survey:
        return Survey(
            self.rows + other.rows,
            self.weight + other.weight,
            self.kinds | other.kinds,
            self.averages.merge(other.averages),
            _added(self.label_rows, other.label_rows),
            _added(self.label_weights, other.label_weights),
        )

    def encoding(self, X: Any) -> Encoding:
        """X gives the names of the columns."""
        levels, singles = {}, {}
        for j, counts in self.label_rows.items():
            if counts.total() + self.averages.gaps[j] != self.rows:
                raise ValueError(f"{title_of(X, j, 'X')} is text in only some of its blocks.")
            if self.kinds[j] == "text":
                require_labels(counts, title_of(X, j, "X"))
            labels = [label for label, count in counts.items() if count > 1]
            # Identifiers say nothing about another row, and should not be kept in a model.
            if 2 * (len(counts) - len(labels)) > counts.total():
                singles[j] = len(counts) - len(labels)
            else:
                labels = list(counts)
            with suppress(TypeError):  # Labels of mixed types stay in order of appearance.
                labels = sorted(labels)
            levels[j] = labels + [None] * bool(self.averages.gaps[j])
        # An empty column of a frame could be of any kind, and whatever comes later is unseen.
        if hasattr(X, "columns"):
            levels |= {j: [None] for j in np.flatnonzero(self.averages.gaps == self.rows).tolist()}
        return Encoding(
            n_columns=len(self.averages.means),
            elapsed={j: kind for j, kind in self.kinds.items() if j not in levels},
            levels=dict(sorted(levels.items())),
            gapped=[j for j in np.flatnonzero(self.averages.gaps).tolist() if j not in levels],
            singles=singles,
        )

    def shares(self, column: int, levels: list[Any]) -> Floats:
        """Return the share of the weight that each level of a column has."""
        weights = self.label_weights.get(column, Counter())
        missing = max(self.weight - weights.total(), 0)
        found = np.array([missing if level is None else weights[level] for level in levels], float)
        return np.asarray(found / self.weight)


def survey_of(table: Table, weights: Floats | None) -> Survey:
    rows = table.values.shape[0]
    # Native code refuses bad weights, by name.
    usable = weights is not None and np.isfinite(weights).all() and (weights >= 0).all()
    weights = weights if usable and weights is not None else np.ones(rows)
    label_rows, label_weights = {}, {}
    for j, labels in table.labels.items():
        kept = (weights > 0) & ~np.isnan(table.values[:, j])
        positions = table.values[kept, j].astype(np.intp)
        label_rows[j], label_weights[j] = (
            +Counter(
                dict(zip(labels, np.bincount(positions, w, len(labels)).tolist(), strict=True))
            )
            for w in (None, weights[kept])
        )
    step = rows if sp.issparse(table.values) else max(BLOCK_CELLS // table.values.shape[1], 1)
    parts = (
        _averages(table.values[first : first + step], weights[first : first + step])
        for first in range(0, rows, step)
    )
    return Survey(
        int(np.count_nonzero(weights)),
        float(weights.sum()),
        table.kinds,
        reduce(Averages.merge, parts),
        label_rows,
        label_weights,
    )


def _averages(values: Any, weights: Floats) -> Averages:
    """Infinite values count for nothing here, and are refused later."""
    total = weights.sum()
    shares = weights / (total or 1)
    if sp.issparse(values):
        cells = values.tocoo()
        known, gaps = np.isfinite(cells.data), np.isnan(cells.data) & (weights[cells.row] > 0)
        share, columns = shares[cells.row], values.shape[1]
        present = 1 - np.bincount(cells.col, share * ~known, columns)
        sums = np.bincount(cells.col, share * np.where(known, cells.data, 0), columns)
        counts = np.bincount(cells.col[gaps], minlength=columns)
    else:
        values = np.ascontiguousarray(values, np.float64)
        known = np.isfinite(values)
        present = np.einsum("i,ij->j", shares, known)
        sums = np.einsum("i,ij->j", shares, np.where(known, values, 0))
        counts = (np.isnan(values) & (weights[:, None] > 0)).sum(axis=0)
    means = np.divide(sums, present, np.zeros(len(sums)), where=present > 0)
    return Averages(present * total, means, counts)


def _added(
    first: dict[int, Counter[Any]], second: dict[int, Counter[Any]]
) -> dict[int, Counter[Any]]:
    return {j: first.get(j, Counter()) + second.get(j, Counter()) for j in first | second}
