"""The terms of a fitted ensemble, by the columns of X."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from loofit._core import kernel as native


class Term(NamedTuple):
    columns: tuple[int, ...]
    size: float
    """The standard deviation of its effect over the training rows."""


def terms_of(model: native.Model) -> list[Term]:
    state = model.state()
    return [
        Term(
            tuple(component["axes"][axis]["feature"] for axis in term["axes"]),
            state["y_scale"] * _deviation(term),
        )
        for component in state["components"]
        if component["kind"] == "terms"
        for term in component["terms"]
    ]


def leading_pairs(models: list[native.Model]) -> list[Term]:
    """The terms of two columns, largest first. Each has its largest size in any of the models."""
    pairs = [term for model in models for term in terms_of(model) if len(term.columns) == 2]
    sizes = dict(sorted(pairs, key=lambda term: term.size))
    return sorted(map(Term._make, sizes.items()), key=lambda term: -term.size)


def _deviation(term: dict[str, Any]) -> float:
    masses = term["masses"]
    return float(np.sqrt(masses @ term["values"][-len(masses) :] ** 2 / (masses.sum() or 1)))
