"""Matches the labels of a query with the fitted ones by value, whatever their type."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from numbers import Integral, Number
from typing import Any

import numpy as np

UNSEEN = -1


def kind_of(label: Any) -> str:
    """Labels of different kinds are never equal."""
    if isinstance(label, np.datetime64 | date):
        return "dates"
    if isinstance(label, np.timedelta64 | timedelta):
        return "durations"
    if isinstance(label, Number | np.bool_):
        return "numbers"
    return "text" if isinstance(label, str) else f"{type(label).__name__} objects"


def codes_of(
    labels: Sequence[Any], known: Sequence[Any], kinds: set[str] | None, column: str
) -> list[int]:
    """Return each label's position in `known`, or `UNSEEN`. A label must be of one of `kinds`."""
    foreign = [label for label in labels if kind_of(label) not in kinds] if kinds else []
    if kinds and foreign:
        raise ValueError(
            f"{column} holds {kind_of(foreign[0])}, such as {foreign[0]!r}, but was fitted to "
            f"{' and '.join(sorted(kinds))}, such as {known[0]!r}. Convert it to that type."
        )
    # Values that went through a narrow float can only be compared at its precision.
    narrow = {type(side[0]) for side in (labels, known)} & {np.float16, np.float32}
    precision = min(narrow, key=lambda kind: kind(0).itemsize, default=None)
    positions: dict[Any, list[int]] = {}
    for code, label in enumerate(known):
        positions.setdefault(_value(label, precision), []).append(code)
    matches = [positions.get(_value(label, precision), [UNSEEN]) for label in labels]
    for label, codes in zip(labels, matches, strict=True):
        if precision and len(codes) > 1:
            raise ValueError(
                f"{column} holds {label!r}, which is too coarse to tell the fitted labels "
                f"{known[codes[0]]!r} and {known[codes[1]]!r} apart."
            )
    return [codes[0] for codes in matches]


def _value(label: Any, precision: Any) -> Any:
    """A date or a duration becomes its nanoseconds, as an integer of any size."""
    kind = kind_of(label)
    if kind == "numbers":
        if precision:
            return float(precision(label))
        return int(label) if isinstance(label, Integral) or label % 1 == 0 else float(label)
    if kind not in ("dates", "durations"):
        return label
    if hasattr(label, "to_numpy"):  # pandas keeps nanoseconds that its base classes lack.
        label = label.to_numpy()
    elif isinstance(label, datetime) and label.tzinfo is not None:
        label = label.astimezone(UTC).replace(tzinfo=None)
    unit: Any = np.datetime64 if kind == "dates" else np.timedelta64
    seconds = unit(label, "s") if isinstance(label, np.generic) else unit(unit(label), "s")
    rest = (unit(label) - seconds) // np.timedelta64(1, "ns")
    return int(seconds.astype(np.int64)) * 10**9 + int(rest)
