from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Indices = NDArray[np.intp]
_Progress = Callable[[str, int, int], None] | None
_State = dict[str, Any]

class Data:
    def __init__(
        self,
        x: _Floats,
        y: _Floats,
        weights: _Floats | None,
        groups: _Indices | None,
        categorical: _Indices,
        /,
    ) -> None: ...

def check_size(rows: int, columns: int, /) -> None: ...
def fit_ensemble(
    data: Data,
    options: dict[str, Any],
    validation: tuple[_Floats, _Floats] | None,
    threads: int,
    progress: _Progress,
    /,
) -> dict[str, Any]: ...
def fit_single(
    data: Data,
    bandwidth: _Floats,
    kernel: int,
    degree: int,
    exact: bool,
    threads: int,
    progress: _Progress,
    /,
) -> dict[str, Any]: ...
def predict(model: _State, x: _Floats, threads: int, /) -> _Floats: ...
def staged_predict(model: _State, x: _Floats, threads: int, /) -> _Floats: ...
def predict_gradient(model: _State, x: _Floats, threads: int, /) -> _Floats: ...
def effective_neighbors(model: _State, x: _Floats, threads: int, /) -> _Floats: ...
def predict_interval(
    model: _State, x: _Floats, level: float, threads: int, /
) -> tuple[_Floats, _Floats]: ...
