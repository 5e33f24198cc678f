import functools
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import evoprot
from evoprot.cli.process import NO_IDLE_THREADS
from evoprot.evaluation import parallel
from evoprot.evaluation.parallel import cluster, run_tasks
from tests.toys import mean_gap, small_search


@pytest.fixture(params=["processes", "forks", "dask"])
def workers(request, monkeypatch):
    """Two workers for `run_tasks(..., n_jobs=2)`."""
    if request.param == "forks" and sys.platform != "linux":
        pytest.skip("Only Linux forks.")
    monkeypatch.setattr(parallel, "can_fork", lambda: request.param == "forks")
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


def test_what_a_worker_cannot_import_is_named(monkeypatch):
    helper = functools.cache(lambda: 0)
    helper.__module__, helper.__qualname__ = "__main__", "cached_helper"
    monkeypatch.setattr(sys.modules["__main__"], "cached_helper", helper, raising=False)
    monkeypatch.setattr(parallel, "can_fork", lambda: False)
    with pytest.raises(evoprot.InputError, match=r"cannot import.*cached_helper"):
        list(run_tasks(pow, helper, [1, 2], n_jobs=2))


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


def test_a_thread_that_fails_or_starts_late_leaves_the_workers_of_another_alone():
    def wrong():
        with pytest.raises(ZeroDivisionError):
            list(run_tasks(lambda top, bottom: top / bottom, 1, [0], n_jobs=2))
        search = small_search(fitness=mean_gap, n_jobs=3)
        return search.fit(data.X, data.y).panel_.tolist()

    data = evoprot.simulate(30, 100)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()  # With a second thread, no worker is a fork.
        results = run_tasks(pow, 2, range(30), n_jobs=2)
        first = next(results)
        panel = pool.submit(wrong).result()
        assert dict([first, *results]) == {task: 2**task for task in range(30)}
    assert panel == small_search(fitness=mean_gap).fit(data.X, data.y).panel_.tolist()


def alone(code):
    """Start a script in a process without the idle threads of libraries."""
    command, environment = [sys.executable, "-c", code], os.environ | NO_IDLE_THREADS
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)


only_linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")

UNLISTED_THREAD = """
import ctypes, threading
from evoprot.evaluation.parallel import can_fork
print(can_fork())
libc = ctypes.CDLL(None)
libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None)
print(threading.active_count(), can_fork())
"""


@only_linux
def test_a_thread_that_python_does_not_list_rules_out_forks():
    assert alone(UNLISTED_THREAD).communicate()[0].split() == ["True", "1", "False"]


@only_linux
def test_a_lock_that_another_thread_holds_hangs_no_worker():
    def holding():
        with np.random.get_bit_generator().lock:
            is_held.set()
            is_done.wait(60)

    is_held, is_done = threading.Event(), threading.Event()
    threading.Thread(target=holding).start()
    is_held.wait()
    try:
        assert len(list(run_tasks(lambda *_: np.random.rand(), None, range(2), n_jobs=2))) == 2
    finally:
        is_done.set()


IN_A_TERMINAL = """
import io, os, sys
from evoprot.cli import main
sys.stderr = type("Screen", (io.StringIO,), {"isatty": lambda _: True})()
os.environ["TERM"] = "xterm"
threads = lambda: len(os.listdir("/proc/self/task"))
os.register_at_fork(before=lambda: print("threads:", threads(), flush=True))
main(["run", "data.npz", "--jobs", "2", "--repeats", "1", "--no-baselines"])
"""


@only_linux
def test_the_command_forks_its_workers_while_it_shows_progress(tmp_path):
    np.savez(tmp_path / "data.npz", X=np.random.default_rng(0).random((30, 20)), y=[0, 1] * 15)
    command = [sys.executable, "-c", IN_A_TERMINAL]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [line for line in done.stdout.splitlines() if "threads:" in line] == ["threads: 1"] * 2


@only_linux
def test_forks_end_with_their_parent():
    code = (
        "import time; from evoprot.evaluation.parallel import in_forks\n"
        "for _ in in_forks(time.sleep, 2, iter([0, 100, 100]), []): print(flush=True)"
    )
    with alone(code) as parent:
        parent.stdout.readline()
        assert len(psutil.Process(parent.pid).children()) == 2
        parent.kill()
        parent.communicate(timeout=20)  # This waits for all that hold its output.


@only_linux
def test_threads_of_a_worker_can_fit(monkeypatch):
    def fit_on_a_thread(data, _):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(evoprot.PanelSearch().fit, data.X, data.y).result().panel_.tolist()

    monkeypatch.setattr(parallel, "can_fork", lambda: True)
    data = evoprot.simulate(30, 100)
    assert dict(run_tasks(fit_on_a_thread, data, [0], n_jobs=2)) == {0: fit_on_a_thread(data, 0)}


OWN_PLUGIN = """
import multiprocessing, evoprot
def is_in_a_fork(*arguments):
    return float(type(multiprocessing.current_process()).__name__ == "ForkProcess")
search = evoprot.PanelSearch(fitness=is_in_a_fork, population_size=4)
grid = evoprot.variants(search, selection=["rank", "roulette"])
study = evoprot.compare(grid, evoprot.simulate(20, 30), cv=2, evaluations=8, n_jobs=2)
print(*set(study.trials["search_score"]))
"""


@only_linux
def test_a_users_plugin_gets_forks_as_the_built_in_ones_do():
    assert alone(OWN_PLUGIN).communicate()[0].split() == ["1.0"]
