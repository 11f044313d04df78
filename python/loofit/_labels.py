"""Matches the labels of a query with the fitted ones by value, whatever their type."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from numbers import Integral, Number
from typing import Any

import numpy as np

UNSEEN = -1


def kind_of(label: Any) -> str:
    """Labels of different kinds are never equal."""
    if isinstance(label, str):
        return "text"
    if isinstance(label, np.datetime64 | date) or hasattr(label, "to_timestamp"):
        return "dates"
    if isinstance(label, np.timedelta64 | timedelta | time):
        return "durations"
    return "numbers" if isinstance(label, Number | np.bool_) else f"{type(label).__name__} objects"


def kinds_of(labels: Iterable[Any]) -> set[str]:
    return set(map(kind_of, {type(label): label for label in labels}.values()))


class LabelIndex:
    """Finds labels among the `known` ones."""

    def __init__(self, known: Sequence[Any]) -> None:
        self.known = known
        self.texts = {label: code for code, label in enumerate(known) if isinstance(label, str)}
        self._kinds = kinds_of(known)
        self._by_precision: dict[Any, dict[Any, list[int]]] = {}

    def codes(self, labels: Sequence[Any], title: str | None) -> list[int]:
        """Return each label's position, or `UNSEEN`. With a `title`, raises for a new kind."""
        if title and self.known and (foreign := kinds_of(labels) - self._kinds):
            label = next(label for label in labels if kind_of(label) in foreign)
            raise ValueError(
                f"{title} holds {kind_of(label)}, such as {label!r}, but was fitted to "
                f"{' and '.join(sorted(self._kinds))}, such as {self.known[0]!r}. "
                "Convert it to that type."
            )
        if self._kinds <= {"text"} or len(labels) == 0:
            return [self.texts.get(label, UNSEEN) for label in labels]
        # Values that went through a narrow float can only be compared at its precision.
        narrow = {type(side[0]) for side in (labels, self.known)} & {np.float16, np.float32}
        precision = min(narrow, key=lambda kind: kind(0).itemsize, default=None)
        positions = self._positions(precision)
        matches = [positions.get(_value(label, precision), [UNSEEN]) for label in labels]
        for label, codes in zip(labels, matches, strict=True):
            if precision and len(codes) > 1:
                raise ValueError(
                    f"{title} holds {label!r}, which is too coarse to tell the fitted labels "
                    f"{self.known[codes[0]]!r} and {self.known[codes[1]]!r} apart."
                )
        return [codes[0] for codes in matches]

    def _positions(self, precision: Any) -> dict[Any, list[int]]:
        if precision not in self._by_precision:
            positions: dict[Any, list[int]] = {}
            for code, label in enumerate(self.known):
                positions.setdefault(_value(label, precision), []).append(code)
            self._by_precision[precision] = positions
        return self._by_precision[precision]


def nanoseconds(label: Any) -> int:
    """Of a duration, a time since midnight, or a date since 1970 began in UTC."""
    unit: Any = np.datetime64 if kind_of(label) == "dates" else np.timedelta64
    if hasattr(label, "to_timestamp"):
        label = label.to_timestamp()
    if hasattr(label, "to_numpy"):  # pandas keeps nanoseconds that its base classes lack.
        label = label.to_numpy()
    elif isinstance(label, datetime) and label.tzinfo is not None:
        label = label.astimezone(UTC).replace(tzinfo=None)
    elif isinstance(label, time):
        label = datetime.combine(date.min, label, None) - datetime.min
    seconds = unit(unit(label), "s")
    rest = (unit(label) - seconds) // np.timedelta64(1, "ns")
    return int(seconds.astype(np.int64)) * 10**9 + int(rest)


def _value(label: Any, precision: Any) -> Any:
    kind = kind_of(label)
    if kind == "numbers":
        if precision:
            return float(precision(label))
        return int(label) if isinstance(label, Integral) or label % 1 == 0 else float(label)
    return nanoseconds(label) if kind in ("dates", "durations") else label
