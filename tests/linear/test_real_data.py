import numpy as np
import pytest
import reference
from oracle import Model, knots_and_midpoints
from sklearn.model_selection import KFold, cross_val_predict

from bench import real_data
from loofit import ElasticNetLOO, LassoLOO, enet_path


def ten_fold_error(model, X, y):
    folds = KFold(10, shuffle=True, random_state=0)
    return np.mean((cross_val_predict(model, X, y, cv=folds) - y) ** 2)


@pytest.mark.parametrize("l2", [0, 1e-4])
def test_binary_fingerprints_are_optimal_along_the_whole_path(l2):
    X, y = real_data.permeability()
    path = enet_path(X, y, l2)
    assert path.l1[-1] <= 1e-9 * path.l1[0]
    l1 = knots_and_midpoints(path)[:: 1 if l2 == 0 else 9]
    for at, coef in zip(l1, path.coef_at(l1), strict=True):
        assert reference.kkt_violation(X, y, coef, at, l2) < 1e-7


@pytest.mark.parametrize("make", [LassoLOO, ElasticNetLOO])
def test_spectra_need_the_far_end_of_the_path(make):
    X, y = real_data.meats()
    model = make().fit(X, y)
    assert model.l1_ < 1e-4 * model.path_.l1[0]
    assert ten_fold_error(make(), X, y) < 6


def test_exact_loo_on_spectra():
    X, y = real_data.meats()
    X, rows = np.unique(X, axis=0, return_index=True)
    model = LassoLOO().fit(X, y[rows])
    expected = Model().loo(X, y[rows], model.l1_)
    assert np.abs(model.loo_residuals_ - expected).max() < 1e-6 * y.std()


def test_categories_seen_once_do_not_cut_the_path_short():
    X, y = real_data.ames()
    model = LassoLOO().fit(X, y)
    assert model.leverage_.max() == pytest.approx(1)
    assert model.get_support().sum() > 100
    assert model.loo_error_ == pytest.approx(ten_fold_error(LassoLOO(), X, y), rel=0.1)
