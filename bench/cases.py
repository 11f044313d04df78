"""Training rows with fresh test rows from the same source."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bench import workloads
from bench.deviance import deviance
from bench.timing import REPEAT_SECONDS, Timing, best_of_runs, in_child
from bench.workloads import Array

TEST_ROWS = 1_000


@dataclass(frozen=True)
class Case:
    X: Any
    y: Array
    X_test: Any
    y_test: Array
    settings: dict[str, Any] = field(default_factory=dict)
    per_row: dict[str, Any] = field(default_factory=dict)
    """Options of the estimator and of its fit, which cv.glmnet is given too."""
    family: str = "gaussian"

    @classmethod
    def split(cls, X: Any, y: Array, test_rows: int = TEST_ROWS) -> Case:
        return cls(X[:-test_rows], y[:-test_rows], X[-test_rows:], y[-test_rows:])

    def rmse(self, prediction: Array) -> float:
        return float(np.sqrt(np.mean((prediction - self.y_test) ** 2)))

    def error(self, coef: Array, intercept: Any) -> float:
        """The root of a linear model's mean test deviance, which for squared error is the RMSE."""
        predictors = self.X_test @ coef.T + intercept
        return float(np.sqrt(deviance(self.family, self.y_test, predictors)))

    def with_option(self, option: str, seed: int) -> Case:
        rows = len(self.y)
        weights = np.random.default_rng(seed).uniform(0.5, 2, rows)
        changes: dict[str, dict[str, Any]] = {
            "none": {},
            "groups": {"per_row": {"groups": np.arange(rows) // 5}},
            "weights": {"per_row": {"sample_weight": weights}},
            "positive": {"settings": {"positive": True}},
            "cv": {"settings": {"cv": 10}},
        }
        return replace(self, **changes[option])

    def measure(
        self, make: Callable[..., Any], repeat_seconds: float = REPEAT_SECONDS, **fit_options: Any
    ) -> Timing:
        """Time an estimator's fit in this process. The value is its test RMSE."""
        return best_of_runs(
            lambda: make(**self.settings).fit(self.X, self.y, **self.per_row, **fit_options),
            lambda model: (
                self.rmse(model.predict(self.X_test))
                if self.family == "gaussian"
                else self.error(model.coef_, model.intercept_)
            ),
            repeat_seconds,
        )

    def fit(self, make: Callable[..., Any], **fit_options: Any) -> Timing:
        return in_child(lambda: self.measure(make, **fit_options))


def linear(rows: int, columns: int, informative: int, seed: int, **options: float) -> Case:
    return Case.split(*workloads.linear(rows + TEST_ROWS, columns, informative, seed, **options))


def smooth(rows: int, columns: int, seed: int) -> Case:
    return Case(
        *workloads.smooth(rows, columns, seed), *workloads.smooth(20_000, columns, seed + 1)
    )


def sparse(seed: int) -> Case:
    return Case.split(*workloads.sparse(10_000 + TEST_ROWS, 50_000, 100, seed))
