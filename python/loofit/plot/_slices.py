"""Rows in which one or two columns follow a grid, and the axes that show them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from loofit._inputs import Floats, Indices
from loofit._labels import UNSEEN
from loofit._linear.design import MISSING
from loofit._report import shortened
from loofit._table.cells import SECONDS_PER_DAY
from loofit._table.encoding import Encoded
from loofit._table.frames import fitted_names
from loofit.plot._axes import LONGEST_NAME, set_literally

if TYPE_CHECKING:
    from matplotlib.axis import Axis

MOST_LABELS = 12
LONGEST_LABEL = 16


class Slices:
    """The rows of X in a model's encoding."""

    def __init__(self, model: Any, X: Any) -> None:
        self.model = model
        self.values: Floats = model._read(X)[1]
        self.names = fitted_names(model)
        self.levels = model._encoding_.levels

    def column(self, feature: Any, argument: str = "feature") -> int:
        if isinstance(feature, str) and feature in self.names:
            feature = self.names.index(feature)
        if not isinstance(feature, int | np.integer) or feature not in range(len(self.names)):
            raise ValueError(
                f"{argument} must be a column of X, by position or name, got {feature!r}."
            )
        return int(feature)

    def drawable(self) -> list[int]:
        """The columns that hold a number or a fitted label. If none does, all: `grid` says why."""
        found = [
            j
            for j, cells in enumerate(self.values.T)
            if (cells != UNSEEN if j in self.levels else ~np.isnan(cells)).any()
        ]
        return found or list(range(len(self.names)))

    def grid(self, column: int, size: int) -> Floats:
        """The commonest labels, or numbers that are both evenly spaced and as dense as the rows."""
        if column in self.levels:
            codes, counts = self._counted(column)
            if len(codes) == 0:
                raise ValueError(f"Column {self.names[column]!r} of X has no fitted label to draw.")
            return np.sort(codes[np.argsort(-counts, kind="stable")[:MOST_LABELS]])
        cells = self.values[:, column]
        cells, shares = cells[~np.isnan(cells)], np.linspace(0, 1, size // 2)
        if len(cells) == 0:
            raise ValueError(f"Column {self.names[column]!r} of X has no values to draw.")
        return np.union1d(
            np.interp(shares, [0, 1], [cells.min(), cells.max()]), np.quantile(cells, shares)
        )

    def typical(self) -> Floats:
        """One row of medians and commonest labels."""
        row = np.full((1, len(self.names)), np.nan)
        for j, cells in enumerate(self.values.T):
            if j in self.levels:
                codes, counts = np.unique(cells, return_counts=True)
                row[0, j] = codes[counts.argmax()]
            elif not np.isnan(cells).all():
                row[0, j] = np.nanmedian(cells)
        return row

    def sample(self, size: int) -> Floats:
        return self.values[np.random.default_rng(0).permutation(len(self.values))[:size]]

    def varied(self, rows: Floats, changes: dict[int, Floats]) -> Encoded:
        """Each of `rows` in turn, with every entry of the `changes` to some columns."""
        count = len(next(iter(changes.values())))
        queries = np.repeat(rows, count, axis=0)
        for column, values in changes.items():
            queries[:, column] = np.tile(values, len(rows))
        return Encoded(queries)

    def drawn(self, column: int, values: Floats) -> Any:
        """Numbers as an axis shows them."""
        if self.model._encoding_.elapsed.get(column) != "dates":
            return values
        return (values * SECONDS_PER_DAY).astype("datetime64[s]")

    def name_axis(self, axis: Axis, column: int, codes: Floats | None = None) -> None:
        """With `codes`, the axis shows those labels at 0, 1 and so on."""
        name = shortened(self.names[column], LONGEST_NAME)
        if codes is not None and len(codes) < (count := len(self._counted(column)[0])):
            name += f" (commonest {len(codes)} of {count})"
        set_literally(axis.label, name)
        if self.model._encoding_.elapsed.get(column) == "dates":
            from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

            axis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
            axis.set_major_formatter(ConciseDateFormatter(locator))
        if codes is None:
            return
        labels = [self.levels[column][int(code)] for code in codes]
        words = [shortened(MISSING if label is None else label, LONGEST_LABEL) for label in labels]
        axis.set_ticks(range(len(words)), words, parse_math=False, usetex=False, fontsize="small")
        if axis is axis.axes.xaxis and sum(map(len, words)) > 2 * LONGEST_LABEL:
            for text in axis.get_ticklabels():
                text.set(rotation=45, ha="right", rotation_mode="anchor")

    def _counted(self, column: int) -> tuple[Floats, Indices]:
        """The fitted labels that X holds, and how often."""
        cells = self.values[:, column]
        return np.unique(cells[cells != UNSEEN], return_counts=True)
