"""Interrupts, forks, threads and lack of memory."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from bench import workloads

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc and resource limits")


def run(*parts):
    """Run a script in a process of its own, which a fault cannot take the tests down with."""
    script = "import numpy as np, pytest\nfrom loofit import *\nfrom bench.workloads import *\n"
    script += "\n".join(map(textwrap.dedent, parts))
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[1], capture_output=True,
        text=True, timeout=120, check=False, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
    )  # fmt: skip
    assert done.returncode == 0, done.stderr


# Each would take minutes, so one that ignored the interrupt would outlast the timeout.
LONG_CALLS = {
    "path": ("X, y = linear(600, 30_000, 50)", "enet_path(X, y, 0.5, n_threads=2)"),
    "search": ("X, y = linear(2500, 3000, 900)", "model.set_params(loo='exact').fit(X, y)"),
    "loo": ("X, y = linear(3000, 1500, 500)", "loo_residuals(X, y, np.geomspace(0.1, 0.01, 500))"),
    "ensemble": ("X, y = smooth(60_000, 8)", "KernelEnsembleRegressor(exact=True).fit(X, y)"),
    "classifier": (
        "from loofit import KernelEnsembleClassifier; X, y = smooth(300_000, 8)",
        "KernelEnsembleClassifier().fit(X, y.argsort().argsort() // 10_000)",
    ),
    "single": ("X, y = smooth(90_000, 8)", "KernelRegressor(exact=True).fit(X, y)"),
    "predict": (
        "X, y = smooth(15_000, 8); slow = KernelRegressor(bandwidth=1, degree=1).fit(X, y)",
        "slow.predict(np.tile(X, (200, 1)))",
    ),
}


@linux_only
@pytest.mark.parametrize("call", LONG_CALLS)
def test_interrupt(call):
    prepare, long_call = LONG_CALLS[call]
    run(f"""
        import os, signal
        {prepare}
        model = ElasticNetLOO().fit(X[:50, :3], y[:50])
        coef, threads = model.coef_, len(os.listdir("/proc/self/task"))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.7)
        with pytest.raises(KeyboardInterrupt):
            {long_call}
        assert model.coef_ is coef and model.n_features_in_ == 3
        assert len(os.listdir("/proc/self/task")) == threads
    """)


@linux_only
def test_a_forked_child_fits_after_a_threaded_fit(estimator):
    run(f"""
        import os
        X, y = smooth(3000, 3) if "Kernel" in "{estimator.__name__}" else linear(3000, 100, 5)
        fit = lambda: {estimator.__name__}(n_threads=2).fit(X, y).predict(X)
        expected = fit()
        if os.fork() == 0:
            os._exit(0 if (fit() == expected).all() else 1)
        assert os.wait()[1] == 0
    """)


def test_fits_from_several_threads(estimator):
    def fit(seed):
        X, y = workloads.linear(600, 5, 3, seed)
        return estimator(n_threads=2).fit(X, y).predict(X)

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(fit, range(8))), list(map(fit, range(8))))


CAP_MEMORY = """
    import resource, psutil
    cap = psutil.Process().memory_info().vms + 150_000_000
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
"""


@linux_only
def test_running_out_of_memory(estimator):
    run(
        f"""
        model = {estimator.__name__}().fit(*smooth(100, 2))
        X, y = np.broadcast_to(np.arange(5e6)[:, None], (5_000_000, 20)), np.arange(5e6)
        """,
        CAP_MEMORY,
        """
        with pytest.raises(MemoryError):
            model.fit(X, y)
        assert model.n_features_in_ == 2
        assert model.fit(*smooth(100, 3)).n_features_in_ == 3
        """,
    )


@linux_only
def test_input_past_the_limits_is_refused_unread(estimator):
    shapes = [(3 * 10**9, 1), (10, 3 * 10**9)]
    if "Kernel" not in estimator.__name__:
        shapes.append((10**6, 60_000))
    run(
        CAP_MEMORY,
        f"""
        for shape in {shapes}:
            for X in (np.broadcast_to(1.0, shape), np.broadcast_to(np.int8(1), shape)):
                with pytest.raises(ValueError, match="limit"):
                    {estimator.__name__}().fit(X, X[:, 0])
        """,
    )


@linux_only
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_a_memory_map_is_not_copied(dtype, tmp_path):
    """As doubles it would take 240 MB, and the cap covers native memory too."""
    rng = np.random.default_rng(0)
    np.save(tmp_path / "x.npy", rng.integers(-999, 999, (300_000, 100)).astype(dtype))
    run(
        f"""
        X = np.load({str(tmp_path / "x.npy")!r}, mmap_mode="r")
        y = np.random.default_rng(0).normal(X[:, 0], 500)
        """,
        CAP_MEMORY,
        """
        model = LassoLOO(n_threads=1).fit(X, y)
        assert abs(model.coef_[0] - 1) < 0.01 and model.predict(X).shape == y.shape
        with pytest.raises(MemoryError):
            X + np.zeros(100)
        """,
    )


@linux_only
def test_ctrl_c_is_noticed_all_through_a_large_sparse_fit():
    """No stretch without a look at signals is over a quarter of the call's processor time."""
    run("""
        import signal, time, scipy.sparse as sp
        rng, rows = np.random.default_rng(0), 600_000
        columns = (rng.integers(0, 5000, (rows, 50)) + 5000 * np.arange(50)).ravel()
        X = sp.csr_array((rng.random(columns.size), columns, 50 * np.arange(rows + 1)))
        y, noticed = rng.normal(size=rows), [time.thread_time()]
        signal.signal(signal.SIGALRM, lambda *_: noticed.append(time.thread_time()))
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        enet_path(X, y, max_features=1, n_threads=1)
        signal.setitimer(signal.ITIMER_REAL, 0)
        assert np.diff(noticed).max() < (noticed[-1] - noticed[0]) / 4
    """)


