"""The kernel ensemble on the log-odds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from loofit._classifier import Classifier, codes_among
from loofit._core import kernel as native
from loofit._inputs import Floats
from loofit._kernel.stages import Ensemble, require_both
from loofit._labels import UNSEEN, LabelIndex
from loofit._report import Measures
from loofit._table.frames import naming_cells, opened

if TYPE_CHECKING:
    import pandas as pd


@dataclass(kw_only=True, eq=False, repr=False)
class KernelEnsembleClassifier(Ensemble, Classifier):
    """A sum of ever narrower kernel estimates on the log-odds, for two or more classes.

    Each stage smooths the gradient of the log loss. The options are those of
    `KernelEnsembleRegressor`, but ``start`` and ``base``.

    Parameters
    ----------
    class_weight : "balanced" or mapping, optional
        Multiplies the weight of each class's rows, so it also shifts the probabilities.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    validation_loss_ : ndarray of shape (n_stages,)
        The held-out mean deviance, which is twice the log loss.
    loo_predictions_ : ndarray of shape (n_samples, n_classes)
        The held-out probabilities.

    The other results are those of `KernelEnsembleRegressor`.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(500, noise=0.2, random_state=0)
    >>> model = KernelEnsembleClassifier().fit(X, y)
    >>> model.predict([[0, 1], [1, -0.5]]).tolist()
    [0, 1]
    """

    __module__ = "loofit"

    class_weight: Any = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Choose the stages and fit. `y` holds labels; the rest is as for the regressor."""
        require_both(X_val, y_val)
        X = opened(X)
        with self._replacing_fit(y), naming_cells(X):
            values = self._learn(X, sample_weight)
            codes, weights = self._learn_classes(y, len(values), sample_weight)
            validation = None
            if X_val is not None:
                known = codes_among(self.classes_, y_val, len(y_val))
                if UNSEEN in known:
                    raise ValueError("y_val has a class that y lacks.")
                validation = X_val, known.astype(np.float64)
            rows = values, codes.astype(np.float64), weights, groups
            self._scores_: list[native.Model] = self._fit_stages(
                native.fit_classifier, rows, validation, self.classes_[codes]
            )
            scores = self.loo_predictions_.reshape(len(values), -1)
            self.loo_predictions_ = self._from_predictors(np.nan_to_num(scores))
            self.loo_predictions_[np.isnan(scores[:, 0])] = np.nan
        return self

    def effects(self, X: Any, target: Any = None) -> pd.DataFrame:
        """Return what each term adds to the log-odds; see the regressor's ``effects``.

        With over two classes, `target` is the class whose score is wanted.
        """
        return self._effects(X, self._output_of(target))

    def _output_of(self, target: Any) -> int:
        self._require_fitted()
        if len(self.classes_) == 2:
            return 0
        code = LabelIndex(list(self.classes_)).codes([target], None)[0]
        if code == UNSEEN:
            raise ValueError(f"target must be a class, such as {self.classes_[0]}, got {target!r}.")
        return code

    def _native_models(self) -> list[native.Model]:
        return self._scores_

    def _predictors(self, X: Any) -> Floats:
        return np.column_stack(self._query_all(native.Model.predict, X))

    def _measured(self) -> Measures:
        return self._class_measures(self.validation_loss_[-1], self.null_error_)
