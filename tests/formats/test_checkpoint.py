import json
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import evoprot
from tests.toys import Watcher, generations, interrupt_after, mean_gap, outcome, small_search

pytestmark = pytest.mark.filterwarnings("ignore:The search was interrupted")

KILLED_RUN = """
import os, signal, sys
import numpy as np
import evoprot
from evoprot.formats import checkpoint

checkpoint.SHARE_OF_TIME = 1e9

class Killer:
    @evoprot.hookimpl
    def evoprot_generation_end(self, context):
        if context.generation == 4:
            os.kill(os.getpid(), signal.SIGKILL)

X, y = np.load("X.npy"), np.load("y.npy")
evoprot.PanelSearch(stop={"name": "generations", "limit": 9}).fit(
    X, y, checkpoint="run.json", observers=[Killer()]
)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_killed_run_resumed_in_another_process_equals_the_uninterrupted_one(planted, tmp_path):
    np.save(tmp_path / "X.npy", planted[0])
    np.save(tmp_path / "y.npy", planted[1])
    killed = subprocess.run([sys.executable, "-c", KILLED_RUN], cwd=tmp_path)
    assert killed.returncode == -signal.SIGKILL
    ran, search = [], evoprot.PanelSearch(stop=generations(9), n_jobs=2)
    search.fit(
        *planted,
        checkpoint=tmp_path / "run.json",
        observers=[Watcher(lambda c: ran.append(c.generation))],
    )
    assert ran == [5, 6, 7, 8, 9]
    assert outcome(search) == outcome(search.fit(*planted))


@pytest.mark.parametrize("encoding", ["mz_list", "binary_mask"])
def test_a_run_interrupted_within_a_generation_resumes_exactly(planted, tmp_path, encoding):
    calls = []

    def fitness(X, y):
        calls.append(1)
        if len(calls) == 50:
            raise KeyboardInterrupt
        return mean_gap(X, y) + np.random.random()

    search = small_search(fitness=fitness, encoding=encoding, random_state=None)
    path = tmp_path / "c"
    assert search.fit(*planted, checkpoint=path).stop_reason_ == "interrupted"
    resumed = outcome(search.fit(*planted, checkpoint=path))
    assert resumed == outcome(search.set_params(random_state=search.seed_).fit(*planted))


def test_a_finished_run_is_not_run_again(planted, tmp_path):
    search, ran = small_search(), []
    first = outcome(search.fit(*planted, checkpoint=tmp_path / "c"))
    assert (
        outcome(search.fit(*planted, checkpoint=tmp_path / "c", observers=[Watcher(ran.append)]))
        == first
    )
    assert not ran


def test_other_data_or_settings_are_refused_and_the_file_is_kept(planted, tmp_path):
    (X, y), path = planted, tmp_path / "c"
    small_search().fit(X, y, checkpoint=path, observers=[interrupt_after(1)])
    stored = path.read_bytes()
    for name, search, rows in [
        ("X", small_search(), (X + 1e-9, y)),
        ("y", small_search(), (X, 1 - y)),
        ("groups", small_search(), (X, y, np.arange(60))),
        ("random_state", small_search(random_state=1), (X, y)),
        ("fitness", small_search().set_params(fitness__target=(1, 2)), (X, y)),
        ("population_size", small_search(population_size=22), (X, y)),
    ]:
        with pytest.raises(evoprot.InputError, match=f"differs in {name}\\."):
            search.fit(*rows, checkpoint=path)
    assert path.read_bytes() == stored


def test_a_damaged_or_newer_checkpoint_is_refused(planted, tmp_path):
    path = tmp_path / "c"
    small_search().fit(*planted, checkpoint=path)
    text = path.read_text()
    newer = json.dumps(json.loads(text) | {"version": 99})
    for content, message in [(text[:-50], "damaged"), ("[]", "not an evoprot"), (newer, "Upgrade")]:
        path.write_text(content)
        with pytest.raises(evoprot.InputError, match=message):
            small_search().fit(*planted, checkpoint=path)


def test_a_failed_write_raises_and_leaves_the_last_checkpoint_whole(planted, tmp_path, monkeypatch):
    path = tmp_path / "c"
    small_search().fit(*planted, checkpoint=path, observers=[interrupt_after(1)])
    stored = path.read_bytes()

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space left") as caught:
        small_search().fit(*planted, checkpoint=path)
    assert caught.value.filename == str(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [stored]


def test_a_changed_value_that_the_fitness_reads_is_refused(planted, tmp_path):
    prior = pd.Series(np.arange(30.0))
    search = small_search(fitness=lambda X, y, context: prior.add(1)[context.panel].sum())
    search.fit(*planted, checkpoint=tmp_path / "c", observers=[interrupt_after(1)])
    prior[29] = 0
    with pytest.raises(evoprot.InputError, match="differs in fitness"):
        search.fit(*planted, checkpoint=tmp_path / "c")
