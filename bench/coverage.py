"""How often 90% intervals hold a new response on real tables, by five-fold cross-validation.

Run ``python -m bench.coverage``. The exit status is 1 if a coverage is outside 0.87 to 0.94 by more
than two standard errors.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from bench import tables
from bench.tables import Table
from loofit import ElasticNetLOO, KernelEnsembleRegressor, KernelRegressor, LassoLOO

LOWEST, HIGHEST = 0.87, 0.94
# Repeated measurements, with the column that names the subject.
LONGITUDINAL = [
    (Table("datasets", "ChickWeight", "weight"), "Chick"),
    (Table("AER", "PSID7682", "wage", log=True), "id"),
    (Table("geepack", "dietox", "Weight", ("Litter", "Feed")), "Pig"),
]


def covered(
    frame: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None
) -> Iterator[tuple[float, float]]:
    """The coverage of each estimator, and its standard error."""
    one_hot, coded, labels = tables.encoded(frame)
    splits = list(tables.folds(len(y)) if groups is None else GroupKFold(5).split(y, y, groups))
    models: list[tuple[Any, np.ndarray]] = [(LassoLOO(), one_hot), (ElasticNetLOO(), one_hot)]
    models += [
        (kind(categorical_features=labels), coded)
        for kind in (KernelEnsembleRegressor, KernelRegressor)
    ]
    for model, X in models:
        inside = pd.Series(np.nan, np.arange(len(y)) if groups is None else groups)
        for train, test in splits:
            model.fit(X[train], y[train], groups=None if groups is None else groups[train])
            lower, upper = model.predict_interval(X[test])
            inside.iloc[test] = 1.0 * ((lower <= y[test]) & (y[test] <= upper))
        inside = inside.dropna()
        by_unit = (inside - inside.mean()).groupby(level=0).sum()
        yield inside.mean(), np.linalg.norm(by_unit) / len(inside)


def main() -> int:
    print(f"{'':<12}", *(f"{name:>12}" for name in ("lasso", "elastic net", "ensemble", "single")))
    missed = False
    for table, subject in [*((table, None) for table in tables.REGRESSION), *LONGITUDINAL]:
        frame, y = table.load()
        groups = frame.pop(subject).to_numpy() if subject else None
        found = list(covered(frame, y.astype(float), groups))
        missed |= any(
            not LOWEST - 2 * error <= share <= HIGHEST + 2 * error for share, error in found
        )
        print(f"{table.name:<12}", *(f"{share:12.3f}" for share, _ in found), flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
