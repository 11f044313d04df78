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
) -> tuple[Model, dict[str, Any]]: ...
def fit_classifier(
    data: Data,
    options: dict[str, Any],
    validation: tuple[_Floats, _Floats] | None,
    threads: int,
    progress: _Progress,
    /,
) -> tuple[list[Model], dict[str, Any]]: ...
def fit_single(
    data: Data,
    bandwidth: _Floats,
    kernel: str,
    degree: int,
    exact: bool,
    threads: int,
    progress: _Progress,
    /,
) -> dict[str, Any]: ...

class Model:
    def __init__(self, state: _State, /) -> None: ...
    def state(self) -> _State: ...
    def predict(self, x: _Floats, threads: int, /) -> _Floats: ...
    def staged_predict(self, x: _Floats, threads: int, /) -> _Floats: ...
    def predict_gradient(self, x: _Floats, threads: int, /) -> _Floats: ...
    def effective_neighbors(self, x: _Floats, threads: int, /) -> _Floats: ...
    def term_effects(self, x: _Floats, threads: int, /) -> _Floats: ...
    def standard_errors(self, x: _Floats, threads: int, /) -> _Floats: ...
    def gradient_errors(self, x: _Floats, threads: int, /) -> _Floats: ...
    def effect_errors(self, x: _Floats, threads: int, column: int, /) -> _Floats: ...
    def predict_interval(
        self, x: _Floats, threads: int, level: float, weights: _Floats | None, /
    ) -> tuple[_Floats, _Floats]: ...
