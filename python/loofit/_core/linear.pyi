from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loofit._linear.options import ModelOptions, SearchOptions

_Floats = NDArray[np.float64]

class Data:
    def __init__(
        self, x: Any, y: _Floats, weights: _Floats | None, groups: NDArray[np.intp] | None, /
    ) -> None: ...

def fit(
    data: Data,
    options: SearchOptions,
    threads: int,
    progress: Callable[[str, int, int], None] | None,
    /,
) -> list[dict[str, Any]]: ...
def path(
    data: Data, l2: float, model: ModelOptions, l1_min: float, threads: int, /
) -> dict[str, Any]: ...
def loo_residuals(
    data: Data,
    l1: _Floats,
    l2: float,
    exact: bool,
    model: ModelOptions,
    relax: bool,
    threads: int,
    /,
) -> list[_Floats]: ...
def predict(x: Any, coef: _Floats, intercept: _Floats, threads: int, /) -> _Floats: ...
def interval_half_width(
    errors: _Floats, weights: _Floats, effective_size: float, level: float, /
) -> float: ...
def require_blockwise(options: SearchOptions, features: int, /) -> None: ...

class Moments:
    def __init__(self, block: Data, fit_intercept: bool, threads: int, /) -> None: ...
    def merge(self, other: Moments, /) -> Moments: ...

class BlockwiseSearch:
    def __init__(
        self,
        moments: Moments,
        options: SearchOptions,
        earlier_sums: Sequence[_Floats],
        threads: int,
        /,
    ) -> None: ...
    def has_chosen(self) -> bool: ...
    def curve_sums(self, block: Data, threads: int, /) -> _Floats: ...
    def leave_out(self, block: Data, threads: int, /) -> tuple[_Floats, _Floats, _Floats]: ...
    def finish(self, sums: _Floats, /) -> list[dict[str, Any]]: ...
