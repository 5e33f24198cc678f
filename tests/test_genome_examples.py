"""The examples of genomes that hold more than columns run, and their models can be handed over."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import evoprot

EXAMPLES = sorted((Path(__file__).parent.parent / "examples/genomes").glob("*.py"))
PREDICT = """
import evoprot, numpy as np, pathlib
for file in pathlib.Path().glob("*.json"):
    np.save(file.stem, evoprot.load(file).predictor_.scores(np.load(file.stem + ".npy")))
"""


@pytest.fixture(scope="module")
def results():
    return {path.stem: runpy.run_path(str(path)) for path in EXAMPLES}


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_is_short_predicts_well_and_works_in_assess_and_compare(path, results):
    search, X, y, held_out = map(results[path.stem].get, ("search", "X", "y", "held_out"))
    assert len(path.read_text().splitlines()) < 50
    assert held_out > 0.8
    stop = {"name": "evaluations", "limit": 30}
    brief = type(search)(**search.get_params(deep=False) | {"population_size": 10, "stop": stop})
    assert evoprot.assess(brief, X, y, cv=2, repeats=1).summary["estimate"].notna().any()
    trials = evoprot.compare({"brief": brief}, X, y, cv=2, repeats=1).trials
    assert trials["evaluations"].tolist() == [30, 30]
    if search.param_distributions:
        assert trials["parameters"][0].keys() == search.param_distributions.keys()


def test_their_models_predict_the_same_in_a_new_process(results, tmp_path):
    for name, result in results.items():
        evoprot.save(result["search"], tmp_path / f"{name}.json")
        np.save(tmp_path / name, np.asarray(result["X"]))
    subprocess.run([sys.executable, "-c", PREDICT], cwd=tmp_path, check=True)
    for name, result in results.items():
        expected = result["search"].predictor_.scores(result["X"])
        assert np.array_equal(np.load(tmp_path / f"{name}.npy"), expected)
