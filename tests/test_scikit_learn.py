import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
)

from bench import workloads
from loofit import CoxLOO, HuberLOO, KernelEnsembleClassifier, LogisticLOO, PoissonLOO

X, Y = workloads.linear(120, 3, 2, snr=30)
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "A kernel fit's weights are relative, "
    "whereas repeating a row changes the folds, the quantiles and the damping."
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_estimator_checks(estimator):
    expected = EXPECTED_FAILURES if "Kernel" in estimator.__name__ else {}
    results = check_estimator(estimator(), expected_failed_checks=expected)
    assert {r["check_name"] for r in results if r["status"] == "xfail"} == set(expected)
    check_dataframe_column_names_consistency(estimator.__name__, estimator())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_estimator_checks_of_the_kernel_classifier():
    test_estimator_checks(KernelEnsembleClassifier)


class CoxOfOneColumn(CoxLOO):
    """Takes the y that the checks give as the order of events."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, as_events(y), sample_weight)

    def score(self, X, y):
        return super().score(X, as_events(y))


def as_events(y):
    if y is None:
        return y
    times = np.abs(np.asarray(y, dtype=float))
    return np.c_[times, np.ones(len(times))]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("make", [LogisticLOO, PoissonLOO, HuberLOO, CoxOfOneColumn])
def test_estimator_checks_of_the_other_losses(make):
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    expected = dict.fromkeys(checks * (make is CoxOfOneColumn), "To Efron a repeated row is a tie.")
    results = check_estimator(make(), expected_failed_checks=expected)
    assert {r["check_name"] for r in results if r["status"] == "xfail"} == set(expected)
    check_dataframe_column_names_consistency(make.__name__, make())


def test_composition(estimator):
    pipeline = make_pipeline(StandardScaler(), estimator())
    scores = cross_val_score(pipeline, X, Y, n_jobs=2)
    np.testing.assert_allclose(scores, cross_val_score(clone(pipeline), X, Y))
    assert scores.mean() > 0.7
    wrapped = TransformedTargetRegressor(estimator(), func=np.log, inverse_func=np.exp)
    fitted = np.log(wrapped.fit(X, np.exp(Y)).predict(X))
    np.testing.assert_allclose(fitted, estimator().fit(X, Y).predict(X), atol=1e-4)
    search = GridSearchCV(estimator(), {"n_threads": [1, 2]}, cv=3).fit(pd.DataFrame(X), Y)
    assert np.ptp(search.cv_results_["mean_test_score"]) == 0


def test_metadata_routing(estimator):
    w, groups = np.random.default_rng(0).uniform(0.1, 3, 120), np.arange(120) // 4
    train, _ = next(GroupKFold(2).split(X, Y, groups))
    with sklearn.config_context(enable_metadata_routing=True):
        model = estimator().set_fit_request(sample_weight=True, groups=True)
        results = cross_validate(
            model.set_score_request(sample_weight=False), X, Y, cv=GroupKFold(2),
            params={"sample_weight": w, "groups": groups}, return_estimator=True,
        )  # fmt: skip
    alone = estimator().fit(X[train], Y[train], w[train], groups[train])
    np.testing.assert_array_equal(results["estimator"][0].predict(X), alone.predict(X))
