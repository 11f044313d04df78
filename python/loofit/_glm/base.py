"""What the estimators of the other losses share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypedDict

import numpy as np
from sklearn.utils.validation import check_is_fitted

from loofit._core import glm as native
from loofit._inputs import (
    Floats,
    Indices,
    check_columns,
    check_features,
    check_groups,
    check_threads,
    is_dask,
    naming_columns,
)
from loofit._linear.base import Linear
from loofit._linear.options import SearchOptions, check_size
from loofit._linear.results import ElasticNetPath, LooCurve
from loofit._linear.summary import summarize_glm
from loofit._progress import progress_bar

METHODS = {"refit": "exact", "many-fold": "many-fold", "closed-form": "one-step"}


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
    n_threads: int | None = None
    verbose: bool = False

    _family: ClassVar[str]
    _error_name: ClassVar[str] = "deviance"

    def summary(self) -> str:
        """Describe the held-out error beside the null model's, and the selected features."""
        check_is_fitted(self)
        return summarize_glm(self, self._measures())

    def _measures(self) -> dict[str, tuple[float, float]]:
        """Return each measure of the held-out predictions, and of the null model."""
        return {f"mean {self._error_name}": (self.loo_error_, self.null_error_)}

    def _options(self, X: Any) -> GlmOptions:
        fit_intercept = getattr(self, "fit_intercept", True)
        search = self._search_options(X, l2=self.l2, fit_intercept=fit_intercept)
        return {"family": self._family, "search": search, "ties": "efron", "threshold": None}

    @contextmanager
    def _fitting_in_memory(self, X: Any) -> Iterator[Any]:
        """Replace the fit, and give the clean values of X."""
        if is_dask(X):
            name = type(self).__name__
            raise ValueError(f"{name} cannot fit X blockwise. Pass X.compute(); predict is lazy.")
        with self._replacing_fit(), naming_columns(X):
            check_size(X)
            yield check_features(X, self, reset=True, compact=True)

    def _fit_values(self, X: Any, values: Any, outcome: Outcome, y: Any, groups: Any) -> Any:
        """Fit, and return the native result. A splitter gets `y` and `groups` as they are."""
        options = self._options(X if hasattr(X, "columns") else values)
        outcome.groups = check_groups(groups, len(outcome.y))
        self._add_splits(options["search"], values, y, groups)
        threads = check_threads(self.n_threads)
        with progress_bar(self.verbose) as progress:
            fit = native.fit(native.Rows(values, outcome), options, threads, progress)
        self._store(
            fit, *self._per_row(fit["loo_predictors"], fit["loo_residuals"]), fit["leverage"]
        )
        return fit

    def _blockwise_options(self, X: Any, groups: Any) -> GlmOptions:
        from loofit._dask.blocks import empty_like

        self._refuse_splits(groups)
        columns = empty_like(X)
        options = self._options(columns)
        native.require_blockwise(options, columns.shape[1])
        check_columns(columns, self, reset=True)
        return options

    def _fit_blocks(
        self, blocks: Any, options: GlmOptions, outcome_of: Callable[..., Outcome]
    ) -> None:
        from loofit._dask.glm import fit_blockwise

        with progress_bar(self.verbose) as progress:
            fit, per_row = fit_blockwise(
                blocks, options, outcome_of, check_threads(self.n_threads), progress
            )
        self._store(fit, *per_row)

    def _per_row(self, predictors: Floats, residuals: Floats) -> tuple[Floats, Floats]:
        """Return the held-out predictions and residuals, from their flat native forms."""
        return native.means(self._family, 1, predictors, None), residuals

    def _store(self, fit: dict[str, Any], predictions: Any, residuals: Any, leverage: Any) -> None:
        self.coef_ = fit["coef"]
        self.intercept_ = float(fit["intercept"][0])
        self.loo_error_: float = fit["loo_error"]
        self.null_error_: float = fit["null_error"]
        scalars = ["l1", "l2", "loo_standard_error", "n_duplicates"]
        for name in scalars + ["cv_error"] * (self.cv is not None):
            setattr(self, f"{name}_", fit[name])
        self.loo_method_ = METHODS[fit["loo_engine"]]
        self.loo_predictions_, self.loo_residuals_, self.leverage_ = (
            predictions,
            residuals,
            leverage,
        )
        names = getattr(self, "feature_names_in_", None)
        paths = [ElasticNetPath(**path, feature_names=names) for path in fit["paths"]]
        self.path_: Any = paths if len(paths) > 1 else paths[0]
        self.loo_curves_ = [LooCurve(*curve) for curve in fit["curves"]]

    def _by_row(self, method: str, X: Any, trailing: tuple[int, ...] = (), **per_row: Any) -> Any:
        """Call a method of rows in memory, or lazily on each block of a Dask collection."""
        check_is_fitted(self)
        if is_dask(X):
            from loofit._dask import queries

            return queries.by_row(self, method, X, trailing, **per_row)
        return getattr(self, method)(X, **per_row)


def copy_of(values: Floats | None) -> Floats | None:
    """For keeping what may be the caller's own array."""
    return None if values is None else np.array(values)
