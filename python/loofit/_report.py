"""The pieces of a ``summary()`` that any estimator may use."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from loofit._table.frames import fitted_names

Measures = dict[str, tuple[float, float]]
"""Each measure of the held-out predictions, and of the null model."""

LEADING_FEATURES = 10
LONGEST_NAME = 40
LINE_WIDTH = 96


def shortened(name: Any, longest: int = LONGEST_NAME) -> str:
    text, half = str(name), longest // 2
    text = text if text.isprintable() else repr(text)[1:-1]
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def table(heads: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[str]:
    """The first cell of a row is a name. The others are aligned to the right."""
    cells = [list(heads), *([shortened(row[0]), *map(_cell, row[1:])] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    ]


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.5g}" if value == value else ""
    return shortened(value)


def measures_table(measures: Measures) -> list[str]:
    rows = ([name, *map(float, pair)] for name, pair in measures.items())
    return table(["", "held out", "null model"], rows)


def squared_error_measures(error: float, null_error: float) -> Measures:
    explained = 1 - error / null_error if null_error > 0 else float("nan")
    return {"RMSE": (error**0.5, null_error**0.5), "R²": (explained, 0.0)}


def encoding_notes(model: Any, gaps: str) -> list[str]:
    """Say which columns were not plain numbers. `gaps` says what became of missing values."""
    encoding, names = model._encoding_, fitted_names(model)
    labelled = {j: labels for j, labels in encoding.levels.items() if j not in encoding.singles}
    missing = [j for j, labels in encoding.levels.items() if labels and labels[-1] is None]
    notes = {
        "Encoded as labels": [f"{names[j]} ({len(labels)})" for j, labels in labelled.items()],
        "Identifiers, whose labels seen once are ignored": [names[j] for j in encoding.singles],
        "Dates and durations, in days": [names[j] for j in encoding.elapsed],
        f"Missing values {gaps}": [names[j] for j in encoding.gapped],
        "Missing labels, as one more label": [names[j] for j in missing],
    }
    return [_listed(head, items) for head, items in notes.items() if items]


def _listed(head: str, items: list[Any]) -> str:
    line = f"{head}: {shortened(items[0])}"
    for shown, item in enumerate(map(shortened, items[1:]), 1):
        if len(line) + len(item) + len(", , and 999 more") > LINE_WIDTH:
            return f"{line}, and {len(items) - shown} more"
        line += f", {item}"
    return line
