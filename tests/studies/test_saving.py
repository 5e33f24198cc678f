"""A study as a file, and a store as a table."""

import json
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import evoprot
from evoprot import InputError, compare


def assert_comes_back(study, path):
    evoprot.save(study, path)
    loaded = evoprot.load(path)
    names = [field.name for field in fields(study) if field.name not in ("folds", "_searches")]
    for name in [*names, "runs", "logs", "ecdf"]:
        if isinstance(value := getattr(study, name), pd.DataFrame):
            pd.testing.assert_frame_equal(getattr(loaded, name), value, check_exact=True)
        else:
            assert getattr(loaded, name) == value
    for name, folds in study.folds.items():
        np.testing.assert_equal(loaded.folds[name].folds, folds.folds)
    for number, result in enumerate([study, loaded]):
        evoprot.write_study_report(path.with_name(f"{number}.html"), result)
    assert path.with_name("0.html").read_bytes() == path.with_name("1.html").read_bytes()
    return loaded


def test_a_study_comes_back_whole(study, tmp_path):
    assert_comes_back(study, tmp_path / "study.json")


@pytest.mark.parametrize("n_searches", [0, 1])
def test_a_failed_trial_keeps_its_traceback(small, planted, tmp_path, n_searches):
    def faulty_fitness(X, y):
        return 1 / 0

    grid = {"$tuple": LogisticRegression(), "nan": LogisticRegression(C=-1)}
    grid |= {"search": small} if n_searches else {}
    grid["faulty"] = evoprot.PanelSearch(fitness=faulty_fitness, population_size=10)
    loaded = assert_comes_back(compare(grid, *planted, cv=2), tmp_path / "study.json")
    assert "in faulty_fitness\n    return 1 / 0" in loaded.failures.traceback.iloc[-1]


def test_a_changed_or_newer_study_is_refused(study, tmp_path):
    evoprot.save(study, path := tmp_path / "study.json")
    content = json.loads(path.read_text())
    changes = {"crc32": {"winner": "pareto"}, "Upgrade": {"version": 9}, "damaged": {"tables": {}}}
    for message, change in changes.items():
        path.write_text(json.dumps(content | change, indent=4))
        with pytest.raises(InputError, match=message):
            evoprot.load(path)


def test_a_store_is_read_without_its_variants_or_data(grid, planted, tmp_path):
    with pytest.raises(InputError, match="no stored trials"):
        evoprot.load(tmp_path)
    study = compare(grid, *planted, cv=2, store=tmp_path)
    (tmp_path / "notes.json").write_text("mine")
    (tmp_path / f"{'0' * 32}.json").write_text("{")
    with pytest.warns(UserWarning, match="Damaged trials"):
        stored = evoprot.load(tmp_path).sort_values(["split", "variant"])
    columns = ["variant", "split", "panel", "search_score", "seconds"]
    assert stored[columns].to_numpy().tolist() == study.trials[columns].to_numpy().tolist()
