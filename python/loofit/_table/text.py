"""Recognizes numbers and dates that were read as text, which would be lost as labels."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

_NUMBER = re.compile(
    r"[<>~≤≥(]?\s*[-+\u2212]?[$€£¥]?\s*-?(\d+([,.'\s]\d{2,3})*([.,]\d*)?|[.,]\d+)"
    r"([eE][-+]?\d+)?\s*[%$€£)]?"
)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d\d?:\d\d(:\d\d)?"
    rf"|(19|20)\d\d-(0\d|1[0-2])|(\d\d?[- ]?{_MONTH}|{_MONTH} \d\d?),?[- ]?\d\d(\d\d)?)([ T.].*)?",
    re.IGNORECASE,
)
_PLACEHOLDERS = {"", "-", "--", ".", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "none"}
EXAMINED = 1000
"""So many of the commonest labels speak for a column."""
MANY_VALUES = 10
"""With more distinct values than this, they count whatever their share of the rows."""


def require_labels(counts: Counter[Any], title: str) -> None:
    """Raise unless a text column, whose labels occur so often, is meant as labels."""
    common = [
        (label, str(label).strip(), count)
        for label, count in counts.most_common(EXAMINED)
        if label is not None
    ]
    meant = [entry for entry in common if entry[1].lower() not in _PLACEHOLDERS]
    rows = sum(count for _, _, count in meant)
    for kind, pattern in (("dates", _DATE), ("numbers", _NUMBER)):
        if kind == "numbers" and _are_grades([text for _, text, _ in meant]):
            return
        found = {label: count for label, text, count in meant if pattern.fullmatch(text)}
        if 2 * sum(found.values()) > rows or len(found) > max(MANY_VALUES, len(meant) / 2):
            others = [label for label, _, _ in common if label not in found]
            example, *rest = found
            odd = [label for label in rest if kind == "numbers" and not _is_float(label)]
            offending = ", ".join(map(repr, others[:1] + odd[:1]))
            raise ValueError(
                f"{title} is text, but holds mostly {kind}, such as {example!r}"
                f"{f', and also {offending}' if offending else ''}. Convert it to {kind}, or name "
                "it in categorical_features if they are labels."
            )


def _are_grades(texts: list[str]) -> bool:
    """A few whole numbers or bounds among other labels, as in "K", "1", "2" or "<25", "25-64"."""
    numbers = [text for text in texts if _NUMBER.fullmatch(text)]
    return (
        len(numbers) <= MANY_VALUES
        and all(text.isdigit() or text[0] in "<>≤≥" for text in numbers)
        and not all(map(str.isdigit, texts))
    )


def _is_float(label: Any) -> bool:
    try:
        float(label)
    except (ValueError, TypeError):
        return False
    return True
