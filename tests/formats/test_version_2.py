"""Files of format version 2 open in every release. Never write the folder `2/` anew."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import evoprot
from evoprot.formats.store import Store
from evoprot.studies.trials import Result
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


def test_a_record_gives_its_search():
    record = evoprot.RunRecord.read(FOLDER / "run.json")
    record.check_data(X, Y)
    assert record.search().settings() == search().settings()


def test_a_stored_trial_is_read():
    keys = [file.name.partition(".")[0] for file in (FOLDER / "trials").glob("*.json")]
    results = [Result(**Store(FOLDER / "trials").get(key)) for key in keys]
    assert [result.evaluations for result in results] == [16, 16]
