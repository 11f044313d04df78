"""Stages on one or two features, the classifier, and confidence bands."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.datasets import make_friedman1
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, RepeatedKFold, cross_val_score

from bench import bands, tables
from loofit import KernelEnsembleClassifier, KernelEnsembleRegressor, KernelRegressor, LassoLOO

X, Y = make_friedman1(1000, 8, noise=1, random_state=0)
QUERIES, TRUTH = make_friedman1(2000, 8, noise=0, random_state=1)
each_kind = pytest.mark.parametrize("terms", ["auto", "additive", "joint"])


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


def test_an_additive_model_is_the_sum_of_its_effects():
    model = KernelEnsembleRegressor(terms="additive").fit(X, Y)
    effects = model.effects(QUERIES)
    assert_allclose(effects.sum(axis=1), model.predict(QUERIES))
    assert np.ptp(effects["(intercept)"]) < 1e-9
    assert next(name for name in effects if "&" in name) == "x0 & x1"
    assert rmse(effects["x3"] - 10 * (QUERIES[:, 3] - X[:, 3].mean())) < 0.25
    assert rmse(model.predict(QUERIES) - TRUTH) < 0.55
    # No three features act together.
    corners = np.array(np.meshgrid(*[[0.2, 0.7]] * 3)).reshape(3, -1).T
    signs = np.sign(corners - 0.5).prod(axis=1)
    assert signs @ model.predict(np.c_[corners, np.full((8, 5), 0.5)]) == pytest.approx(0, abs=1e-9)


def test_an_additive_model_keeps_no_rows():
    many = make_friedman1(60_000, 5, noise=1, random_state=0)
    saved = pickle.dumps(KernelEnsembleRegressor(terms="additive").fit(*many).compact())
    assert len(saved) < many[0].nbytes / 3


@each_kind
def test_the_stages_keep_their_meaning(terms):
    model = KernelEnsembleRegressor(terms=terms).fit(X, Y)
    staged = np.array(list(model.staged_predict(QUERIES)))
    assert_array_equal(staged[-1], model.predict(QUERIES))
    assert len(staged) == len(model.validation_loss_) == len(model.bandwidths_) == model.n_stages_
    assert (model.bandwidths_[1:] <= model.bandwidths_[:-1]).all()
    assert_allclose(model.validation_loss_, 1 + ((staged - TRUTH) ** 2).mean(axis=1), rtol=0.3)
    assert_allclose(
        np.mean((model.loo_predictions_ - Y) ** 2), model.validation_loss_[-1], rtol=1e-4
    )
    assert model.feature_importances_[5:].sum() < 0.005
    assert model.effective_neighbors(QUERIES[:1]) > 1 > model.effective_neighbors(QUERIES[:1] + 9)


@each_kind
@pytest.mark.parametrize("make", [KernelEnsembleRegressor, KernelEnsembleClassifier])
def test_results_do_not_depend_on_the_threads(make, terms):
    rows, y = make_friedman1(20_000 if terms != "joint" else 2_000, 5, noise=1, random_state=0)
    y = y if make is KernelEnsembleRegressor else y > 14
    one, two = (make(terms=terms, n_threads=n).fit(rows, y) for n in (1, 2))
    assert_array_equal(one.loo_predictions_, two.loo_predictions_)


@pytest.mark.parametrize("cv", [2, 7, 8, 20, RepeatedKFold(n_repeats=6, random_state=0), KFold(3)])
def test_any_number_of_folds(cv):
    model = KernelEnsembleRegressor(cv=cv).fit(X, Y)
    assert rmse(model.predict(QUERIES) - TRUTH) < 0.65
    assert 1 < model.validation_loss_[-1] < 1.9


@pytest.mark.parametrize("columns", [256, 257, 900])
def test_features_are_found_in_a_wide_table(columns):
    rng = np.random.default_rng(0)
    rows = rng.uniform(size=(600, columns))
    truth = np.sin(6 * rows[:, [0, 99, 250, -1]]).sum(axis=1)
    model = KernelEnsembleRegressor().fit(rows[:400], truth[:400] + rng.normal(0, 0.3, 400))
    assert rmse(model.predict(rows[400:]) - truth[400:]) < 0.35


def test_three_features_that_act_together_beside_others():
    rng = np.random.default_rng(0)
    rows = rng.uniform(size=(4000, 8))
    truth = 2 * np.cos(np.pi * rows[:, :3]).prod(axis=1) + rows[:, 3:].sum(axis=1)
    model = KernelEnsembleRegressor().fit(rows[:2000], truth[:2000] + rng.normal(0, 0.3, 2000))
    assert rmse(model.predict(rows[2000:]) - truth[2000:]) < 0.35


@pytest.mark.parametrize("name", ["ames", "concrete", "airquality"])
def test_real_tables(name):
    frame, y = next(table for table in tables.REGRESSION if table.name == name).load()
    train, test = next(tables.folds(len(y)))
    model, line = (
        make().fit(frame.iloc[train], y[train]) for make in (KernelEnsembleRegressor, LassoLOO)
    )
    assert model.score(frame.iloc[test], y[test]) > line.score(frame.iloc[test], y[test])
    lines = model.summary().splitlines()
    assert len(lines) <= 40
    assert frame.columns[model.feature_importances_.argmax()] in model.summary()


@each_kind
@pytest.mark.parametrize("classes", [2, 4])
def test_the_classifier_nears_the_true_probabilities(terms, classes):
    rng = np.random.default_rng(0)
    rows = rng.uniform(-1, 1, (6000, 4))
    scores = (
        3 * np.c_[rows[:, 0] * rows[:, 1], np.sin(3 * rows[:, 2]), rows[:, 0], -(rows[:, 1] ** 2)]
    )
    chances = softmax(scores[:, :classes], axis=1)
    y = np.array(list("abcd"))[(chances.cumsum(axis=1) < rng.random((6000, 1))).sum(axis=1)]
    model = KernelEnsembleClassifier(terms=terms).fit(rows[:3000], y[:3000])
    found = log_loss(y[3000:], model.predict_proba(rows[3000:]))
    assert found < 1.06 * log_loss(y[3000:], chances[3000:])
    assert found == pytest.approx(model.validation_loss_[-1] / 2, rel=0.1)
    assert log_loss(y[:3000], model.loo_predictions_) == pytest.approx(
        model.validation_loss_[-1] / 2, rel=1e-4
    )
    margins = model.decision_function(rows)
    assert_allclose(
        model.effects(rows, "b").sum(axis=1), margins if classes == 2 else margins[:, 1]
    )
    if classes == 2:
        assert_allclose(expit(margins), model.predict_proba(rows)[:, 1])


@pytest.mark.parametrize(
    "labels",
    [X[:, 0] > 0.5, np.arange(1000) == 3, np.where(np.arange(1000) < 2, 2, Y > 14)],
    ids=["separable", "one positive", "a class of two rows"],
)
def test_hard_classes_give_sensible_probabilities(labels):
    model = KernelEnsembleClassifier().fit(X, labels)
    chances = model.predict_proba(QUERIES)
    assert_allclose(chances.mean(axis=0), np.bincount(labels) / 1000, atol=0.05)
    assert chances.min() > 0
    assert model.score(X, labels) > 0.9


def test_class_weights_validation_rows_and_scoring():
    labels = pd.Series(np.where(Y > 20, "high", "usual"))
    shares = [
        KernelEnsembleClassifier(class_weight=weight).fit(X, labels).predict_proba(X)[:, 0].mean()
        for weight in (None, "balanced")
    ]
    assert shares[0] < shares[1]
    model = KernelEnsembleClassifier().fit(X[:700], labels[:700], X_val=X[700:], y_val=labels[700:])
    assert model.validation_loss_[-1] == pytest.approx(
        2 * log_loss(labels[700:], model.predict_proba(X[700:])), rel=1e-3
    )
    assert "log loss" in model.summary()
    assert (
        cross_val_score(KernelEnsembleClassifier(), X, labels, scoring="roc_auc", cv=2).min() > 0.95
    )
    with pytest.raises(ValueError, match="continuous"):
        KernelEnsembleClassifier().fit(X, Y)


@pytest.mark.parametrize("shape", ["peak", "growth", "saddle"])
@pytest.mark.parametrize(
    "model",
    [KernelEnsembleRegressor(), KernelEnsembleRegressor(terms="additive"), KernelRegressor()],
    ids=repr,
)
def test_bands_cover_the_mean_and_its_gradient(model, shape):
    mean, gradient, width = np.mean(
        [bands.measure(shape, 300, seed, model) for seed in range(10)], axis=0
    )
    assert 0.9 < mean < 0.995
    assert gradient > 0.9
    assert width < 2 * bands.NOISE


@pytest.mark.parametrize("loud", [0, 1.5])
@pytest.mark.parametrize("model", [KernelEnsembleRegressor(), KernelRegressor(degree=1)], ids=repr)
def test_bands_cover_a_straight_slope_and_uneven_noise(model, loud):
    rng, means, slopes = np.random.default_rng(0), [], []
    for _ in range(8):
        rows = rng.uniform(-2, 2, (300, 2))
        truth = np.sin(2 * rows[:, 0]) + rows[:, 1]
        model.fit(rows, truth + rng.normal(0, 0.2 + loud * (rows[:, 0] > 1)))
        lower, upper = model.confidence_interval(rows)
        least, most = model.confidence_interval(rows, gradient=True)
        means.append((lower < truth) & (truth < upper))
        slopes.append((least[:, 1] < 1) & (most[:, 1] > 1))
    assert min(np.mean(means), np.mean(slopes)) > 0.88


@each_kind
def test_a_band_widens_for_an_unseen_label(terms):
    frame = pd.DataFrame({"x": X[:, 3], "kind": np.resize(list("uvw"), 1000)})
    model = KernelEnsembleRegressor(terms=terms).fit(
        frame, X[:, 3] + X[:, 4] + 3 * (frame.kind == "u")
    )
    seen, unseen = (np.ptp(model.confidence_interval(frame[:1].assign(kind=k))) for k in "uz")
    assert unseen > 3 > 1 > seen


def test_bands_allow_for_groups():
    rng, inside = np.random.default_rng(0), []
    for _ in range(15):
        groups = np.repeat(np.arange(80), 8)
        x = rng.uniform(size=(80, 1))[groups]
        y = np.sin(4 * x[:, 0]) + rng.normal(0, 0.3, 80)[groups] + rng.normal(0, 0.1, 640)
        lower, upper = KernelEnsembleRegressor().fit(x, y, groups=groups).confidence_interval(x)
        inside.append((lower < np.sin(4 * x[:, 0])) & (np.sin(4 * x[:, 0]) < upper))
    assert np.mean(inside) > 0.9


@pytest.mark.parametrize(
    "doses", [[0, 1, 2, 3, 4, 5], [0, 1, 3, 10, 30, 100], [0.01, 0.1, 1, 10, 100]]
)
def test_a_local_line_rises_between_replicated_doses(doses):
    x, half = np.repeat(doses, 10) * 1.0, np.median(doses)
    y = x / (x + half) + np.random.default_rng(0).normal(0, 0.02, len(x))
    grid = np.interp(np.linspace(0, len(doses) - 1, 200), range(len(doses)), doses)[:, None]
    model = KernelRegressor(degree=1).fit(x[:, None], y)
    assert model.predict_gradient(grid).min() > 0
    assert rmse(model.predict(grid) - (grid / (grid + half))[:, 0]) < 0.06


@pytest.mark.parametrize("seed", [2, 5])
def test_a_heavy_class_of_one_row_does_not_veto_the_others(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(150, 3))
    y = np.r_[2, X[1:, 0] + 0.5 * rng.normal(size=150)[1:] > 0]
    model = KernelEnsembleClassifier(terms="additive", class_weight="balanced").fit(X, y)
    assert model.score(X, y) > 0.75


def test_the_mean_is_no_more_in_doubt_than_a_new_row():
    X, y = tables.REGRESSION[1].load()
    model = KernelEnsembleRegressor().fit(X, y)
    of_mean = np.ptp(model.confidence_interval(X, 0.95), axis=0)
    assert (of_mean < np.ptp(model.predict_interval(X, 0.95), axis=0)).all()
