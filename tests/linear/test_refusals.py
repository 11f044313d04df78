import numpy as np
import pandas as pd
import pytest

from bench import workloads
from loofit import ElasticNetLOO, LassoLOO, enet_path, loo_residuals

X, Y = workloads.linear(30, 4, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"l1": -1}, "l1 must be finite and not negative"),
        ({"l2": [0, np.nan]}, "l2 must be finite"),
        ({"l1": []}, "l1 must be a number or a flat, non-empty"),
        ({"l1": "big"}, "l1 must be a number"),
        ({"variant": "other"}, "variant must be 'naive' or 'corrected'"),
        ({"loo": "exact", "cv": 3}, "give only one"),
        ({"rule": "2se"}, "rule must be"),
        ({"rule": "1se", "l1": 0}, "l1 is fixed"),
        ({"smoothing": -1}, "smoothing must"),
        ({"positive": "yes"}, "positive must be True or False"),
        ({"variant": "corrected", "standardize": False}, "needs standardize"),
        ({"variant": "corrected", "penalty_factor": [1, 1, 1, 1]}, "no penalty_factor"),
        ({"penalty_factor": [1, 1]}, "penalty_factor has 2 entries, but X has 4"),
        ({"penalty_factor": [1, -1, 1, 1]}, "penalty_factor must not be negative"),
        ({"max_features": -1}, "max_features must not be negative"),
        ({"max_features": 1, "penalty_factor": [0, 0, 1, 1]}, "max_features is below the 2"),
        ({"max_features": 1, "l1": 1e-6}, "max_features"),
        ({"cv": 1}, "cv cannot split"),
        ({"cv": [([0, 1], [99])]}, "cv cannot split"),
        ({"cv": [(range(20), range(20, 30))], "rule": "1se"}, "two splits"),
        ({"n_threads": 0}, "n_threads must"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ElasticNetLOO(**options).fit(X, Y)


def test_bad_arguments_of_the_functions():
    with pytest.raises(ValueError, match="y must have a single column"):
        enet_path(X, X)
    with pytest.raises(ValueError, match="l1_min must"):
        enet_path(X, Y, l1_min=-1)
    with pytest.raises(ValueError, match="relax needs method='exact'"):
        loo_residuals(X, Y, 0.1, method="closed-form", relax=True)
    with pytest.raises(ValueError, match="groups has 1 group"):
        loo_residuals(X, Y, 0.1, groups=np.zeros(30))
    with pytest.raises(ValueError, match="level must"):
        LassoLOO().fit(X, Y).predict_interval(X, 90)


def test_summary_names_the_features_the_error_and_the_outlier():
    y = X[:, 1] + 0.1 * Y + 3 * (np.arange(30) == 17)
    model = LassoLOO(max_features=1).fit(pd.DataFrame(X, columns=["a", "größe", "c", "d"]), y)
    lines = model.summary().splitlines()
    assert f"{model.loo_error_:.5g}" in lines[5]
    assert lines[8].split()[:2] == ["größe", f"{model.coef_[1]:.5g}"]
    assert lines[12].split()[0] == "17"
