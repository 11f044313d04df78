"""Dask collections and memory maps give the model of the same rows in memory."""

import os
import pickle
from collections import Counter

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone

from bench import workloads
from loofit import ElasticNetLOO, LassoLOO

X, Y = workloads.linear(3_000, 12, 4, snr=0.3)
X[:, 3] += 1e7
W = np.random.default_rng(0).uniform(0, 2, 3_000) * (np.arange(3_000) >= 100)
NAMES = [f"c{j}" for j in range(12)]


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as local, Client(local, set_as_default=False) as c:
        yield c


@pytest.fixture
def on_cluster(cluster):
    # By name: a restarted worker is sent the configuration, and a client in it cannot be pickled.
    # That restart would fail, and the cluster then never close.
    with cluster.as_current(), dask.config.set(scheduler="distributed"):
        yield


def assert_same(found, expected):
    for name in ("coef_", "l1_", "l2_", "loo_error_", "loo_standard_error_", "intercept_"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), 1e-6, 1e-12)
    for name in ("loo_residuals_", "leverage_"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-6)


@pytest.mark.usefixtures("on_cluster")
@pytest.mark.parametrize("chunks", [(3_000, 12), (700, 5), ((0, 1, 99, 0, 2_900), 12)])
def test_however_the_rows_are_chunked(chunks):
    model = ElasticNetLOO().fit(da.from_array(X, chunks), da.from_array(Y, 1_100), W)
    assert isinstance(model.loo_residuals_, da.Array)
    expected = ElasticNetLOO().fit(X, Y, W)
    assert_same(model, expected)
    widths = [np.ptp(fit.predict_interval(X[:1])) for fit in (model, expected)]
    assert widths[0] == pytest.approx(widths[1], rel=0.012)


@pytest.mark.parametrize(
    "options",
    [
        {"positive": True, "penalty_factor": [0, np.inf, *range(1, 11)]},
        {"variant": "corrected", "rule": "1se"},
        {"fit_intercept": False, "standardize": False, "l2": [0, 1]},
        {"loo": "exact", "max_features": 3},
        {"relax": True, "l2": 0},
    ],
)
def test_options_and_targets(options):
    targets, centred = np.column_stack([Y, X[:, 0] + Y]), X - X.mean(axis=0)
    model = ElasticNetLOO(**options).fit(da.from_array(centred, 800), targets, da.from_array(W))
    assert_same(model, ElasticNetLOO(**options).fit(centred, targets, W))


@pytest.mark.parametrize("kind", ["collinear", "sparse", "ridge"])
def test_searches_that_need_another_pass(kind):
    if kind == "collinear":
        X, y = workloads.linear(400, 390, 390, rho=0.9, snr=300)
    elif kind == "ridge":
        X, y = workloads.linear(400, 200, 200, snr=1)
    else:
        X, y = workloads.sparse(400, 380, 60, density=0.01)
        X = X.toarray()
    model = LassoLOO(max_features=120) if kind == "sparse" else ElasticNetLOO()
    passes = []
    lazy = da.from_array(X, (250, -1)).map_blocks(lambda x: passes.append(len(x)) or x, meta=X[:0])
    found = clone(model).fit(lazy, y)
    assert passes.count(250) in (4, 5)
    assert_same(found, model.fit(X, y))


@pytest.mark.usefixtures("on_cluster")
def test_frames_from_parquet_with_unknown_and_empty_partitions(tmp_path):
    table = pd.DataFrame(X, columns=NAMES).assign(y=Y, w=W)
    dd.from_pandas(table, 6).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    lazy, table = lazy[lazy.w > 0.5].loc[600:], table[table.w > 0.5].loc[600:]
    model = LassoLOO().fit(lazy[NAMES], lazy.y, lazy.w)
    expected = LassoLOO().fit(table[NAMES], table.y, table.w)
    assert_same(model, expected)
    np.testing.assert_allclose(
        model.predict(lazy[NAMES]), expected.predict(table[NAMES]), atol=1e-5
    )
    assert expected.summary().startswith(model.summary())


def test_only_the_parquet_columns_in_use_are_read(tmp_path):
    """The bytes of the unused column are overwritten, so reading it fails."""
    table = pd.DataFrame(X, columns=NAMES).assign(y=Y, unused=W)
    dd.from_pandas(table, 3).to_parquet(tmp_path)
    for file in tmp_path.iterdir():
        column = pq.read_metadata(file).row_group(0).column(len(NAMES) + 1)
        with file.open("r+b") as opened:
            opened.seek(column.dictionary_page_offset)
            opened.write(b"\xff" * column.total_compressed_size)
    lazy = dd.read_parquet(tmp_path)
    with pytest.raises(OSError, match="deserialize"):
        lazy.compute()
    model = LassoLOO().fit(lazy[NAMES], lazy.y)
    assert_same(model, LassoLOO().fit(table[NAMES], Y))
    np.testing.assert_allclose(model.predict(lazy[NAMES]), model.predict(table[NAMES]))