@linux_only
@pytest.mark.parametrize("family", ["gaussian", "multinomial", "poisson", "cox", "huber"])
def test_ctrl_c_stops_descent(family):
    run(f"""
        import signal, time
        from bench.families import LASSOS
        from bench.workloads import draw, one_hot
        family, rows = "{family}", {400_000 if family == "gaussian" else 40_000}
        X, y, _, _ = draw((one_hot, rows, 2_100, 200, 1), family=family.replace("huber", "poisson"))
        model, start = LASSOS.get(family, HuberLOO)(n_threads=1), time.process_time()
        assert model.fit(X, y).loo_method_ == "many-fold"
        whole, coef = time.process_time() - start, model.coef_
        signal.signal(signal.SIGPROF, signal.default_int_handler)
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, 0.4 * whole)
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y)
        assert time.process_time() - start < 0.7 * whole and model.coef_ is coef
    """)


@pytest.mark.parametrize("verbose", [False, True])
def test_the_interpreter_exits_cleanly_while_a_thread_fits(verbose):
    run(f"""
        import threading, time

        def fit_for_ever(model, X, y):
            while True:
                model.fit(X, y)

        for model, rows in [(KernelRegressor, 30_000), (LassoLOO, 300), (ElasticNetLOO, 30_000)]:
            arguments = model(verbose={verbose}), *smooth(rows, 8)
            threading.Thread(target=fit_for_ever, args=arguments, daemon=True).start()

        class Lingers:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)

        lingers = Lingers()
        time.sleep(0.3)
    """)


def test_the_default_thread_count_keeps_to_a_quota():
    run("""
        import joblib
        from loofit._inputs import check_threads
        joblib.cpu_count = lambda: 1
        assert check_threads(None) == 1
    """)


def test_verbose_shows_a_bar_and_quiet_shows_nothing(estimator, capsys):
    X, y = workloads.smooth(300, 3)
    quiet = estimator().fit(X, y)
    assert capsys.readouterr() == ("", "")
    np.testing.assert_array_equal(estimator(verbose=True).fit(X, y).predict(X), quiet.predict(X))
    assert "steps" in capsys.readouterr().err


def test_import_loads_no_extra():
    run("import sys; assert not {'matplotlib', 'dask'} & set(sys.modules)")
