"""Files of format version 3 open in every release. Never write the folder `3/` anew."""

import json
from pathlib import Path

import numpy as np
import pytest

import evoprot
from tests.formats.test_version_2 import KNOWN

FOLDER = Path(__file__).parent / "3"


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
