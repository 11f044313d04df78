"""Pictures of what a model chose. They need matplotlib, from the ``plot`` extra.

Each function draws on ``ax``, or on a new figure, and returns the axes; `effects` has several.
"""

from loofit.plot._band import fit_with_band
from loofit.plot._calibration import calibration
from loofit.plot._effects import effects
from loofit.plot._kernel import bandwidth_schedule, stages
from loofit.plot._linear import coefficient_path, loo_curves, loo_diagnostics
from loofit.plot._surface import surface

__all__ = [
    "bandwidth_schedule",
    "calibration",
    "coefficient_path",
    "effects",
    "fit_with_band",
    "loo_curves",
    "loo_diagnostics",
    "stages",
    "surface",
]
