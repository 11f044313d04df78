"""Paths and error curves, as plain arrays."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from loofit._core import linear as native
from loofit._inputs import Floats

StopReason = Literal["complete", "l1_min", "past_minimum", "max_features", "noise_floor"]


@dataclass(frozen=True, eq=False)
class ElasticNetPath:
    """The elastic net as a piecewise linear function of ``l1``, at one ``l2``.

    Attributes
    ----------
    l1 : ndarray of shape (n_knots,)
        The knots, descending.
    l2 : float
    intercept : ndarray of shape (n_knots,)
    stop_reason : str
        ``"complete"``: the last knot is 0. ``"l1_min"``: it reached the smallest ``l1`` asked for.
        ``"past_minimum"``: the search had seen enough. ``"max_features"``: one more feature would
        be too many. ``"noise_floor"``: smaller penalties are lost in rounding, and the last knot
        stands for them.
    sampled_below : float
        A search that selects very many features skips knots below this ``l1``. Entries there are
        exact, but the path between them is not known. Always 0 from `enet_path`.
    feature_names : ndarray of str, or None
    scales : ndarray of shape (n_features,), or None
        The features' standard deviations.
    """

    __module__ = "loofit"

    l1: Floats = field(repr=False)
    l2: float
    intercept: Floats = field(repr=False)
    stop_reason: StopReason
    sampled_below: float = field(repr=False)
    n_features: int
    feature_names: NDArray[np.object_] | None = field(repr=False)
    # Knot k has `coefficients` at `features`, from offsets[k] to offsets[k + 1].
    offsets: NDArray[np.intp] = field(repr=False)
    features: NDArray[np.int32] = field(repr=False)
    coefficients: Floats = field(repr=False)
    scales: Floats | None = field(repr=False, default=None)

    @property
    def coef(self) -> Floats:
        """The coefficients at every knot, of shape (n_knots, n_features)."""
        return self._at_knots(np.arange(len(self.l1)))

    @property
    def partition(self) -> NDArray[np.int8]:
        """The sign of every coefficient on each known segment: (n_segments, n_features)."""
        coef = self._at_knots(np.flatnonzero(self.l1 >= self.sampled_below))
        return np.asarray(np.sign(coef[:-1] + coef[1:]), dtype=np.int8)

    def coef_at(self, l1: ArrayLike) -> Floats:
        """The coefficients at ``l1``: shape (n_features,), or (len(l1), n_features)."""
        above, below, fraction = self._locate(l1)
        coef = (1 - fraction[:, None]) * self._at_knots(above)
        coef += fraction[:, None] * self._at_knots(below)
        return coef.reshape((*np.shape(l1), self.n_features))

    def intercept_at(self, l1: ArrayLike) -> float | Floats:
        """The intercept at ``l1``: a number, or one for each ``l1``."""
        above, below, fraction = self._locate(l1)
        values = (1 - fraction) * self.intercept[above] + fraction * self.intercept[below]
        return values.reshape(np.shape(l1)) if np.ndim(l1) else float(values[0])

    def _at_knots(self, knots: NDArray[np.intp]) -> Floats:
        coef = np.zeros((len(knots), self.n_features))
        for row, knot in zip(coef, knots, strict=True):
            entries = slice(self.offsets[knot], self.offsets[knot + 1])
            row[self.features[entries]] = self.coefficients[entries]
        return coef

    def _locate(self, l1: ArrayLike) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
        wanted = np.asarray(l1, dtype=np.float64).ravel()
        above, fraction = native.locate(self.l1, self.sampled_below, self.stop_reason, wanted)
        return above, above + (fraction > 0), fraction


@dataclass(frozen=True, eq=False)
class LooCurve:
    """The mean squared error that chose the model, along ``l1`` at one ``l2``.

    Attributes
    ----------
    l2 : float
    l1, error, standard_error : ndarray of shape (n_points,)
    smoothed : ndarray of shape (n_points,)
        What was minimized. It equals ``error`` where nothing is smoothed.
    """

    __module__ = "loofit"

    l2: float
    l1: Floats = field(repr=False)
    error: Floats = field(repr=False)
    smoothed: Floats = field(repr=False)
    standard_error: Floats = field(repr=False)


def method_of(engine: str) -> str:
    """The ``loo_method_`` of a fit whose least exact residuals came from this engine."""
    return {"many-fold": "many-fold", "closed-form": "one-step"}.get(engine, "exact")
