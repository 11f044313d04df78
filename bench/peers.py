"""The peers, each with the best of its ordinary settings. All use 10 folds, and both cores."""

from __future__ import annotations

import math
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import ElasticNetCV, LassoCV, LassoLarsCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.cases import Case
from bench.timing import REPEAT_SECONDS, Timing, in_child

Peer = Callable[[Case], Timing]

HERE = Path(__file__).parent
ADELIE_PYTHON = HERE.parent / ".venv-adelie" / "bin" / "python"
RATIOS = [0.1, 0.5, 0.7, 0.9, 0.95, 1.0]
OPTIONS = ["groups", "weights", "positive", "cv"]


def estimator(make: Callable[[], Any]) -> Peer:
    return lambda case: case.measure(make)


def standardized(make: Callable[[], Any]) -> Peer:
    """Scaling is left out of the peer's time."""

    def measure(case: Case) -> Timing:
        scale = StandardScaler().fit(case.X).transform
        return Case(scale(case.X), case.y, scale(case.X_test), case.y_test).measure(make)

    return measure


def external(
    program: str | Path,
    script: str,
    cores: int,
    ratios: list[float],
    repeat_seconds: float = REPEAT_SECONDS,
) -> Peer:
    """A script that writes its time, then each intercept and its coefficients."""

    def measure(case: Case) -> Timing:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "family").write_text(case.family + "\n")
            arrays = {"y": case.y.T, "repeat": repeat_seconds, **case.settings, **case.per_row}
            for part, values in arrays.items():
                np.asarray(values, dtype=np.float64).tofile(folder / part)
            if sp.issparse(case.X):
                for part in ("data", "indices", "indptr"):
                    getattr(case.X.tocsc(), part).astype(np.float64).tofile(folder / part)
            else:
                case.X.ravel("F").tofile(folder / "X")
            command = [program, HERE / "external" / script, folder, *map(str, [cores, *ratios])]
            if subprocess.run(command, capture_output=True, check=False).returncode != 0:
                return Timing(note="not installed, or failed")
            found = np.fromfile(folder / "result")
        model = found[1:].reshape(-1, 1 + case.X.shape[1])
        return Timing(found[0], case.error(model[:, 1:], model[:, 0]))

    return measure


def glmnet(ratios: list[float]) -> dict[str, Peer]:
    return {
        "cv.glmnet, 2 cores": external("Rscript", "cv_glmnet.R", 2, ratios),
        "cv.glmnet": external("Rscript", "cv_glmnet.R", 1, ratios),
    }


def adelie(ratios: list[float]) -> dict[str, Peer]:
    return {
        "adelie": external(ADELIE_PYTHON, "cv_adelie.py", 1, ratios),
        "adelie, 2 cores": external(ADELIE_PYTHON, "cv_adelie.py", 2, ratios),
    }


def elastic_net_cv() -> Any:
    return make_pipeline(StandardScaler(), ElasticNetCV(l1_ratio=RATIOS, cv=10, n_jobs=2))


def kernelsmooth() -> Any:
    from kernelsmooth import NadarayaWatsonRegression

    class Chained(NadarayaWatsonRegression):
        def fit(self, X: Any, y: Any) -> Any:
            super().fit(X, y)
            return self

    return Chained(diag_cov=True)


GLMNET_ONCE = external("Rscript", "cv_glmnet.R", 2, [1], repeat_seconds=1e-9)
LASSO_CV = {"LassoCV, 2 cores": standardized(lambda: LassoCV(cv=10, n_jobs=2))}
LASSO = {
    **glmnet([1.0]),
    **LASSO_CV,
    "LassoCV": standardized(lambda: LassoCV(cv=10)),
    "LassoLarsCV": standardized(lambda: LassoLarsCV(cv=10)),
    "LassoLarsCV, 2 cores": standardized(lambda: LassoLarsCV(cv=10, n_jobs=2)),
    **adelie([1.0]),
}
ELASTIC_NET = {
    **glmnet(RATIOS),
    "ElasticNetCV, 2 cores": standardized(lambda: elastic_net_cv()[-1]),
    **adelie(RATIOS),
}


def fastest(peers: dict[str, Peer], case: Case, limit: float = 240) -> tuple[str, Timing]:
    """Run those that the variable PEERS matches, cutting short any that can no longer win."""
    name, best = "no peer", Timing(note="none finished")
    for candidate, peer in peers.items():
        if not re.search(os.environ.get("PEERS", ""), candidate):
            continue
        room = 3.5 + 1.1 * best.seconds  # With loading, and the repeats of a short run.
        timing = in_child(lambda peer=peer: peer(case), min(limit, room))
        if math.isinf(timing.seconds) and timing.note != "too slow":
            print(f"  ({candidate}: {timing.note})")
        if timing.seconds < best.seconds or (
            math.isinf(best.seconds) and timing.note == "too slow"
        ):
            name, best = candidate, timing
    return name, best
