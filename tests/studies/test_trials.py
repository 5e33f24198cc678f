import errno
import json
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numba.core.compiler_lock import global_compiler_lock
from sklearn.linear_model import LogisticRegression

import evoprot
from evoprot import compare, variants
from evoprot.formats.store import Store
from evoprot.plugin.registry import Provider, Registry
from evoprot.studies.trials import Result


@pytest.fixture
def run(grid, planted, tmp_path):
    """Two variants on two splits."""
    X, y = planted
    return partial(compare, variants=grid, X=X, y=y, cv=2, store=tmp_path)


def test_a_stored_study_comes_back_whole(run, assert_same):
    first, again = run(), run()
    assert (first.n_reused, again.n_reused) == (0, 4)
    assert_same(first, again)
    assert first.trials.seconds.equals(again.trials.seconds)


def test_only_what_is_new_runs(run, grid, small):
    run()
    assert run(variants=grid | variants(small, population_size=[4])).n_reused == 4
    assert run(repeats=2, seeds=2, floor=True).n_reused == 4
    assert run(variants={"renamed": grid["rank"].set_params(n_jobs=2)}).n_reused == 2


def test_other_data_or_settings_run_again(run, grid, planted):
    run()
    X, y = planted
    nudged = X.copy()
    nudged[30, 15] += 1e-9
    for change in (
        {"X": nudged},
        {"X": pd.DataFrame(X).add_prefix("gene")},
        {"y": 1 - y},
        {"groups": range(60)},
        {"random_state": 1},
        {"evaluations": 41},
        {"variants": variants(grid["rank"], selection__pressure=[1.1])},
    ):
        assert run(**change).n_reused == 0, list(change)


def test_other_covariates_or_batches_run_again(run, small):
    data = evoprot.simulate(24, 30)
    grid = {"adjusted": small.set_params(covariates=["age"])}

    def reused(ages, batches):
        X, batches = data.X.assign(age=ages), pd.Series(batches, data.X.index)
        return run(variants=grid, X=replace(data, X=X, batches=batches), y=None).n_reused

    ages = np.arange(24)
    assert [reused(ages, ages // 12), reused(ages, ages // 12)] == [0, 2]
    assert [reused(ages % 5, ages // 12), reused(ages, ages // 8)] == [0, 0]


def test_changed_code_or_a_new_version_runs_again(run, monkeypatch):
    run()
    rank = type(evoprot.component("selection", "rank"))
    monkeypatch.setattr(rank, "select", lambda self, merit, count, context: [0] * count)
    assert run().n_reused == 2
    monkeypatch.setattr(Registry, "provider_of", lambda self, cls: Provider("evoprot", "99"))
    assert run().n_reused == 0


def test_an_edited_function_runs_again(run, small):
    def study(power):
        return run(variants=variants(small, fitness=[lambda X, y: (X**power).mean()]))

    assert [study(power).n_reused for power in (1, 2, 1)] == [0, 0, 2]


PRIOR = pd.Series(np.arange(30.0))


@pytest.mark.parametrize(
    "fitness",
    [
        lambda X, y, context: PRIOR.add(1)[context.panel].sum(),
        lambda X, y, context: globals()["PRIOR"][context.panel].sum(),
    ],
)
def test_a_changed_value_that_a_fitness_reads_runs_again(run, small, monkeypatch, fitness):
    grid = variants(small, fitness=[fitness])
    assert run(variants=grid).failures.empty
    monkeypatch.setitem(globals(), "PRIOR", -PRIOR)
    assert run(variants=grid).n_reused == 0


def test_what_a_killed_study_left_half_written_goes(run, tmp_path):
    (leftover := tmp_path / f".{'0' * 32}.json.{'a' * 32}.partial").write_text("{")
    run()
    assert not leftover.exists()


def test_a_failed_trial_is_tried_again(run):
    assert [run(variants={"a": LogisticRegression(C=-1)}).n_reused for _ in "12"] == [0, 0]


def test_seconds_leave_out_compiling(run, small, monkeypatch):
    clock, skipped = time.perf_counter, []
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + 1000 * len(skipped))

    def fitness(X, y):
        if len(skipped) < 15:  # This lasts into the second generation.
            with global_compiler_lock, global_compiler_lock:
                skipped.append(True)
        return X.sum()

    study = run(variants=variants(small, fitness=[fitness]), store=None)
    assert len(skipped) == 15
    assert study.trials.seconds.between(0, 500).all()
    assert study.runs.seconds.between(0, 500).all()


def test_ctrl_c_loses_no_finished_trial(run):
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(progress=interrupt)
    assert run().n_reused == 3


def test_damaged_trials_run_again(run, tmp_path, assert_same):
    whole = run()
    empty, cut, swapped, intact = sorted(tmp_path.glob("*.json"))
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:200])
    swapped.write_bytes(intact.read_bytes())
    mended = run()
    assert (mended.n_reused, run().n_reused) == (1, 4)
    assert_same(whole, mended)


def test_no_flipped_bit_is_read_as_another_result(run, tmp_path):
    run()
    path, rng, store = next(tmp_path.glob("*.json")), random.Random(0), Store(tmp_path)
    raw, truth = path.read_bytes(), repr(store.get(path.stem))
    for position in set(range(len(raw))) - {raw.index(b'"version": ') + 11}:
        flipped = bytearray(raw)
        flipped[position] ^= 1 << rng.randrange(8)
        path.write_bytes(flipped)
        assert repr(store.get(path.stem)) in ("None", truth)


def test_a_newer_format_is_refused(run, tmp_path):
    run()
    path = next(tmp_path.glob("*.json"))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 99}))
    with pytest.raises(evoprot.InputError, match="Upgrade evoprot"):
        run()


