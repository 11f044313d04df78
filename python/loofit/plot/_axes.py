"""What the pictures share. matplotlib is imported only when one is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sklearn.utils.validation import check_is_fitted

from loofit._report import shortened

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.text import Text

MOST_NAMED = 10
LONGEST_NAME = 30


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(layout="constrained", figsize=(8, 4.8)).add_subplot()


def require_fitted(model: Any, *kinds: type) -> None:
    if not isinstance(model, kinds):
        expected = " or ".join(kind.__name__ for kind in kinds)
        raise TypeError(f"model must be a fitted {expected}, got {type(model).__name__}.")
    check_is_fitted(model)


def name_of(names: Any, feature: int) -> str:
    return shortened(f"x{feature}" if names is None else names[feature], LONGEST_NAME)


def set_literally(text: Text, words: str) -> None:
    """Keep dollar signs and backslashes from being read as mathematics."""
    text.set(text=words, parse_math=False, usetex=False)


def legend_beside(ax: Axes, handles: Sequence[Artist], names: Sequence[str]) -> None:
    if not handles:
        return
    # The names come afterwards, since a legend drops those that start with an underscore.
    legend = ax.legend(
        handles, ["?"] * len(handles), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        set_literally(text, name)
