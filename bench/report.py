"""Prints each measurement beside its target, and remembers what was missed."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field

from bench.timing import Timing


@dataclass
class Report:
    seed: int
    pattern: str
    ratios: dict[str, float] = field(default_factory=dict)
    missed: list[str] = field(default_factory=list)

    def wants(self, name: str) -> bool:
        return re.search(self.pattern, name) is not None

    def compare(
        self, name: str, ours: Timing, peer: str, theirs: Timing, at_least: float | None = None
    ) -> float:
        """Print how many times faster `ours` is."""
        ratio = theirs.seconds / ours.seconds if math.isfinite(theirs.seconds) else math.nan
        self.ratios[name] = ratio
        details = f"{_describe(ours)} | {peer}: {_describe(theirs)}"
        self.check(name, ratio, at_least=at_least, details=details)
        return ratio

    def time(self, name: str, timing: Timing) -> None:
        print(f"{name:<52}{'':>27}{_describe(timing)}", flush=True)

    def check(
        self,
        name: str,
        value: float,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        details: str = "",
    ) -> None:
        holds = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
        limits = {">=": at_least, "<=": at_most}
        target = " ".join(
            f"{sign} {limit:.4g}" for sign, limit in limits.items() if limit is not None
        )
        if not holds:
            self.missed.append(name)
        verdict = ("ok" if holds else "MISS") if target else ""
        print(f"{name:<52}{value:>10.4g} {target:<10} {verdict:<5}{details}", flush=True)


def _describe(timing: Timing) -> str:
    if math.isinf(timing.seconds):
        return timing.note
    parts = [f"{timing.seconds:.3g} s"]
    if isinstance(timing.value, float):
        parts.append(f"RMSE {timing.value:.4g}")
    if not math.isnan(timing.extra_megabytes):
        parts.append(f"{timing.extra_megabytes:.0f} MB")
    return ", ".join(parts)
