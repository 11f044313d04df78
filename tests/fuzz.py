"""Seeded calls with odd shapes, dtypes, magnitudes and options.

The tests run a few hundred. For more: python tests/fuzz.py 10000
"""

import faulthandler
import re
import sys
from collections import Counter

import numpy as np
import scipy.sparse as sp

import loofit

# What is wrong with the input. Any other error, such as a solver's, fails the call.
REFUSALS = re.compile(
    "contains (NaN|infinity|a value beyond)|orders of magnitude|at least 2|zero (for|on) all"
    "|too (much in scale|large)|so much in scale|y has a range|overflows|limit|max_features"
    "|variant='corrected'|l1 is fixed|give only one|two splits|sums to more"
    "|one class|no positive count|no events|with bounds|terms cannot"
)


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def magnitude(rng):
    return 10.0 ** pick(rng, 0, 0, 0, 0, rng.integers(-12, 12), rng.integers(-300, 301))


def column(rng, n):
    values = pick(
        rng, rng.normal(size=n), rng.normal(size=n), rng.integers(0, 3, n) * 1.0, np.ones(n),
        rng.standard_cauchy(n), (np.arange(n) == 0) * 1.0, np.arange(n) + 1e9,
    )  # fmt: skip
    return values.copy()


def table(rng, n, p):
    X = np.column_stack([column(rng, n) for _ in range(p)])
    if rng.random() < 0.3:
        X[:, -1] = X[:, 0] + pick(rng, 0, 1e-12, 1e-7) * X[:, -1]
    if rng.random() < 0.2:
        X = X[rng.integers(0, n, n)]
    y = column(rng, n) * pick(rng, 0, 1, 1) + X[:, 0] * pick(rng, 0, 1, 1)
    if rng.random() < 0.5:
        X, y = X * [magnitude(rng) for _ in range(p)], y * magnitude(rng)
    if rng.random() < 0.15:
        X[rng.integers(n), rng.integers(p)] = pick(rng, 1e300, -1e200, 1e30, 1e-300, np.inf)
    if rng.random() < 0.15:
        X[rng.random(X.shape) < pick(rng, 0.02, 0.3, 0.9)] = np.nan
    if rng.random() < 0.05:
        y[rng.integers(n)] = pick(rng, 1e300, 1e30, 1e-300)
    return X.astype(pick(rng, *"ddddddfei", ">f8"), order=pick(rng, "C", "F")), y


def some(rng, **options):
    return {name: value for name, value in options.items() if rng.random() < 0.2}


def model_options(rng, p):
    return some(
        rng, fit_intercept=False, standardize=False, positive=True, max_features=rng.integers(5),
        penalty_factor=[pick(rng, 1, 1, 1, 0, np.inf, magnitude(rng)) for _ in range(p)],
    )  # fmt: skip