def test_the_first_format_opens(tmp_path):
    (tmp_path / "key.json").write_text(
        '{"format": "evoprot trial", "version": 1, "checksum": 1860067544, '
        '"result": {"wrong": [1, 0], '
        '"panel": {"$tuple": ["a"]}, "n_features": 9, "search_score": 0.5, "evaluations": 4, '
        '"stop_reason": "x", "random_state": 3, "seconds": 1.0, "steps": null, "failure": null}}'
    )
    assert Result.of(Store(tmp_path).get("key")) == Result(None, ("a",), 9, 0.5, 4, "x", 3, 1.0)


def refuse(code):
    def fail(*args):
        raise OSError(code, os.strerror(code))

    return fail


def test_a_full_disk_loses_nothing(run, tmp_path, monkeypatch, assert_same):
    def fill_and_free(done, total):
        if done == 1:
            monkeypatch.setattr(os, "fsync", refuse(errno.ENOSPC))
        if done == 3:
            assert len(list(tmp_path.iterdir())) == 1
            monkeypatch.undo()

    with pytest.warns(UserWarning, match="No space left") as caught:
        study = run(progress=fill_and_free)
    assert sum("store" in str(warning.message) for warning in caught) == 1
    assert_same(study, resumed := run())
    assert resumed.n_reused == 4


def test_a_read_only_store_serves_what_it_has_and_refuses_more(run, tmp_path, monkeypatch):
    run()
    if os.name == "posix" and os.geteuid():
        tmp_path.chmod(0o500)
    else:  # permissions do not bind root
        monkeypatch.setattr(os, "fsync", refuse(errno.EROFS))
    try:
        assert run().n_reused == 4
        with pytest.raises(evoprot.InputError, match="cannot be written to"):
            run(seeds=2, progress=pytest.fail)
    finally:
        tmp_path.chmod(0o700)


def test_a_file_is_no_store(run, tmp_path):
    (file := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(evoprot.InputError, match="is a file"):
        run(store=file)
    assert file.read_text() == "mine"


def test_the_users_files_in_the_folder_stay(run, tmp_path):
    for name in ("README.txt", "model.json"):
        (tmp_path / name).write_text("mine")
    run()
    assert {(tmp_path / name).read_text() for name in ("README.txt", "model.json")} == {"mine"}


def test_two_studies_at_once(run, assert_same):
    with ThreadPoolExecutor(2) as pool:
        studies = list(pool.map(lambda seeds: run(seeds=seeds), (3, 4)))
    assert_same(studies[0], run(seeds=3, store=None))
    assert_same(studies[1], again := run(seeds=4))
    assert again.n_reused == 16


def test_data_sets_share_no_seed_whatever_their_names_and_order():
    search = evoprot.PanelSearch(population_size=10, max_features=2)
    first, second = (evoprot.simulate(20, 200, random_state=seed) for seed in range(2))

    def seeds(sets):
        study = evoprot.compare({"default": search}, sets, cv=2, evaluations=20)
        return study.trials.groupby("dataset").random_state.agg(set)

    together = seeds({"a": first, "b": second})
    assert len(together["a"] | together["b"]) == 4
    assert seeds({"renamed": second})["renamed"] == together["b"]
