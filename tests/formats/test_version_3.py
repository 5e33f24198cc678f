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