def classes(rng, y):
    ranks = np.unique(np.nan_to_num(y), return_inverse=True)[1]
    return pick(rng, ranks * pick(rng, 2, 3, 6) // (ranks.max() + 1), np.minimum(ranks, 2))


def other_loss(rng, kind, X, y, search, rows):
    n, p = X.shape
    options = model_options(rng, p) | {k: v for k, v in search.items() if k != "relax"}
    options |= some(rng, bounds=(-magnitude(rng), pick(rng, 0, np.inf, magnitude(rng))))
    y = np.nan_to_num(y)
    ranks = np.unique(y, return_inverse=True)[1]
    if kind == 0:
        model = loofit.LogisticLOO(**options, **some(rng, class_weight="balanced"))
        queries = [model.fit(X, classes(rng, y), **rows).predict_proba(X)]
    elif kind == 1:
        offset = some(rng, offset=rng.normal(pick(rng, 0, 50), pick(rng, 0.1, 3), n))
        model = loofit.PoissonLOO(**options).fit(X, pick(rng, ranks, abs(y)), **rows, **offset)
        queries = [model.predict(X, **offset), *model.predict_interval(X, **offset)]
    elif kind == 2:
        options.pop("fit_intercept", None)
        strata = some(rng, strata=rng.integers(0, pick(rng, 2, n), n))
        times = np.c_[pick(rng, ranks, abs(y)), rng.random(n) < pick(rng, 0.1, 0.7, 1)]
        model = loofit.CoxLOO(**options, **some(rng, ties="breslow")).fit(
            X, times, **rows, **strata
        )
        queries = [model.predict_survival(X, [0, 1, 5], **strata)]
    else:
        make = loofit.HuberLOO if kind == 3 else loofit.ElasticNetLOO
        model = make(**({"bounds": (-1e3, np.inf)} if kind == 4 else {}) | options).fit(
            X, y, **rows
        )
        queries = [model.predict(X), *model.predict_interval(X)]
    assert not np.isnan(model.loo_error_)
    return [model.coef_, model.leverage_, *queries]


def call(seed):
    """Return "refused", or "fitted" after checking that the results are finite."""
    rng = np.random.default_rng(seed)
    n, p = pick(rng, 1, 2, 3, 5, 12, 40, 130), pick(rng, 1, 2, 3, 7, 20, pick(rng, 4, 60, 300))
    with np.errstate(all="ignore"):
        X, y = table(rng, n, p)
    rows = some(
        rng, groups=rng.integers(0, pick(rng, 2, n), n),
        sample_weight=[pick(rng, 1, 1, 2, 0, magnitude(rng)) for _ in range(n)],
    )  # fmt: skip
    penalty = [pick(rng, 0, 0.1, 0.1 * magnitude(rng)) for _ in range(2)]
    kernel = pick(rng, "gaussian", "epanechnikov", "tricube", "uniform")
    terms = pick(rng, "additive", "joint")
    kind = rng.integers(12)
    if kind not in (4, 5, 11) and X.dtype == np.float64 and rng.random() < 0.3:
        X = sp.csr_array(X)
    labels = some(rng, categorical_features=[0]) if not sp.issparse(X) else {}
    linear = model_options(rng, p) | some(rng, variant="corrected")
    search = some(rng, l1=penalty[0], loo="exact", rule="1se", cv=3, relax=True, smoothing=0)
    try:
        if kind == 0:
            weights = rows.get("sample_weight")
            results = [loofit.enet_path(X, y, penalty[1], sample_weight=weights, **linear).coef]
        elif kind == 1:
            method = pick(rng, "exact", "closed-form")
            results = [loofit.loo_residuals(X, y, *penalty, method=method, **linear, **rows)]
        elif kind == 11:
            model = loofit.KernelEnsembleClassifier(
                **some(rng, terms=terms, kernel=kernel, damping=0, cv=2, class_weight="balanced"),
                **labels,
            ).fit(X, classes(rng, y), **rows)
            results = [model.predict_proba(X), model.validation_loss_]
        elif kind > 5:
            results = other_loss(
                rng, kind - 6, X, y, search | some(rng, l2=penalty[1]) | labels, rows
            )
        else:
            model = {
                2: loofit.ElasticNetLOO(**linear, **search, **some(rng, l2=penalty[1])),
                3: loofit.LassoLOO(**model_options(rng, p), **search, **labels),
                4: loofit.KernelEnsembleRegressor(
                    **some(rng, kernel=kernel, start="range", damping=0, base="linear", cv=2),
                    **some(
                        rng, shrink=rng.random(), patience=0, terms=terms, categorical_features=[0]
                    ),
                ),
                5: loofit.KernelRegressor(
                    **some(rng, kernel=kernel, degree=1, bandwidth=magnitude(rng))
                ),
            }[kind].fit(X, y, **rows)
            results = [model.predict(X), *model.predict_interval(X)]
            if kind > 3:
                results += model.confidence_interval(X[:5], gradient=bool(rng.random() < 0.3))
    except ValueError as error:
        if not REFUSALS.search(str(error)):
            raise
        return "refused"
    assert all(np.isfinite(result).all() for result in results), f"seed {seed} is not finite"
    return "fitted"


if __name__ == "__main__":
    outcomes = Counter()
    for number in range(int(sys.argv[1])):
        print(number, end="\r", flush=True)
        faulthandler.dump_traceback_later(60, exit=True)
        outcomes[call(number)] += 1
    print(dict(outcomes))
