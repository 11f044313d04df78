"""The self-tuning elastic net and lasso."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np

from loofit._base import Regressor
from loofit._core import linear as native
from loofit._inputs import (
    Floats,
    check_groups,
    check_response,
    check_threads,
    check_weights,
    is_dask,
)
from loofit._linear import options
from loofit._linear.base import Linear
from loofit._linear.results import LooCurve, method_of
from loofit._linear.summary import summarize, summarize_targets
from loofit._options import flag
from loofit._progress import ProgressCallback, progress_bar
from loofit._report import Measures, squared_error_measures
from loofit._table.frames import opened

PER_TARGET = (
    "coef",
    "intercept",
    "l1",
    "l2",
    "loo_error",
    "loo_standard_error",
    "n_duplicates",
    "null_error",
)
PER_ROW = ("loo_residuals", "leverage", "loo_predictions")


class LinearLOO(Linear, Regressor):
    """What `ElasticNetLOO` and `LassoLOO` share."""

    fit_intercept: bool
    relax: bool
    loo_error_: Any
    null_error_: Any

    def _ridge(self) -> tuple[Any, Any]:
        """Return l2 and the variant."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the penalties and fit.

        Parameters
        ----------
        X : array-like, frame, sparse matrix or Dask collection of shape (n_samples, n_features)
            It may hold labels, dates and missing values.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Each target gets its own model and penalties.
        sample_weight : array-like of shape (n_samples,), optional
            Only their ratios matter. A row leaves with all its weight.
        groups : array-like of shape (n_samples,), optional
            Rows with the same label are left out together. ``cv`` gets them too.
        """
        threads = check_threads(self.n_threads)

        def in_memory(table: Any, features: Any) -> None:
            search, rows = self._options(table), features.shape[0]
            targets = check_response(y, rows, multi_output=True)
            weights, codes = check_weights(sample_weight, rows), check_groups(groups, rows)
            self._add_splits(search, features, targets, groups)
            data = native.Data(features, targets.reshape(rows, -1), weights, codes)
            fits = native.fit(data, search, threads, progress)
            for fit, target in zip(fits, targets.reshape(rows, -1).T, strict=True):
                fit["loo_predictions"] = target - fit["loo_residuals"]
            self._store(fits, PER_ROW, multi_output=targets.ndim == 2)
            self._n_rows_: int | None = rows

        with self._replacing_fit(y), progress_bar(self.verbose) as progress:
            if is_dask(X):
                self._fit_blockwise(opened(X), y, sample_weight, groups, threads, progress)
            else:
                self._fit_in_memory(opened(X), sample_weight, in_memory)
        return self

    def summary(self) -> str:
        """Describe the error beside the null model's, the leading features and influential rows."""
        self._require_fitted()
        if len(np.atleast_2d(self.coef_)) > 1:
            return summarize_targets(self)
        return summarize(self, self._measures())

    def _measured(self) -> Measures:
        return squared_error_measures(np.mean(self.loo_error_), np.mean(self.null_error_))

    def _predict(self, X: Any) -> Floats:
        return self._predictors(X)

    def _predict_interval(self, X: Any, level: float, sample_weight: Any) -> tuple[Floats, Floats]:
        return self._intervals_at(X, level, sample_weight)

    def _options(self, X: Any) -> options.SearchOptions:
        l2, variant = self._ridge()
        relax = flag("relax", self.relax)
        return self._search_options(
            X, l2=l2, fit_intercept=self.fit_intercept, variant=variant, relax=relax
        )

    def _fit_blockwise(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        threads: int,
        progress: ProgressCallback | None,
    ) -> None:
        from loofit._dask.blocks import Blocks
        from loofit._dask.linear import dimensions_of, fit_blockwise

        def fit(columns: Any, blocks: Blocks) -> None:
            search = self._options(columns)
            fits, per_row = fit_blockwise(blocks, dimensions_of(y), search, threads, progress)
            self._store(fits, (), multi_output=per_row[0].ndim == 2)
            for name, values in zip(PER_ROW, per_row, strict=True):
                setattr(self, f"{name}_", values)
            self._n_rows_ = None

        self._fit_in_blocks(X, groups, fit, y=y, sample_weight=sample_weight)

    def _require_blockwise(self, X: Any) -> None:
        native.require_blockwise(self._options(X), len(self._design.sources))

    def _store(
        self, fits: list[dict[str, Any]], per_row: tuple[str, ...], *, multi_output: bool
    ) -> None:
        self._store_columns(fits[0]["columns"])
        for name in (*PER_TARGET, *per_row, *(["cv_error"] if self.cv is not None else [])):
            values = [fit[name] for fit in fits]
            axis = -1 if name in PER_ROW else 0
            setattr(self, f"{name}_", np.stack(values, axis) if multi_output else values[0])
        paths = self._paths([fit["path"] for fit in fits])
        curves = [[LooCurve(*curve) for curve in fit["curves"]] for fit in fits]
        self.path_: Any = paths if multi_output else paths[0]
        self.loo_curves_: Any = curves if multi_output else curves[0]
        engines = [fit["loo_engines"] for fit in fits]
        self.loo_engines_: Any = engines if multi_output else engines[0]
        methods = [method_of(used[0]) for used in engines]
        self.loo_method_: Any = methods if multi_output else methods[0]
        self._intervals_ = [fit["intervals"] for fit in fits]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class ElasticNetLOO(LinearLOO):
    """The elastic net on its exact path, with both penalties chosen by leave-one-out (LOO).

    It minimizes ``|y - b - Z a|^2 / 2n + l1 |a|_1 + l2 |a|^2 / 2``, where ``Z`` is ``X`` with its
    columns centred and scaled to unit mean square.

    Parameters
    ----------
    l1, l2 : None, float or sequence of float
        None searches, a number fixes the penalty, and a sequence lists candidates.
    variant : {"naive", "corrected"}
        Zou and Hastie's correction undoes the ridge's shrinkage. It needs ``standardize`` and no
        ``penalty_factor``.
    loo : {"closed-form", "exact"}
        The curve that chooses. "exact" also keeps the reported error exact at any cost.
    smoothing : float
        Smooths log(error) over log(l1) as much as a Gaussian of this standard deviation would; 0
        takes the raw minimum. Listed ``l1`` candidates and ``cv`` curves are not smoothed.
    rule : {"min", "1se"}
        The least error, or the largest ``l1`` within one standard error of it.
    cv : int, splitter or iterable of (train, test) indices, optional
        Choose by these splits instead. An integer draws random folds that keep ``groups``, or
        else copies of a row, together.
    fit_intercept, standardize : bool
        Without ``standardize`` the penalties apply in the units of ``X``.
    penalty_factor : array-like of shape (n_features,), mapping or Series, optional
        Multiplies both penalties, as given. 0 leaves a feature unpenalized; infinity excludes it.
        A mapping or Series goes by column name, and a column that it does not name gets 1. A
        column's value holds for all its labels, and for the mark of its gaps.
    positive : bool
        Keep every coefficient at or above zero.
    bounds : (lower, upper), optional
        Limits on the coefficients, in the units of ``X``. Each side is None, a number, one for each
        feature, or a mapping by column name, and each range holds 0. It rules out ``relax`` and the
        corrected variant.
    max_features : int, optional
        End the path where it would first select more features than this.
    relax : bool
        Fit least squares to the selected features. Chooses by exact LOO, or by ``cv``.
    categorical_features : array-like of int, str or bool, optional
        Columns of labels, as numbers, names or a mask. Text and categorical types always count.
    n_threads : int, optional
        By default the available processors, capped by ``OMP_NUM_THREADS``.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        In the units of ``X``. A column of labels has an entry for each, and one with gaps a second
        entry that marks them; ``coef_names_`` names them. With 2-D ``y``, it and the results from
        ``intercept_`` on gain a target axis: the last for per-row results, and otherwise the first.
    fill_values_ : ndarray of shape (n_features,)
        What a feature is where its column is missing or has an unseen label: its mean, or for a
        mark 1.
    intercept_, l1_, l2_ : float
    loo_predictions_, loo_residuals_ : ndarray of shape (n_samples,)
        For the model as it was fitted: weighted, relaxed or by group.
    loo_error_, loo_standard_error_, null_error_ : float
        The residuals' weighted mean square; its standard error; and the variance of ``y``.
    loo_method_ : {"exact", "many-fold", "one-step"}
        Where exact residuals would cost several times the rest of a large fit, each refit leaves
        out a small share of the rows instead, and ``leverage_`` is an estimate. On very tall sparse
        data, it takes one step from the full fit and keeps its signs.
    loo_engines_ : tuple of str
        How exact residuals were found: by "pivots" from the full fit, on its "dual" system, or by
        a "refit". Each row takes the cheapest way that is accurate for it.
    cv_error_ : float
        The mean squared error of ``cv``, if given.
    leverage_ : ndarray of shape (n_samples,)
    n_duplicates_ : int
        Rows that repeat an earlier one in ``X`` and ``y``, and were left out with it.
    path_ : ElasticNetPath
        At ``l2_``, as far as the search went. With ``relax``, before the least-squares refit.
    loo_curves_ : list of LooCurve
        One for each ``l2`` that was tried.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> model = ElasticNetLOO().fit(*load_diabetes(return_X_y=True))
    >>> round(model.loo_error_**0.5)
    55
    """

    __module__ = "loofit"

    def __init__(
        self,
        *,
        l1: Any = None,
        l2: Any = None,
        variant: Literal["naive", "corrected"] = "naive",
        loo: Literal["closed-form", "exact"] = "closed-form",
        smoothing: float = 0.5,
        rule: Literal["min", "1se"] = "min",
        cv: Any = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        penalty_factor: Any = None,
        positive: bool = False,
        bounds: Any = None,
        max_features: int | None = None,
        relax: bool = False,
        categorical_features: Any = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.l1 = l1
        self.l2 = l2
        self.variant = variant
        self.loo = loo
        self.smoothing = smoothing
        self.rule = rule
        self.cv = cv
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.positive = positive
        self.bounds = bounds
        self.max_features = max_features
        self.relax = relax
        self.categorical_features = categorical_features
        self.n_threads = n_threads
        self.verbose = verbose

    def _ridge(self) -> tuple[Any, Any]:
        return self.l2, self.variant


class LassoLOO(LinearLOO):
    """The lasso on its exact path, with its penalty chosen by leave-one-out.

    It is `ElasticNetLOO` with ``l2=0``, and has the same parameters and attributes otherwise.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> model = LassoLOO(max_features=3).fit(*load_diabetes(return_X_y=True))
    >>> model.get_support(indices=True).tolist()
    [2, 3, 8]
    """

    __module__ = "loofit"

    def __init__(
        self,
        *,
        l1: Any = None,
        loo: Literal["closed-form", "exact"] = "closed-form",
        smoothing: float = 0.5,
        rule: Literal["min", "1se"] = "min",
        cv: Any = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        penalty_factor: Any = None,
        positive: bool = False,
        bounds: Any = None,
        max_features: int | None = None,
        relax: bool = False,
        categorical_features: Any = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.l1 = l1
        self.loo = loo
        self.smoothing = smoothing
        self.rule = rule
        self.cv = cv
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.positive = positive
        self.bounds = bounds
        self.max_features = max_features
        self.relax = relax
        self.categorical_features = categorical_features
        self.n_threads = n_threads
        self.verbose = verbose

    def _ridge(self) -> tuple[Any, Any]:
        return 0.0, "naive"
