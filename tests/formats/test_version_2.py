"""Files of format version 2 open in every release. Never write the folder `2/` anew."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.naive_bayes import GaussianNB

import evoprot
from tests.formats import make_dumps
from tests.formats.test_version_1 import X, Y, search
from tests.toys import Watcher

FOLDER = Path(__file__).parent / "2"
KNOWN = X.assign(age=np.arange(40, 52), sex=list("ffm" * 4))


@pytest.mark.parametrize("name", ["locked", "ratios", "number", "survival"])
def test_a_model_answers_as_it_did(name):
    expected = json.loads((FOLDER / "answers.json").read_text())[name]
    calls = evoprot.call(evoprot.load(FOLDER / f"{name}.json"), KNOWN)
    np.testing.assert_allclose(calls.select_dtypes(float), expected, atol=1e-5)


def test_a_checkpoint_resumes(tmp_path):
    ran, path = [], shutil.copy(FOLDER / "checkpoint.json", tmp_path)
    search().fit(X, Y, checkpoint=path, observers=[Watcher(lambda run: ran.append(run.generation))])
    assert ran == [2, 3]


def test_a_checkpoint_of_a_run_with_batches_resumes_and_then_knows_them(tmp_path):
    path, batches = shutil.copy(FOLDER / "batches.json", tmp_path), np.arange(len(X)) // 4
    assert search().fit(X, Y, batches=batches, checkpoint=path).n_generations_ == 3
    with pytest.raises(evoprot.InputError, match="differs in design"):
        search().fit(X, Y, batches=np.arange(len(X)) // 6, checkpoint=path)


def test_a_record_gives_its_search():
    record = evoprot.RunRecord.read(FOLDER / "run.json")
    record.check_data(X, Y)
    assert record.search().settings() == search().set_params(fitness="linear").settings()


def test_a_stored_trial_is_read():
    trials = evoprot.load(FOLDER / "trials")
    assert trials.evaluations.tolist() == [16, 16]
    assert trials.panel.iloc[0] == ("2032.5", "2060.5")


def test_a_store_gives_the_trials_that_an_upgrade_leaves_valid_and_keeps_the_rest(tmp_path):
    if sklearn.__version__ != "1.9.1":
        pytest.skip("A trial of another version of scikit-learn runs again.")
    store = shutil.copytree(FOLDER / "store", tmp_path / "store")
    stored = {file: file.read_bytes() for file in store.iterdir()}
    first, second = np.arange(12), np.arange(12, 24)
    options = {"cv": [(first, second), (second, first)], "seeds": 1, "evaluations": 12}
    variants = {"search": make_dumps.small(), "bayes": GaussianNB()}
    study = evoprot.compare(variants, make_dumps.X, make_dumps.Y, store=store, **options)
    assert study.n_reused == 2  # The search's trials are of another evoprot.
    assert all(file.read_bytes() == content for file, content in stored.items())
