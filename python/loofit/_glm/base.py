"""What the estimators of the other losses share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from loofit._core import glm as native
from loofit._inputs import (
    Floats,
    Indices,
    check_groups,
    check_threads,
    is_dask,
)
from loofit._linear.base import Linear
from loofit._linear.options import SearchOptions
from loofit._linear.results import LooCurve, method_of
from loofit._linear.summary import summarize
from loofit._progress import progress_bar
from loofit._report import Measures
from loofit._table.frames import opened


class GlmOptions(TypedDict):
    family: str
    search: SearchOptions
    ties: str
    threshold: float | None


@dataclass
class Outcome:
    """All that native code takes for each row, but X."""

    y: Floats
    weights: Floats | None
    groups: Indices | None = None
    offset: Floats | None = None
    event: Floats | None = None
    strata: Indices | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class GlmLOO(Linear):
    l1: Any = None
    l2: Any = None
    loo: Literal["closed-form", "exact"] = "closed-form"
    smoothing: float = 0.5
    rule: Literal["min", "1se"] = "min"
    cv: Any = None
    standardize: bool = True
    penalty_factor: Any = None
    positive: bool = False
    bounds: Any = None
    max_features: int | None = None
    categorical_features: Any = None
    n_threads: int | None = None
    verbose: bool = False

    _error_name = "deviance"

    def summary(self) -> str:
        """Describe the held-out error beside the null model's, and the leading features."""
        self._require_fitted()
        return summarize(self, self._measures())

    def _measured(self) -> Measures:
        return {f"mean {self._error_name}": (self.loo_error_, self.null_error_)}

    def _options(self, X: Any) -> GlmOptions:
        fit_intercept = getattr(self, "fit_intercept", True)
        search = self._search_options(X, l2=self.l2, fit_intercept=fit_intercept)
        return {"family": self._family, "search": search, "ties": "efron", "threshold": None}

    def _fit_rows(self, X: Any, y: Any, sample_weight: Any, fit: Callable[..., Any]) -> None:
        """Replace the fit by `fit`, which gets the table and its features."""
        if is_dask(X):
            name = type(self).__name__
            raise ValueError(f"{name} cannot fit X blockwise. Pass X.compute(); predict is lazy.")
        with self._replacing_fit(y):
            self._fit_in_memory(opened(X), sample_weight, fit)

    def _fit_values(self, X: Any, values: Any, outcome: Outcome, y: Any, groups: Any) -> Any:
        """Fit, and return the native result. A splitter gets `y` and `groups` as they are."""
        options = self._options(X)
        outcome.groups = check_groups(groups, len(outcome.y))
        self._add_splits(options["search"], values, y, groups)
        threads = check_threads(self.n_threads)
        with progress_bar(self.verbose) as progress:
            fit = native.fit(native.Rows(values, outcome), options, threads, progress)
        self._store(
            fit, *self._per_row(fit["loo_predictors"], fit["loo_residuals"]), fit["leverage"]
        )
        self._n_rows_: int | None = len(outcome.y)
        return fit

    def _require_blockwise(self, X: Any) -> None:
        native.require_blockwise(self._options(X), len(self._design.sources))

    def _fit_blocks(self, outcome_of: Callable[..., Outcome], X: Any, blocks: Any) -> None:
        from loofit._dask.glm import fit_blockwise

        with progress_bar(self.verbose) as progress:
            fit, per_row = fit_blockwise(
                blocks, self._options(X), outcome_of, check_threads(self.n_threads), progress
            )
        self._store(fit, *per_row)
        self._n_rows_ = None

    def _per_row(self, predictors: Floats, residuals: Floats) -> tuple[Floats, Floats]:
        """Return the held-out predictions and residuals, from their flat native forms."""
        return native.means(self._family, 1, predictors, None), residuals

    def _store(self, fit: dict[str, Any], predictions: Any, residuals: Any, leverage: Any) -> None:
        self._store_columns(fit["columns"])
        self.coef_ = fit["coef"]
        self.intercept_ = float(fit["intercept"][0])
        self.loo_error_: float = fit["loo_error"]
        self.null_error_: float = fit["null_error"]
        scalars = ["l1", "l2", "loo_standard_error", "n_duplicates"]
        for name in scalars + ["cv_error"] * (self.cv is not None):
            setattr(self, f"{name}_", fit[name])
        self.loo_method_ = method_of(fit["loo_engine"])
        self.loo_predictions_, self.loo_residuals_, self.leverage_ = (
            predictions,
            residuals,
            leverage,
        )
        paths = self._paths(fit["paths"])
        self.path_: Any = paths if len(paths) > 1 else paths[0]
        self.loo_curves_ = [LooCurve(*curve) for curve in fit["curves"]]
