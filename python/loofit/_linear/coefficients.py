"""The coefficients of a linear model by name, in order of their standardized effects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from loofit._inputs import Indices
from loofit._table.frames import fitted_names

if TYPE_CHECKING:
    import pandas as pd

INTERCEPT = "(intercept)"


def output_names(model: Any) -> list[Any]:
    """What each row of the coefficients is for: a class, or a target."""
    count = len(np.atleast_2d(model.coef_))
    if hasattr(model, "classes_"):
        return list(model.classes_.tolist()[-count:])
    return model._target_names_ or [f"target {t}" for t in range(count)]


def ranked(model: Any) -> tuple[Indices, Indices]:
    """Return the output and the feature of every coefficient, the largest effect first."""
    coef = np.atleast_2d(model.coef_)
    sizes = np.nan_to_num(np.abs(coef * model._scales_))
    outputs, features = np.divmod(np.lexsort([coef.ravel() == 0, -sizes.ravel()]), coef.shape[1])
    return outputs, features


def coefficient_table(model: Any) -> pd.DataFrame:
    import pandas as pd

    design, coef = model._design, np.atleast_2d(model.coef_)
    outputs, features = ranked(model)
    intercepts = np.atleast_1d(model.intercept_ if hasattr(model, "fit_intercept") else [])
    index = [*model.coef_names_[features], *[INTERCEPT] * len(intercepts)]

    def objects(values: list[Any], chosen: Indices, last: Any) -> Any:
        cells = [values[at] for at in chosen.tolist()] + [last] * len(intercepts)
        return pd.Series(cells, index, dtype=object).to_numpy()

    table = {
        "column": objects(fitted_names(model), design.sources[features], INTERCEPT),
        "level": objects(design.levels(), features, None),
        "coefficient": np.r_[coef[outputs, features], intercepts],
        "standardized_effect": np.r_[
            (coef * model._scales_)[outputs, features], np.zeros(len(intercepts))
        ],
        "fill": np.r_[model.fill_values_[features], np.ones(len(intercepts))],
    }
    frame = pd.DataFrame({k: pd.Series(v, dtype=v.dtype) for k, v in table.items()})
    if len(coef) > 1:
        names = output_names(model)
        owners = [names[at] for at in [*outputs.tolist(), *range(len(intercepts))]]
        frame.insert(0, "class" if hasattr(model, "classes_") else "target", owners)
    return frame.set_axis(index)
