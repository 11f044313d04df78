"""Inputs on which a fit could be wrong without a sign, each in three variants.

A trap returns what it measured and the most that is acceptable. Some are statistical, so the tests
run one seed, and this runs more: python tests/silent/traps.py SEEDS [PATTERN]
"""

import re
import sys
from functools import partial

import numpy as np

from loofit import KernelEnsembleRegressor, KernelRegressor

KERNELS = KernelEnsembleRegressor, KernelRegressor
TRAPS = {}


def trap(*variants):
    """Register a function of a random generator, as it is and with each set of other arguments."""

    def register(function):
        for variant in ({}, *variants):
            words = [f"{k}={getattr(v, '__name__', v)}" for k, v in variant.items()]
            TRAPS[" ".join([function.__name__, *words])] = partial(function, **variant)
        return function

    return register


def rmse(predicted, truth):
    return float(np.sqrt(np.mean((np.asarray(predicted) - truth) ** 2)))


def missed(model, X, y, level=0.9, **options):
    lower, upper = model.predict_interval(X, level, **options)
    return float(np.mean((y < lower) | (y > upper)))


def all_traps():
    import interval_traps  # noqa: F401
    import kernel_traps  # noqa: F401
    import linear_traps  # noqa: F401
    import pairing_traps  # noqa: F401

    return TRAPS


if __name__ == "__main__":
    import traps

    for name, run in traps.all_traps().items():
        if re.search(sys.argv[2] if sys.argv[2:] else "", name):
            found, most = np.transpose(
                [run(np.random.default_rng(s)) for s in range(int(sys.argv[1]))]
            )
            figures = f"median {np.median(found):<9.3g} worst {found.max():<9.3g} of {most[0]:<6}"
            print(f"{np.sum(found <= most):3} passed  {figures} {name}", flush=True)
