"""Files of format version 3 open in every release. Never write the folder `3/` anew."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evoprot
from tests.formats.test_version_1 import X, Y, search
from tests.formats.test_version_2 import KNOWN
from tests.toys import Watcher

FOLDER = Path(__file__).parent / "3"
WAVES = pd.DataFrame(np.exp(np.sin(np.outer(np.arange(1, 9), [1, 2**0.5, 3**0.5, 5**0.5]))))
KINDS = ["shapes", "neighbours", "plain", "ordered", "formula", "groups", "tuned"]


@pytest.mark.parametrize("name", ["locked", "ratios", "number", "survival"])
def test_a_model_answers_as_it_did(name):
    expected = json.loads((FOLDER / "answers.json").read_text())[name]
    calls = evoprot.call(evoprot.load(FOLDER / f"{name}.json"), KNOWN)
    np.testing.assert_allclose(calls.select_dtypes(float), expected, atol=1e-5)


@pytest.mark.parametrize("version", ["2", "3"])
def test_a_model_refuses_a_marker_in_another_unit(version):
    model, table = evoprot.load(FOLDER.parent / version / "number.json"), KNOWN[:2].copy()
    table.iloc[0, table.columns.get_loc(float(model.markers_.index[0]))] *= 1000
    assert evoprot.call(model, table)["call"].isna().tolist() == [True, False]


def test_a_study_opens_whole(tmp_path):
    study = evoprot.load(FOLDER / "study.json")
    summary = study.summary.loc[["genetic", "pareto", "random search"]]
    np.testing.assert_allclose(summary.search_score, [1.307089, 1.18557, 1.137203], atol=1e-6)
    np.testing.assert_allclose(summary.hypervolume, [0.194367, 0.145839, 0.097596], atol=1e-6)
    assert (len(study.trials), len(study.fronts), study.evaluations) == (6, 10, 30)
    assert "The widest gap in balanced error is 16.7 points" in study.verdict
    assert "pareto" in study.to_latex("tests")
    evoprot.save(study, tmp_path / "again.json")
    assert str(evoprot.load(tmp_path / "again.json")) == str(study)


@pytest.mark.parametrize("name", KINDS)
def test_a_model_of_each_kind_predicts_as_it_did(name):
    expected = json.loads((FOLDER / "probabilities.json").read_text())[name]
    model = evoprot.load(FOLDER / f"{name}.json")
    np.testing.assert_allclose(model.predict_proba(WAVES.add_prefix("p")), expected, atol=1e-5)


def test_a_checkpoint_resumes(tmp_path):
    ran, path = [], shutil.copy(FOLDER / "checkpoint.json", tmp_path)
    search().fit(X, Y, checkpoint=path, observers=[Watcher(lambda run: ran.append(run.generation))])
    assert ran == [3]


def test_a_configuration_and_a_record_give_their_search():
    record = evoprot.RunRecord.read(FOLDER / "run.json")
    record.check_data(X, Y)
    assert record.search().settings() == search().settings()
    assert evoprot.load_config(FOLDER / "search.toml").settings() == search().settings()


def test_a_stored_trial_is_read():
    assert evoprot.load(FOLDER / "trials").evaluations.tolist() == [16, 16]
