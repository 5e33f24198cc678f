"""The suite of test problems, and the recovery of true markers."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

import evoprot
from evoprot import compare
from tests.studies.conftest import ODD


@pytest.mark.parametrize("name", evoprot.suite())
def test_only_the_markers_of_a_problem_score_one(name):
    problem, rng = evoprot.suite(3)[name], np.random.default_rng(0)
    X, y = problem.data()
    best = X.columns.get_indexer(problem.markers)
    pool = problem._order()[:26]  # markers, and their decoys or best copies
    others = [np.sort(rng.choice(pool, 12, replace=False)) for _ in range(3000)]
    others += [np.delete(best, place) for place in range(12)]
    prepared = problem.prepare(evoprot.TrainingData(X.to_numpy(), y))
    scores = problem.score_all(evoprot.Panels.of([best, *others]), prepared)["score"]
    assert scores[0] == 1 > scores[1:].max()
    assert problem.markers != evoprot.suite(4)[name].markers


def test_single_columns_mislead_or_tell_nothing():
    deceptive, pairs = (evoprot.suite()[name] for name in ("deceptive", "pairs"))
    alone = deceptive.value(np.eye(deceptive.n_columns, dtype=bool))
    assert alone[12:24].min() > alone[:12].max()
    assert not pairs.value(np.eye(pairs.n_columns, dtype=bool)).any()


def test_the_suite_judges_search_alone(study, tmp_path):
    assert set(study.tests.question) == {"search"} and study.trials.balanced_error.isna().all()
    assert f"Each of {ODD!r}, 'pareto' beats random search" in study.verdict
    trials = study.trials
    assert ((trials.recovery == 1) == np.isfinite(trials.evaluations_to_target)).all()
    evoprot.write_study_report(tmp_path / "report.html", study)
    assert "Critical difference" in (tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(evoprot.InputError, match="'dummy' must be a plain PanelSearch"):
        compare({"dummy": DummyClassifier()}, evoprot.suite())


def test_true_markers_are_counted_by_name_or_by_peak(small, planted):
    trials = compare({"a": small}, *planted, cv=2, truth=[3, 4]).trials
    for trial in trials.itertuples():
        found = len({"x3", "x4"} & set(trial.panel))
        assert (trial.recovery, trial.false_markers) == (found / 2, trial.size - found)
    data = evoprot.simulate(60, 2000, n_markers=2, effect=5)
    peak = int(np.searchsorted(data.mz, data.planted[0]))
    fixed = small.set_params(include=[0, peak, peak + 1])
    fixed.set_params(max_features=4, exclude=[n for n in range(2, 2000) if n - peak not in (0, 1)])
    row = compare({"a": fixed}, data, cv=2).summary.iloc[0]
    assert (row.recovery, row.false_markers) == (0.5, row["size"] - 2)


def test_the_manuals_tuning_improves_the_search_in_fresh_runs():
    pytest.importorskip("optuna")
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "tune_operators.py"))
    tests = example["tune"](n_trials=5, evaluations=600).tests
    row = tests.set_index(["dataset", "measure"]).loc["all data sets", "search_score"]
    assert (row["first"], row.better) == ("default", "tuned")
