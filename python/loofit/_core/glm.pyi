from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loofit._core.linear import LooSums, Moments
from loofit._glm.base import GlmOptions, Outcome

_Floats = NDArray[np.float64]

class Rows:
    def __init__(self, x: Any, outcome: Outcome, /) -> None: ...

def fit(
    rows: Rows,
    options: GlmOptions,
    threads: int,
    progress: Callable[[str, int, int], None] | None,
    /,
) -> dict[str, Any]: ...
def means(family: str, outputs: int, predictors: _Floats, offset: _Floats | None, /) -> _Floats: ...
def interval(
    family: str,
    state: dict[str, Any],
    means: _Floats,
    x: Any,
    level: float,
    weights: _Floats | None,
    threads: int,
    /,
) -> tuple[_Floats, _Floats]: ...
def concordance(rows: Rows, risk: _Floats, /) -> float: ...
def partial_deviances(rows: Rows, risk: _Floats, ties: str, /) -> _Floats: ...
def require_blockwise(options: GlmOptions, features: int, /) -> None: ...
def moments(block: Rows, options: GlmOptions, threads: int, /) -> Moments: ...

class Pass:
    def measure(
        self, block: Rows, threads: int, /
    ) -> tuple[_Floats, _Floats, _Floats, LooSums]: ...

class BlockwiseSearch:
    def __init__(self, moments: Moments, options: GlmOptions, /) -> None: ...
    def has_chosen(self) -> bool: ...
    def request(self) -> Pass: ...
    def update(self, sums: LooSums, threads: int, /) -> None: ...
    def finish(self, sums: LooSums, threads: int, /) -> dict[str, Any]: ...
