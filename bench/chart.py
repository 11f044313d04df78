"""Draws the headline ratios."""

from __future__ import annotations

import re
from pathlib import Path

from matplotlib.figure import Figure

PANELS = {
    "lasso": "LassoLOO on Gaussian columns",
    "field speed": "LassoLOO on users' designs",
    "ensemble": "KernelEnsembleRegressor",
    "single": "KernelRegressor",
}


def draw(ratios: dict[str, float], file: Path) -> None:
    figure = Figure(figsize=(9, 5), layout="constrained")
    for ax, (prefix, title) in zip(
        figure.subplots(2, 2, sharex=True).flat, PANELS.items(), strict=True
    ):
        found = {
            m[1]: r for name, r in ratios.items() if (m := re.match(f"{prefix} (?!.*, )(.*)", name))
        }
        bars = ax.barh(list(found), [ratio - 1 for ratio in found.values()], left=1)
        ax.bar_label(bars, [f"{ratio:.{int(ratio < 10)}f}x" for ratio in found.values()], padding=3)
        ax.set(xscale="log", xlim=(0.5, 2_000), title=title)
        ax.invert_yaxis()
    figure.supxlabel("times faster than the peer")
    figure.savefig(file, dpi=100)
