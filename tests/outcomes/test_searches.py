import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

import evoprot
from evoprot.plugin.registry import installed
from tests.outcomes.cohorts import cohort, outcome, search

GOOD = {"number": 0.7, "survival": 0.75}
PLANTED = {"g0", "g1", "g2"}


@parametrize_with_checks([search("number")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_finds_and_confirms_the_markers_and_few_more(kind):
    models = [type(search(kind))().fit(*cohort(kind, 150, 500, seed=seed)) for seed in range(6)]
    for model in models:
        assert model.markers_["evidence"][:3].to_dict() == dict.fromkeys(PLANTED, "confirmed")
        assert np.sign(model.markers_["weight"][:3]).tolist() == [1, 1, -1]
        assert model.markers_["role"][:3].tolist() == ["signal"] * 3
        assert model.score(*cohort(kind, 300, 500, seed=9)) > GOOD[kind]
    assert np.mean([len(model.panel_) for model in models]) < 4.5


def test_confirms_nothing_in_noise(kind):
    model = search(kind).fit(*cohort(kind, 80, 500, effect=0))
    assert "No marker is confirmed" in str(model)


def test_gaps_constants_copies_and_skew(kind):
    def spoilt(X, y):
        X = np.exp(X).assign(flat=1.0, empty=np.nan, twin=np.exp(X["g5"]))
        return X.mask(np.random.default_rng(0).random(X.shape) < 0.04), y

    model = search(kind).fit(*spoilt(*cohort(kind, 150)))
    assert set(model.markers_.index) >= PLANTED
    assert model.score(*spoilt(*cohort(kind, 300, seed=1))) > GOOD[kind] - 0.03


def test_many_samples_lose_nothing_to_shrinkage():
    model = search("number").fit(*cohort("number", 1200, 30))
    assert model.markers_["weight"].tolist() == pytest.approx([10, 10, -10], rel=0.07)


def test_replicates_count_once(kind):
    X, y = cohort(kind, 60)
    rows = np.arange(180) % 60
    once, thrice = search(kind).fit(X, y), search(kind).fit(X.iloc[rows], y.iloc[rows], rows)
    shared = once.markers_.index.intersection(thrice.markers_.index)
    assert set(shared) >= PLANTED
    logs = [np.log10(one.markers_["q_value"][shared].to_numpy()) for one in (once, thrice)]
    assert logs[1] == pytest.approx(logs[0], abs=0.5)


def test_repeated_measures_choose_what_serves_a_single_sample():
    """`drift` follows the number within a subject, but subjects differ in it far more."""
    X, y = cohort("number", 120)
    subjects = np.arange(120) // 3
    X["drift"] = y / 10 + 30 * np.random.default_rng(1).normal(size=40)[subjects]
    assert set(search("number", max_features=3).fit(X, y, subjects).markers_.index) == PLANTED


def test_a_panel_adds_to_covariates(kind):
    def made(seed):
        rng, (X, _) = np.random.default_rng(seed), cohort(kind, 200, seed=seed + 10)
        age = rng.normal(size=200)
        X = X.assign(age=60 + 10 * age, proxy=age + 0.2 * X["g9"], sex=rng.choice(["f", "m"], 200))
        return X, outcome(kind, X["g0"] + 1.5 * age, rng)

    model = search(kind, covariates=["age", "sex"], max_features=1).fit(*made(0))
    assert model.markers_.index.tolist() == ["g0"]
    assert model.score(*made(1)) > GOOD[kind] + 0.03


PARTS = [
    {part: entry.name}
    for part in ("strategy", "encoding", "selection")
    for entry in installed().entries(part)
    if entry.name != "mz_windows"
]


@pytest.mark.parametrize("setting", PARTS, ids=str)
def test_other_parts_work_with_the_fitness(kind, setting):
    X, y = cohort(kind, features=12)
    if setting.get("encoding") == "binary_mask":
        setting = setting | {"mutation": "bit_flip"}
    if setting.get("encoding") == "groups":
        setting = {"encoding": {"name": "groups", "members": list("abcdefghiijj")}}
    model = search(kind, max_features=6, **setting).set_params(stop__limit=4).fit(np.exp(X), y)
    assert model.score(np.exp(X), y) > GOOD[kind] - 0.2


@pytest.mark.parametrize(
    ("kind", "estimator"),
    [
        ("number", None),
        ("number", Ridge()),
        ("survival", None),
        ("survival", "Cox"),
    ],
)
def test_the_estimator_fitness(kind, estimator):
    if estimator == "Cox":
        estimator = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis()
    fitness = {"name": "estimator", "estimator": estimator, "cv": 3}
    model = search(kind, fitness=fitness, max_features=3, population_size=12)
    model.set_params(stop__limit=4).fit(*cohort(kind, features=5))
    assert model.score(*cohort(kind, features=5, seed=1)) > GOOD[kind]


def test_a_function_as_the_fitness_borrows_the_model():
    def strength(X, y):
        return abs(np.corrcoef(X.sum(axis=1), y)[0, 1])

    model = search("number", fitness=strength, max_features=2).fit(*cohort("number", features=6))
    assert model.score(*cohort("number", features=6, seed=1)) > 0.3


def test_an_unsuited_fitness_is_refused(kind):
    with pytest.raises(evoprot.InputError, match=r"'knn' is not for .* These are: .*'estimator'"):
        search(kind, fitness="knn").fit(*cohort(kind))
    with pytest.raises(evoprot.InputError, match="LogisticRegression is no model for"):
        search(kind, fitness={"name": "estimator", "estimator": LogisticRegression()}).fit(
            *cohort(kind)
        )
    with pytest.raises(evoprot.InputError, match="not for classes"):
        evoprot.PanelSearch(fitness=search(kind).fitness).settings()


def test_saved_models_configurations_and_records_keep_their_kind(kind, tmp_path):
    X, y = cohort(kind)
    model = search(kind).fit(X, y, checkpoint=tmp_path / "checkpoint.json")
    evoprot.save(model, tmp_path / "model.json")
    evoprot.save_config(model, tmp_path / "search.toml")
    evoprot.RunRecord.of(model, X, y).write(tmp_path / "run.json")
    for twin in (
        evoprot.load(tmp_path / "model.json"),
        evoprot.load_config(tmp_path / "search.toml").fit(X, y),
        evoprot.RunRecord.read(tmp_path / "run.json").repeat(X, y),
        search(kind, n_jobs=2).fit(X, y, checkpoint=tmp_path / "checkpoint.json"),
    ):
        assert type(twin) is type(model)
        pd.testing.assert_frame_equal(evoprot.call(twin, X), evoprot.call(model, X))


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("number", lambda y: y * 0 + 3, "constant: it is 3"),
        ("number", lambda y: y.mask(y > 70), "missing"),
        ("number", lambda y: y.astype(object).mask(y > 70, ">70"), "must hold numbers.*>70"),
        ("survival", lambda y: y.assign(time=y["time"] - 5), "negative"),
        ("survival", lambda y: y.assign(event=0), "no events"),
        ("survival", lambda y: y.assign(event=1, time=4), "constant"),
        ("survival", lambda y: y.assign(time=y["time"].mask(y["time"] > 9)), "time is missing"),
        ("survival", lambda y: y.assign(event=y["event"] + 1), "leaves open who had the event"),
        ("survival", lambda y: y["time"], "`event` and `time`"),
        ("survival", lambda y: y[::-1], "different orders"),
    ],
)
def test_a_bad_outcome_is_named(kind, change, message):
    X, y = cohort(kind)
    with pytest.raises(evoprot.InputError, match=message):
        search(kind).fit(X, change(y))


def test_many_numbers_are_no_classes_but_a_grade_is():
    X, y = cohort("number", 120)
    with pytest.raises(evoprot.InputError, match="PanelRegressor"):
        evoprot.PanelSearch().fit(X, y.round().astype(int))
    grades = pd.qcut(y, 4, labels=False)
    assert evoprot.PanelSearch(population_size=10).fit(X, grades).classes_.tolist() == [0, 1, 2, 3]
