import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
import psutil
import pytest
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info, threadpool_limits

import evoprot
from evoprot.evaluation import parallel
from evoprot.evaluation.parallel import cluster, run_tasks


@pytest.fixture(params=["processes", "forks", "dask"])
def workers(request, monkeypatch):
    """Two workers for `run_tasks(..., n_jobs=2)`."""
    if request.param == "forks" and sys.platform != "linux":
        pytest.skip("Only Linux forks.")
    monkeypatch.setattr(parallel, "can_fork", lambda modules: request.param == "forks")
    address = request.getfixturevalue("scheduler") if request.param == "dask" else None
    with cluster(address):
        yield request.param


def test_every_task_comes_back_with_its_result(workers):
    def total(X, row):
        return X[row].sum(), os.getpid()

    X = np.asfortranarray(np.arange(200_000.0).reshape(20, -1))
    results = dict(run_tasks(total, X, range(20), n_jobs=2))
    assert [results[row][0] for row in range(20)] == X.sum(axis=1).tolist()
    assert os.getpid() not in {pid for _, pid in results.values()}


def test_the_data_are_sent_once(workers):
    class Counted:
        def __reduce__(self):
            sent.append(1)
            return np.ones, (3,)

    sent = []
    assert len(list(run_tasks(lambda data, task: task, Counted(), range(10), n_jobs=2))) == 10
    assert len(sent) == 1


def test_blas_keeps_to_one_thread_and_is_restored():
    def threads(*_):
        return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    with threadpool_limits(2):
        assert list(run_tasks(threads, None, [0])) == [(0, 1)]
        assert threads() == 2


def test_an_error_in_a_task_reaches_the_caller(workers):
    with pytest.raises(ZeroDivisionError):
        list(run_tasks(lambda top, bottom: top / bottom, 1, [0], n_jobs=2))


def test_a_task_that_always_kills_its_worker_harms_no_other(workers):
    def fragile(_, task):
        if task == 0:
            time.sleep(1)  # Dask gives up on a worker that dies while it is still starting
            os.kill(os.getpid(), signal.SIGKILL)
        return task

    results = run_tasks(fragile, None, range(6), n_jobs=2, if_crashed=lambda task: "crashed")
    assert sorted(results) == [(0, "crashed"), *((task, task) for task in range(1, 6))]


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_wrong_n_jobs_is_refused(n_jobs):
    with pytest.raises(evoprot.InputError, match="n_jobs"):
        run_tasks(pow, 2, [1], n_jobs)


def test_what_cannot_travel_is_named():
    with pytest.raises(evoprot.InputError, match=r"cannot be sent.*lock"):
        run_tasks(pow, threading.Lock(), [1], n_jobs=2)


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(evoprot.InputError, match=r'pip install "\.\[dask\]"'), cluster("tcp://x:1"):
        pass


def test_a_scheduler_that_does_not_answer_is_named():
    dask = pytest.importorskip("dask")
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(evoprot.InputError, match="No Dask scheduler"), cluster(address):
            pass


@pytest.mark.parametrize("backend", ["multiprocessing", "threading", "sequential"])
def test_any_joblib_backend_may_be_active(backend):
    with joblib.parallel_config(backend=backend):
        assert dict(run_tasks(pow, 2, [3, 4], n_jobs=2)) == {3: 8, 4: 16}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")
def test_only_our_own_code_is_forked(monkeypatch):
    forked, in_forks = [], parallel.in_forks
    monkeypatch.setattr(parallel, "in_forks", lambda *args: forked.append(1) or in_forks(*args))
    data = evoprot.simulate(30, 600)
    piped = make_pipeline(evoprot.Normalise(), evoprot.PanelSearch())
    one, two = (evoprot.assess(piped, data, cv=2, n_jobs=n, baselines=True) for n in (1, 2))
    assert one.predictions.equals(two.predictions)
    evoprot.compare({"piped": piped}, data, cv=2, evaluations=400, n_jobs=2)
    assert len(forked) == 2
    foreign = evoprot.PanelSearch(fitness=lambda X, y: X.sum(), population_size=4)
    evoprot.assess(foreign, data, cv=2, n_jobs=2)
    assert len(forked) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")
def test_forks_end_with_their_parent():
    code = (
        "import time; from evoprot.evaluation.forks import in_forks\n"
        "for _ in in_forks(time.sleep, 2, iter([0, 100, 100]), []): print(flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert len(psutil.Process(parent.pid).children()) == 2
        parent.kill()
        parent.communicate(timeout=20)  # which waits for all that hold its output


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")
def test_threads_of_a_worker_can_fit():
    def fit_on_a_thread(data, _):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(evoprot.PanelSearch().fit, data.X, data.y).result().panel_.tolist()

    data = evoprot.simulate(30, 100)
    ((_, panel),) = parallel.in_forks(partial(fit_on_a_thread, data), 1, iter([0]), [])
    assert panel == fit_on_a_thread(data, 0)
