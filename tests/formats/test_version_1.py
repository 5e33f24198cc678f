"""Files of format version 1 open in every release. Never write the folder `1/` anew."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evoprot
from evoprot.formats.versions import CHECKPOINT
from evoprot.plugin.registry import Entry, installed
from evoprot.plugin.stored import stored_class
from tests.toys import Watcher

FOLDER = Path(__file__).parent / "1"
Y = np.array(["control", "case"] * 6)
MZ = 2000.5 + np.arange(120)
WAVES = (
    10
    + 5 * np.sin(MZ / 4)
    + np.cos(np.outer(np.arange(1, 13), MZ))
    + np.outer(Y == "case", MZ > 2080)
)
X = pd.DataFrame(WAVES.round(3), columns=MZ)


def search():
    return evoprot.PanelSearch(
        population_size=4, max_features=3, stop={"name": "generations", "limit": 3}
    )


@pytest.mark.parametrize("fitness", ["linear", "leader_clustering", "mlp", "knn"])
def test_a_model_predicts_as_it_did(fitness):
    expected = json.loads((FOLDER / "probabilities.json").read_text())[fitness]
    model = evoprot.load(FOLDER / f"{fitness}.json")
    np.testing.assert_allclose(model.predict_proba(X)[:, 0], expected, atol=1e-5)


def test_a_checkpoint_resumes(tmp_path):
    ran, path = [], shutil.copy(FOLDER / "checkpoint.json", tmp_path)
    search().fit(X, Y, checkpoint=path, observers=[Watcher(lambda run: ran.append(run.generation))])
    assert ran == [2, 3]


def test_a_configuration_and_a_record_give_their_search():
    record = evoprot.RunRecord.read(FOLDER / "run.json")
    record.check_data(X, Y)
    assert record.search().settings() == search().set_params(fitness="linear").settings()
    assert evoprot.load_config(FOLDER / "search.toml").settings() == record.search().settings()


def test_a_record_of_the_command_takes_the_same_values_as_float32(tmp_path):
    narrow = X.astype(np.float32)
    evoprot.RunRecord.of(search(), narrow.astype(float), Y).write(path := tmp_path / "run.json")
    digests = json.loads(path.read_text())["data"]
    old = json.loads((FOLDER / "run.json").read_text())
    path.write_text(json.dumps(old | {"data": digests, "options": {"reading": {}}}))
    evoprot.RunRecord.read(path).check_data(narrow, Y)


def test_a_stored_trial_is_read():
    trials = evoprot.load(FOLDER / "trials")
    assert trials.evaluations.tolist() == [16, 16]
    assert trials.wrong.tolist() == [[1, 1], [2, 2]]


@pytest.fixture
def with_a_new_parameter(monkeypatch):
    """As if a release had given `replace_gene` one more."""
    old = installed().find("mutation", "replace_gene")

    class ReplaceGene(old.cls):
        added: int = 7

    entries = [Entry(old.name, ReplaceGene, old.provider)]
    monkeypatch.setitem(installed()._entries, "mutation", entries)


def test_a_checkpoint_outlives_a_new_parameter_with_a_default(tmp_path, with_a_new_parameter):
    path = shutil.copy(FOLDER / "checkpoint.json", tmp_path)
    with pytest.raises(evoprot.InputError, match="differs in mutation"):
        search().set_params(mutation__added=8).fit(X, Y, checkpoint=path)
    test_a_checkpoint_resumes(tmp_path)


def test_a_checkpoint_of_today_outlives_a_new_parameter_too(tmp_path, request):
    path = tmp_path / "checkpoint.json"
    search().fit(X, Y, checkpoint=path)
    request.getfixturevalue("with_a_new_parameter")
    with pytest.raises(evoprot.InputError, match="differs in mutation"):
        search().set_params(mutation__added=8).fit(X, Y, checkpoint=path)
    assert search().fit(X, Y, checkpoint=path).n_generations_ == 3


def test_the_built_ins_keep_the_parameters_that_released_checkpoints_cover():
    old = json.loads((FOLDER / "checkpoint.json").read_text())
    for name, parameters in CHECKPOINT.upgraded(old)["parameters"].items():
        assert set(stored_class(name).parameter_names()) >= set(parameters), name
