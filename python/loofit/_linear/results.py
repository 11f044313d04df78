"""Paths and error curves, as plain arrays."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from loofit._inputs import Floats

StopReason = Literal[
    "complete", "l1_min", "past_minimum", "max_features", "noise_floor", "step_limit"
]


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
        stands for them. ``"step_limit"``: it gave up after too many knots.
    sampled_below : float
        A search with ``l2 > 0`` on wide data skips knots below this ``l1``. The entries there are
        exact, but the path between them is not known. Always 0 from `enet_path`.
    feature_names : ndarray of str, or None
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
        if not np.all(wanted >= 0):
            raise ValueError(f"l1 must not be negative or NaN, got {l1!r}.")
        if self.stop_reason != "noise_floor" and np.any(wanted < self.l1[-1] * (1 - 1e-14)):
            raise ValueError(
                f"l1 = {wanted.min():g} is below the end of the path, {self.l1[-1]:g} "
                f"(stop_reason {self.stop_reason!r})."
            )
        wanted = np.clip(wanted, self.l1[-1], self.l1[0])
        below = np.minimum(np.searchsorted(-self.l1, -wanted * (1 + 1e-15)), len(self.l1) - 1)
        between = self.l1[below] < wanted * (1 - 1e-15)
        if np.any(between & (wanted < self.sampled_below)):
            raise ValueError(
                f"The search only sampled this path below l1 = {self.sampled_below:g}. "
                "Ask for one of its own l1 values, or call enet_path for all of it."
            )
        above = below - between
        span = np.where(between, self.l1[above] - self.l1[below], np.inf)
        return above, below, (self.l1[above] - wanted) / span * between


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
