from collections.abc import Callable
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
    method: str,
    model: ModelOptions,
    relax: bool,
    threads: int,
    /,
) -> list[_Floats]: ...
def predict(x: Any, coef: _Floats, intercept: _Floats, threads: int, /) -> _Floats: ...
def interval(
    state: dict[str, Any],
    predictions: _Floats,
    x: Any,
    level: float,
    weights: _Floats | None,
    threads: int,
    /,
) -> tuple[_Floats, _Floats]: ...
def locate(
    knots: _Floats, sampled_below: float, stop_reason: str, wanted: _Floats, /
) -> tuple[NDArray[np.intp], _Floats]: ...
def check_size(rows: int, columns: int, storage: str, /) -> None: ...
def require_blockwise(options: SearchOptions, features: int, /) -> None: ...

class Moments:
    def __init__(self, block: Data, fit_intercept: bool, threads: int, /) -> None: ...
    def merge(self, other: Moments, /) -> Moments: ...

class LooSums:
    def merge(self, other: LooSums, /) -> LooSums: ...

class PassRequest: ...

class BlockwisePass:
    def __init__(
        self, moments: Moments, options: SearchOptions, request: PassRequest, threads: int, /
    ) -> None: ...
    def curve_sums(self, block: Data, threads: int, /) -> LooSums: ...
    def leave_out(self, block: Data, threads: int, /) -> tuple[_Floats, _Floats, LooSums]: ...

class BlockwiseSearch:
    def __init__(self, moments: Moments, options: SearchOptions, threads: int, /) -> None: ...
    def has_chosen(self) -> bool: ...
    def request(self) -> PassRequest: ...
    def update(self, sums: LooSums, threads: int, /) -> None: ...
    def finish(self, sums: LooSums, threads: int, /) -> list[dict[str, Any]]: ...