def test_y_may_be_cut_differently_or_alone_be_lazy():
    table = pd.DataFrame(X, columns=NAMES)
    lazy, y = dd.from_pandas(table, 4), dd.from_pandas(pd.Series(Y), chunksize=900)
    expected = LassoLOO().fit(table, Y)
    assert_same(LassoLOO().fit(lazy, y), expected)
    assert_same(LassoLOO().fit(table, y), expected)
    assert expected.score(lazy, y) == expected.score(table, Y)


def test_arrays_of_unknown_size():
    keep = da.from_array(W, 500) > 1
    model = LassoLOO().fit(da.from_array(X, (500, 12))[keep], Y[W > 1])
    assert_same(model, LassoLOO().fit(X[W > 1], Y[W > 1]))


def test_three_passes_and_a_pickle_without_the_data():
    reads = Counter()

    def read(block, block_id=None):
        reads[block_id] += 1
        return block

    lazy = da.from_array(X, (1_000, 12)).map_blocks(read, meta=X[:0])
    with dask.config.set(scheduler="sync"):
        model = ElasticNetLOO().fit(lazy, Y)
        lazy_prediction = model.predict(lazy)
        saved = pickle.dumps(model)
    assert list(reads.values()) == [3, 3, 3]
    assert len(saved) < X.nbytes / 5
    np.testing.assert_array_equal(pickle.loads(saved).predict(X), lazy_prediction.compute())


def test_predict_is_lazy_with_one_copy_of_the_model(estimator, on_cluster):
    model = estimator().fit(X[:300, :3], Y[:300])
    lazy = model.predict(da.from_array(X[:, :3], ((0, 1_000, 1_500, 500), 2)))
    graph = dict(lazy.__dask_graph__())
    assert sum(str(key).startswith(estimator.__name__) for key in graph) == 1
    np.testing.assert_array_equal(lazy.compute(), model.predict(X[:, :3]))


@pytest.mark.usefixtures("on_cluster")
def test_a_worker_that_dies_changes_nothing(cluster, tmp_path):
    def read(block, block_id=None):
        if block_id == (4, 0):
            with open(tmp_path / "reads", "a") as log:
                log.write("x")
            if (tmp_path / "reads").stat().st_size == 2:
                os._exit(1)
        return block

    model = ElasticNetLOO().fit(da.from_array(X, (500, 12)).map_blocks(read, meta=X[:0]), Y)
    assert (tmp_path / "reads").stat().st_size > 3
    np.testing.assert_array_equal(model.coef_, ElasticNetLOO().fit(da.from_array(X, 500), Y).coef_)
    cluster.wait_for_workers(2, timeout=60)


@pytest.mark.usefixtures("on_cluster")
def test_refusals():
    bad = pd.DataFrame(X, columns=NAMES).copy()
    bad.loc[2_500, "c7"] = np.inf
    model, lazy = LassoLOO(), da.from_array(X, 500)
    with pytest.raises(ValueError, match=r"X contains infinity.*'c7'.*block 2"):
        model.fit(dd.from_pandas(bad, 3), Y)
    assert not hasattr(model, "n_features_in_")
    with pytest.raises(ValueError, match="y has shape"):
        model.fit(lazy, Y[1:])
    with pytest.raises(ValueError, match="groups cannot be left out blockwise"):
        model.fit(lazy, Y, groups=Y > 0)
    with pytest.raises(ValueError, match="cv cannot be used blockwise"):
        LassoLOO(cv=3).fit(lazy, Y)
    unreadable = da.from_delayed(dask.delayed(divmod)(1, 0), (10**6, 20_000), float)
    with pytest.raises(ValueError, match="too many for a Gram matrix"):
        model.fit(unreadable, unreadable[:, 0])


def test_least_squares_beyond_the_moments_is_the_solvers_failure():
    x = np.linspace(0, 1, 300)
    powers = da.from_array(x[:, None] ** np.arange(1, 13), 100)
    with pytest.raises(RuntimeError, match="too nearly collinear"):
        LassoLOO(l1=0).fit(powers, np.sin(20 * x))


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f8", "g", "i2", ">i4", "u1", "?"])
def test_a_memory_map_gives_the_model_of_its_values(dtype, tmp_path):
    values = (30 * X[:, 4:] + 100).clip(0, 200).astype(dtype) if dtype != "?" else X[:, 4:] > 0
    np.save(tmp_path / "x.npy", values)
    mapped, clean = np.load(tmp_path / "x.npy", mmap_mode="r"), values.astype(float)
    model = LassoLOO().fit(mapped, Y)
    np.testing.assert_array_equal(model.predict_interval(mapped), model.predict_interval(clean))
    assert_same(model, LassoLOO().fit(clean, Y))
