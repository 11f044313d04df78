"""What the ensembles of both kinds of response share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from sklearn.utils import check_random_state

from loofit._inputs import Floats, check_folds, check_groups, check_threads
from loofit._kernel.base import Kernel, KernelEstimator, kernel_name
from loofit._kernel.terms import terms_of
from loofit._options import choice, flag, integer, number, numbers
from loofit._progress import progress_bar
from loofit._table.frames import fitted_names, opened, row_labels

if TYPE_CHECKING:
    import pandas as pd


@dataclass(kw_only=True, eq=False, repr=False)
class Ensemble(KernelEstimator):
    terms: Literal["auto", "additive", "joint"] = "auto"
    shrink: Any = 0.9
    kernel: Kernel = "gaussian"
    cv: Any = 5
    patience: int | Literal["auto"] = "auto"
    damping: float = 1.0
    max_stages: int = 500
    categorical_features: Any = None
    exact: bool = False
    random_state: Any = 0
    n_threads: int | None = None
    verbose: bool = False

    def _effects(self, X: Any, output: int) -> pd.DataFrame:
        import pandas as pd

        self._require_fitted()
        X, values = self._read(X)
        model, threads = self._native_models()[output], check_threads(self.n_threads)
        names, terms = fitted_names(self), terms_of(model)
        effects = model.term_effects(values, threads).reshape(len(values), len(terms))
        order = np.argsort([-term.size for term in terms], kind="stable")
        heads = [" & ".join(str(names[j]) for j in terms[at].columns) for at in order]
        rest = model.predict(values, threads) - effects.sum(axis=1)
        whole = self.joint_share_ == 0 and getattr(self, "base", "kernel") == "kernel"
        heads.append("(intercept)" if whole else "(intercept and rest)")
        return pd.DataFrame(np.c_[effects[:, order], rest], row_labels(X), heads)

    def _options(self) -> dict[str, Any]:
        patience = None
        if not (isinstance(self.patience, str) and self.patience == "auto"):
            patience = integer("patience", self.patience, "'auto' or an integer")
        return {
            "terms": choice("terms", self.terms, "auto", "additive", "joint"),
            "shrink": numbers("shrink", self.shrink),
            "kernel": kernel_name(self.kernel),
            "start": choice("start", getattr(self, "start", "infinite"), "infinite", "range"),
            "base": choice("base", getattr(self, "base", "kernel"), "kernel", "linear"),
            "patience": patience,
            "damping": number("damping", self.damping),
            "max_stages": integer("max_stages", self.max_stages),
            "exact": flag("exact", self.exact),
            "seed": _seed(self.random_state),
            "n_folds": 5,
            "folds": [],
        }

    def _fit_stages(
        self,
        fit: Callable[..., tuple[Any, dict[str, Any]]],
        rows: tuple[Floats, Floats, Any, Any],
        validation: tuple[Any, Floats] | None,
        labels: Any,
    ) -> Any:
        """Return the native models. `rows` are X, y, weights, groups. Splitters get `labels`."""
        values, y, weights, groups = rows
        options, threads = self._options(), check_threads(self.n_threads)
        data = self._data(values, y, weights, check_groups(groups, len(y)))
        if validation is not None:
            X_val = opened(validation[0])
            if np.shape(X_val)[1:] not in [(), values.shape[1:]]:
                raise ValueError(
                    f"X_val has {np.shape(X_val)[1]} columns, but X has {values.shape[1]}."
                )
            validation = self._read(X_val, "X_val")[1], validation[1]
        elif isinstance(self.cv, Integral):
            options["n_folds"] = integer("cv", self.cv)
        elif self.cv is not None:
            options["folds"] = check_folds(self.cv, values, labels, groups)
        with progress_bar(self.verbose) as progress:
            models, results = fit(data, options, validation, threads, progress)
        self._store(results)
        return models


def require_both(X_val: Any, y_val: Any) -> None:
    if (X_val is None) != (y_val is None):
        raise ValueError("X_val and y_val must be given together.")


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**64:
        return int(random_state)
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError:
        raise ValueError(
            "random_state must be a non-negative integer, a RandomState or None, "
            f"got {random_state!r}."
        ) from None
