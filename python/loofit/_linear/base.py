"""What the fits of all linear estimators share: their encoding, options and results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from loofit._base import Estimator
from loofit._inputs import Floats, check_folds, check_weights, is_dask
from loofit._linear import options
from loofit._linear.coefficients import coefficient_table
from loofit._linear.design import Design
from loofit._linear.predictor import LinearPredictor
from loofit._linear.results import ElasticNetPath
from loofit._options import choice, integer, number, numbers
from loofit._table.cells import as_table, is_plain, read_cells
from loofit._table.declared import declared_columns
from loofit._table.encoding import Encoding
from loofit._table.frames import (
    GapError,
    check_columns,
    fitted_names,
    naming_cells,
    row_labels,
)
from loofit._table.survey import Survey, survey_of

if TYPE_CHECKING:
    import pandas as pd


class Linear(LinearPredictor):
    l1: Any
    loo: Literal["closed-form", "exact"]
    smoothing: float
    rule: Literal["min", "1se"]
    cv: Any
    standardize: bool
    penalty_factor: Any
    positive: bool
    bounds: Any
    max_features: int | None

    _bulky = (*Estimator._bulky, "loo_residuals_", "leverage_", "path_", "loo_curves_")

    @property
    def coef_names_(self) -> NDArray[np.object_]:
        """One name for each entry of ``coef_``, such as ``zone=RM`` or ``area (missing)``."""
        self._require_fitted()
        return self._design.names(fitted_names(self))

    def coef_table(self) -> pd.DataFrame:
        """Return the coefficients as a pandas frame, the largest standardized effect first.

        It is indexed by ``coef_names_``, and ends with the intercept. With several targets or over
        two classes, its first column says which a row belongs to.

        - ``column``: the column of ``X``.
        - ``level``: the label, "(missing)" for the mark of a gap, or None for a number.
        - ``coefficient``: in the units of ``X``; dates and durations count in days.
        - ``standardized_effect``: the coefficient times the feature's standard deviation.
        - ``fill``: the feature's value where its column is missing, or has an unseen label.
        """
        self._require_fitted()
        return coefficient_table(self)

    def get_support(self, indices: bool = False) -> Any:
        """Return a mask shaped like ``coef_``, or the indices of the features that are in use."""
        self._require_fitted()
        mask = self.coef_ != 0
        return np.flatnonzero(np.atleast_2d(mask).any(axis=0)) if indices else mask

    def _fit_in_memory(self, X: Any, sample_weight: Any, fit: Callable[[Any, Any], None]) -> None:
        """Encode an opened X, and call `fit` with the table and its features."""
        options.check_size(X)
        X = as_table(X)
        table = read_cells(X, declared_columns(self.categorical_features, X), compact=True)
        check_columns(X, self, reset=True)
        self._row_labels_ = row_labels(X)
        if not table.kinds and self._fits_unsurveyed(X, lambda: fit(X, table.values)):
            return
        self._learn(X, survey_of(table, check_weights(sample_weight, X.shape[0])))
        features = self._encoding_.coded(table, X)
        if not self._design.is_plain:
            features = self._design.training_matrix(features, self.fill_values_)
        table.values = None  # It is as large as the features.
        with naming_cells(X, self._design.source_of):
            fit(X, features)

    def _fit_in_blocks(
        self,
        X: Any,
        groups: Any,
        fit: Callable[..., None],
        labels: Sequence[str] = (),
        **per_row: Any,
    ) -> None:
        """The same for a Dask collection. `fit` gets its columns, and blocks of features.

        `labels` names those of the `per_row` values that are not numbers.
        """
        from loofit._dask.blocks import Blocks, empty_like, merged

        if groups is not None:
            raise ValueError("groups cannot be left out blockwise: a group may span blocks.")
        if self.cv is not None:
            raise ValueError("cv cannot be used blockwise: its splits need the rows in memory.")
        columns = empty_like(X)
        declared = declared_columns(self.categorical_features, columns)
        check_columns(columns, self, reset=True)
        self._row_labels_, self._encoding_ = None, Encoding(columns.shape[1])
        self._require_blockwise(columns)
        blocks = Blocks("loofit-pass", X, labels, **per_row)
        numeric = not declared and is_plain(columns)
        if numeric and self._fits_unsurveyed(columns, lambda: fit(columns, blocks)):
            return
        self._learn(columns, blocks.total(partial(_survey_of_block, declared), merged))
        self._require_blockwise(columns)
        read = partial(_features_of_block, self._design, self.fill_values_)
        fit(columns, blocks.reading(read, self._design.source_of))

    def _require_blockwise(self, X: Any) -> None:
        raise NotImplementedError

    def _fits_unsurveyed(self, X: Any, fit: Callable[[], None]) -> bool:
        """Try numbers as they are, since a look for gaps would cost a pass over the rows.

        The fit must then find the means itself, and be one that can be repeated.
        """
        centres_are_means = getattr(self, "fit_intercept", True) is True and (
            getattr(self, "class_weight", None) is None
        )
        if not centres_are_means or hasattr(self.cv, "__next__"):
            return False
        self._encoding_ = Encoding(X.shape[1])
        with suppress(GapError), naming_cells(X):
            fit()
            return True
        return False

    def _learn(self, X: Any, survey: Survey) -> None:
        self._encoding_ = survey.encoding(X)
        self.fill_values_ = self._design.fills(survey)

    def _store_columns(self, columns: dict[str, Floats]) -> None:
        self._scales_ = columns["scales"]
        self.__dict__.setdefault("fill_values_", columns["centres"])

    def _paths(self, paths: list[dict[str, Any]]) -> list[ElasticNetPath]:
        names = getattr(self, "feature_names_in_", None)
        names = names if self._design.is_plain else self.coef_names_
        shared: dict[str, Any] = {"scales": self._scales_, "feature_names": names}
        return [ElasticNetPath(**path | shared) for path in paths]

    def _search_options(
        self, X: Any, *, l2: Any, fit_intercept: Any, variant: Any = "naive", relax: bool = False
    ) -> options.SearchOptions:
        model = options.model_options(
            X,
            variant=variant,
            fit_intercept=fit_intercept,
            standardize=self.standardize,
            penalty_factor=self.penalty_factor,
            positive=self.positive,
            max_features=self.max_features,
            bounds=self.bounds,
        )
        if not self._design.is_plain:
            options.spread_over_features(model, self._design.sources)
        return {
            "model": model,
            "l1": numbers("l1", self.l1),
            "l2": numbers("l2", l2),
            "loo": choice("loo", self.loo, "closed-form", "exact"),
            "smoothing": number("smoothing", self.smoothing),
            "rule": choice("rule", self.rule, "min", "1se"),
            "relax": relax,
            "folds": [],
            "n_folds": None,
        }

    def _add_splits(self, search: options.SearchOptions, X: Any, y: Any, groups: Any) -> None:
        if isinstance(self.cv, Integral):
            search["n_folds"] = integer("cv", self.cv)
        elif self.cv is not None:
            search["folds"] = check_folds(self.cv, X, y, groups)

    def __getstate__(self) -> dict[str, Any]:
        # Lazy results refer to the data.
        return {k: v for k, v in super().__getstate__().items() if not is_dask(v)}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _survey_of_block(declared: list[int], X: Any, sample_weight: Any, **_: Any) -> Survey:
    return survey_of(
        read_cells(X, declared, compact=True), check_weights(sample_weight, X.shape[0])
    )


def _features_of_block(design: Design, fills: Floats, X: Any) -> Any:
    return design.training_matrix(design.encoding.read(X, compact=True), fills)
