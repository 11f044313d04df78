"""The versions of the fitted state, and the steps from each to the next.

A pickle names the public classes as members of ``loofit`` itself, and holds only plain data
besides, so modules can move freely.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

State = dict[str, Any]

FORMAT = 4
"""Any change to the fitted state raises it, and adds a step to `MIGRATIONS`."""


def migrated(saved: State) -> State:
    """Return the attributes of a saved estimator in the present format."""
    state = dict(saved)
    found = state.pop("_format", None)
    if not isinstance(found, int) or found < 1:
        raise ValueError("The saved model is corrupt: it has no valid format number.")
    if found > FORMAT:
        raise ValueError(
            f"The model was saved in format {found} by a newer loofit; this version reads "
            f"formats up to {FORMAT}. Upgrade loofit to open it."
        )
    for version in range(found, FORMAT):
        try:
            MIGRATIONS[version](state)
        except (KeyError, TypeError, IndexError) as error:
            raise ValueError(f"The saved model is corrupt: {error!r}.") from None
    return state


def _from_format_1(state: State) -> None:
    """The intervals of both methods became one model, and a kernel model a sum of components."""
    if "n_features_in_" in state:
        state["_columns_"] = None
    if "penalty_factor" in state:
        state["bounds"] = None
    if "_held_out_" in state:
        state["_intervals_"] = [_linear_intervals(*held) for held in state.pop("_held_out_")]
        targets = np.shape(state["coef_"])[:-1]
        state["loo_engines_"] = [()] * targets[0] if targets else ()
        state["loo_method_"] = ["exact"] * targets[0] if targets else "exact"
    if "_model_" in state:
        state["_model_"] = _kernel_parts(state["_model_"])
        state["_label_kinds_"] = {}


_NO_CURVES: State = {"offsets": [0], "x": [], "y": []}
_NO_LEVERAGE: State = {"floor": 0.0, "features": [], "centres": [], "scales": [], "whitener": []}
_NO_WIDTHS: State = {
    "size": 1.0,
    "inputs": [],
    "curves": _NO_CURVES,
    "weight_power": 0.0,
    "scores": [],
    "levels": [],
}


def _interval_model(**plain: Any) -> State:
    return {"plain": _NO_WIDTHS | plain, "weighted": _NO_WIDTHS, "weight_unit": 1.0}


def _linear_intervals(errors: Any, weights: Any, effective_size: float) -> State:
    order = np.argsort(np.abs(errors))
    order = order[weights[order] > 0]
    levels = np.cumsum(weights[order]) / weights.sum() / (1 + 1 / effective_size) * (1 + 1e-12)
    return {
        "widths": _interval_model(scores=np.abs(errors)[order], levels=levels),
        "leverage": _NO_LEVERAGE,
    }


def _kernel_parts(flat: State) -> State:
    def curves(prefix: str) -> State:
        return {name: flat[f"{prefix}_{name}"] for name in _NO_CURVES}

    kept = "kernel degree damping features scales centres weights stage_spans values"
    gaussian = 2 if flat["single"] else int(flat["truncated"])
    joint = {"kind": "joint", "gaussian": gaussian, "reach": 0.0} | {
        name: flat[name] for name in kept.split()
    }
    line = {"kind": "linear", "coef": flat["coef"], "leverage": _NO_LEVERAGE, "error_size": 0.0}
    widths = _interval_model(
        size=flat["noise_level"] * flat["y_scale"],
        inputs=flat["noise_inputs"],
        curves=curves("noise"),
        scores=flat["scores"],
        levels=flat["levels"],
    )
    return {
        "link": 0,
        "intercept": flat["intercept"],
        "y_scale": flat["y_scale"],
        "inputs": {"maps": curves("map"), "categorical": flat["categorical"]},
        "components": [line, joint] if len(flat["coef"]) else [joint],
        "intervals": {
            "widths": widths,
            "thin_mass": flat["thin_mass"],
            "unseen_features": [],
            "unseen": [],
        },
    }


def _from_format_2(state: State) -> None:
    """Every model gained an encoding of its columns, and what it needs to read a gap."""
    if "penalty_factor" in state:
        state["categorical_features"] = None
    if "shrink" in state:
        state["terms"] = "joint"
    if "n_features_in_" not in state:
        return
    state.pop("_label_kinds_", None)
    levels = state.pop("_levels_", {})
    state["_encoding_"] = {"n_columns": state["n_features_in_"], "levels": levels}
    state["_target_names_"] = None
    if "coef_" in state:
        _add_linear_columns(state)
    else:
        _add_gaps(state["_model_"]["inputs"])
        intervals = state["_model_"]["intervals"]
        size = intervals["widths"]["plain"]["size"]
        intervals |= {"joint_share": 1.0, "clustering": 1.0, "error_size": size}
        state |= {"loo_predictions_": None, "null_error_": state["_model_"]["y_scale"] ** 2}
        if "shrink" in state:
            state["joint_share_"] = 1.0


def _add_linear_columns(state: State) -> None:
    """NaN or None stands for what the model did not keep."""
    unused = ~np.atleast_2d(state["coef_"]).any(axis=0)
    state["fill_values_"], state["_scales_"] = np.where([unused, unused], 0, np.nan)
    for leverage in (intervals["leverage"] for intervals in state.get("_intervals_", [])):
        features = np.asarray(leverage["features"], np.intp)
        state["_scales_"][features] = leverage["scales"]
        if state["fit_intercept"]:
            state["fill_values_"][features] = leverage["centres"]
    state["_row_labels_"] = None
    state["_n_rows_"] = len(state["leverage_"]) if "leverage_" in state else None
    state.setdefault("loo_predictions_", None)
    state.setdefault("null_error_", state["loo_error_"] * np.nan)


def _add_gaps(inputs: State) -> None:
    knots, offsets = np.asarray(inputs["maps"]["x"]), np.asarray(inputs["maps"]["offsets"])
    lowest, highest = knots[offsets[:-1]], knots[offsets[1:] - 1]
    labelled = np.isin(np.arange(len(lowest)), inputs["categorical"])
    inputs["gaps"] = {
        "fills": np.where(labelled, highest + 1, (lowest + highest) / 2),
        "deviations": np.where(labelled, 0, (highest - lowest) / 4),
        "marked": [],
    }


def _from_format_3(state: State) -> None:
    """The intervals of counts gained the range that they were calibrated on."""
    if "_intervals_" in state:
        unknown = {"mean_count": 0.0, "largest_count": 0.0}
        state["_intervals_"] = [intervals | unknown for intervals in state["_intervals_"]]


MIGRATIONS: dict[int, Callable[[State], None]] = {
    1: _from_format_1,
    2: _from_format_2,
    3: _from_format_3,
}
"""The step from each format to the next, which changes the attributes in place."""
