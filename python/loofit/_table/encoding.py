"""What a fit found in the columns of X, and how later rows are read to match."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp

from loofit._inputs import Floats
from loofit._labels import UNSEEN, LabelIndex
from loofit._table.cells import Table, read_cells
from loofit._table.frames import title_of

T = TypeVar("T")
FEW_ROWS = 32
"""Up to so many rows are faster read cell by cell than column by column."""


@dataclass(frozen=True, eq=False)
class Encoded:
    """Rows that have been read already, which any query takes in place of X."""

    values: Floats


@dataclass(frozen=True, eq=False)
class Encoding:
    """Its mappings go by column number."""

    n_columns: int
    elapsed: dict[int, str] = field(default_factory=dict)
    """The columns of "dates" and of "durations", which are read in days."""
    levels: dict[int, list[Any]] = field(default_factory=dict)
    """The labels of each categorical column. None comes last, if any was missing."""
    gapped: list[int] = field(default_factory=list)
    """The other columns that had missing values."""
    singles: dict[int, int] = field(default_factory=dict)
    """For a column of identifiers, how many labels were seen once and not kept."""

    def state(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self)}

    @classmethod
    def from_state(cls, state: Any) -> Encoding:
        try:
            encoding = cls(**state)
            columns = [*encoding.elapsed, *encoding.levels, *encoding.gapped]
            if all(j in range(encoding.n_columns) for j in columns) and all(
                isinstance(labels, list) for labels in encoding.levels.values()
            ):
                return encoding
        except (TypeError, AttributeError):
            pass
        raise ValueError("The saved model is corrupt: its encoding cannot come from a fit.")

    def derived(self, make: Callable[[Encoding], T]) -> T:
        """Return ``make(self)``, which is made only once."""
        if make not in self._derived:
            self._derived[make] = make(self)
        made: T = self._derived[make]
        return made

    def read(self, X: Any, name: str = "X", *, compact: bool = False) -> Any:
        """Return a table as numbers, with NaN in its gaps, and labels as levels or `UNSEEN`."""
        if self.levels and not self.elapsed and hasattr(X, "columns") and 0 < len(X) <= FEW_ROWS:
            values = self._familiar_rows(X)
            if values is not None:
                return values
        return self.coded(read_cells(X, self.levels, name, compact=compact), X, name)

    def coded(self, table: Table, X: Any, name: str = "X") -> Any:
        """The same from the cells of X, whose values it changes."""
        for j in sorted({*table.kinds, *self.elapsed}.difference(self.levels)):
            self._require_kind(table, j, title_of(X, j, name))
        if self.levels and not table.labels:  # Those columns are empty, and may be the caller's.
            dense = table.values.toarray() if sp.issparse(table.values) else table.values
            table.values = np.array(dense, np.float64)
        for j, index in self._indexes.items():
            column = table.values[:, j]
            codes = index.codes(table.labels.get(j, []), title_of(X, j, name))
            missing = self._missing[j]
            column[:] = np.array([*codes, missing])[np.nan_to_num(column, nan=-1).astype(np.intp)]
        return table.values

    def _require_kind(self, table: Table, column: int, title: str) -> None:
        kind, fitted = table.kinds.get(column, "numbers"), self.elapsed.get(column, "numbers")
        if kind != fitted and not np.isnan(table.values[:, column]).all():
            labels = table.labels.get(column)
            example = f", such as {labels[0]!r}" if labels else ""
            raise ValueError(f"{title} holds {kind}{example}, but was fitted to {fitted}.")

    def _familiar_rows(self, X: Any) -> Floats | None:
        """None unless every cell is a number, or known text, as its column needs."""
        try:
            return np.array(
                [
                    [cell + 0.0 if known is None else known[cell] for known, cell in cells]
                    for cells in (
                        zip(self._texts, row, strict=True) for row in X.to_numpy().tolist()
                    )
                ],
                dtype=np.float64,
            )
        except (KeyError, TypeError, OverflowError):
            return None

    @cached_property
    def _derived(self) -> dict[Any, Any]:
        return {}

    @cached_property
    def _indexes(self) -> dict[int, LabelIndex]:
        return {
            j: LabelIndex([label for label in labels if label is not None])
            for j, labels in self.levels.items()
        }

    @cached_property
    def _missing(self) -> dict[int, int]:
        """The level of a missing label. A model of format 2 may have it as empty text."""
        return {
            j: len(index.known)
            if self.levels[j][len(index.known) :]
            else index.texts.get("", UNSEEN)
            for j, index in self._indexes.items()
        }

    @cached_property
    def _texts(self) -> list[dict[str, int] | None]:
        return [self._indexes[j].texts if j in self.levels else None for j in range(self.n_columns)]
