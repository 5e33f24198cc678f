"""One result, wherever the trials run and whoever is killed."""

import os
import random
import signal
import subprocess
import sys
import time

import pytest

import evoprot
from evoprot.evaluation.parallel import cluster

pytestmark = pytest.mark.skipif(os.name != "posix", reason="kills by signal")


@pytest.fixture(params=["processes", "dask"])
def workers(request):
    return cluster(request.getfixturevalue("scheduler") if request.param == "dask" else None)


def test_workers_agree_with_one_process_though_one_is_killed(
    workers, grid, small, planted, tmp_path, assert_same
):
    driver, trigger = os.getpid(), tmp_path / "trigger"

    class Mortal(evoprot.Selection):  # known to this process only, as in a notebook
        def select(self, merit, count, context):
            if os.getpid() != driver:
                try:
                    trigger.unlink()
                    os.kill(os.getpid(), signal.SIGKILL)
                except FileNotFoundError:
                    pass
            return context.rng.integers(len(merit), size=count)

    grid |= evoprot.variants(small, selection=[Mortal()], fitness=[lambda X, y: X[y == 1].mean()])
    serial = evoprot.compare(grid, *planted, repeats=2)
    trigger.touch()
    with workers:
        parallel = evoprot.compare(grid, *planted, repeats=2, n_jobs=2)
    assert not trigger.exists()
    assert parallel.failures.empty
    assert_same(serial, parallel)


def test_assess_runs_on_a_cluster(small, planted, scheduler):
    serial = evoprot.assess(small, *planted, cv=3)
    with cluster(scheduler):
        assert evoprot.assess(small, *planted, cv=3).predictions.equals(serial.predictions)


STUDY = """
import evoprot

def spread(X, y):
    return X[y == 1].std()

def study(store, progress=None):
    search = evoprot.PanelSearch(population_size=10).set_params(stop__limit=2)
    grid = evoprot.variants(search, fitness=["linear", spread])
    return evoprot.compare(grid, evoprot.simulate(30, 100), store=store, progress=progress)
"""
DRIVER = """
import sys
from evoprot.evaluation.parallel import cluster
with cluster(sys.argv[2] or None):
    study(sys.argv[1], lambda done, total: (print(done, flush=True), done == 49 and input()))
"""


def test_a_killed_driver_resumes(tmp_path, scheduler, assert_same):
    rng, kept = random.Random(0), 0
    for address in ("", scheduler):
        command = [sys.executable, "-c", STUDY + DRIVER, tmp_path, address]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as driver:
            try:
                assert int(driver.stdout.readline()) == kept
                for _ in range(rng.randint(3, 12)):
                    reported = int(driver.stdout.readline())
                time.sleep(rng.uniform(0, 0.01))
            finally:
                driver.kill()
        kept = len(list(tmp_path.glob("*.json")))
        assert reported <= kept < 50
    exec(STUDY, script := {"__name__": "__main__"})
    resumed = script["study"](tmp_path)
    assert resumed.n_reused == kept
    assert_same(resumed, script["study"](None))
