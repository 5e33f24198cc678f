import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evoprot


def estimate(result):
    return result.summary.loc["balanced_accuracy", "estimate"]


def test_predictions_are_those_of_plain_cross_validation(planted):
    X, y = planted
    y, cv = np.array(["normal", "cancer"])[y], StratifiedKFold(3)
    model = make_pipeline(SelectKBest(k=2), GaussianNB())
    result = evoprot.assess(model, X, y, cv=cv)
    expected = cross_val_predict(model, X, y, cv=cv, method="predict_proba")
    assert np.allclose(result.predictions[["score_cancer", "score_normal"]], expected)
    assert result.predictions["truth"].tolist() == y.tolist()
    assert result.positive == "cancer"
    assert result.roc.columns.tolist() == ["cancer"]
    assert result.panels == [["x3", "x17"]] * 3
    assert result.stability.nogueira == 1
    assert result.by_size.empty


def test_noise_stays_at_chance_while_the_search_claims_more(quick):
    X, y = np.random.default_rng(0).normal(size=(100, 500)), np.arange(100) % 2
    result = evoprot.assess(quick, X, y)
    assert not result.beats_chance
    assert result.optimism.loc["training rows", "optimism"] > 0.1
    assert len(result.predictions) == 500
    assert not hasattr(quick, "panel_")


@pytest.mark.parametrize("tie", ["groups", "ids", "copies"])
def test_random_labels_for_each_donor_stay_at_chance(tie, replicated):
    X, y, donors = replicated
    model = KNeighborsClassifier(1)
    assert estimate(evoprot.assess(model, X, y, range(len(y)), cv=5)) > 0.9
    firsts = X[np.unique(donors, return_index=True)[1]]
    X = {"groups": X, "ids": pd.DataFrame(X, donors), "copies": firsts[donors]}[tie]
    result = evoprot.assess(model, X, y, donors if tie == "groups" else None, cv=5)
    assert result.n_subjects == 24
    assert not result.beats_chance


def test_own_scores_are_set_against_the_same_metric(planted, quick):
    quick.set_params(fitness="leader_clustering", min_features=2)
    tuned = GridSearchCV(quick, {"max_features": [3]}, scoring="balanced_accuracy", cv=2)
    result = evoprot.assess(tuned, planted[0][:45], planted[1][:45], cv=2)
    assert result.optimism["metric"].to_dict() == {
        "best tuning score": "balanced_accuracy",
        "search's own score": "accuracy",
        "training rows": "balanced_accuracy",
    }
    held_out = result.optimism.loc["search's own score", "held_out"]
    assert held_out == result.summary.loc["accuracy", "estimate"]


def test_error_against_size_is_that_of_each_folds_smaller_panels(planted, quick):
    X, y = planted
    X, y = X[:, 10:] + np.random.default_rng(1).normal(0, 2, (60, 20)), y
    result = evoprot.assess(make_pipeline(StandardScaler(), quick), X, y, cv=3)
    assert result.by_size.index.tolist() == [1, 2, 3]
    wrong = 0
    for fold in result.folds:
        scaler = StandardScaler().fit(X[fold.train])
        train = scaler.transform(X[fold.train]), y[fold.train]
        smaller = quick.fit(*train).with_panel(quick.by_size_[2].panel, *train)
        wrong += (smaller.predict(scaler.transform(X[fold.test])) != y[fold.test]).sum()
    assert 0 < result.by_size.loc[2, "balanced_error"] == pytest.approx(wrong / 60)


@pytest.mark.parametrize(("size", "folds"), [(3, 3), (12, 5)])
def test_small_cohorts_get_folds_that_fit(size, folds, planted, quick):
    X, y = (part[: 2 * size] for part in planted)
    result = evoprot.assess(quick, X, y, repeats=1, baselines=True)
    assert len(result.folds) == folds
    low, middle, high = result.summary[["low", "estimate", "high"]].to_numpy().T
    assert ((low >= 0) & (low <= middle) & (middle <= high) & (high <= 1)).all()
    assert result.baselines.notna().all(axis=None)


def test_several_classes_with_gaps_and_baselines(quick):
    data = evoprot.simulate(45, 300, n_classes=3, n_peaks=10, effect=5)
    X = data.X.mask(np.random.default_rng(0).random(data.X.shape) < 0.02)
    calls = []
    result = evoprot.assess(
        quick, X, data.y, cv=3, baselines=True, progress=lambda *call: calls.append(call)
    )
    assert calls == [(done, 15) for done in range(0, 16, 5)]
    assert result.positive is None
    assert result.confusion.sum(axis=1).tolist() == [15, 15, 15]
    assert result.baselines.index.tolist() == ["boosting", "PAM", "lasso", "best single marker"]
    assert result.baselines["markers"].tolist()[2:] == [3, 1]
    assert (result.baselines["balanced_accuracy"] > 0.5).all()


def test_holding_out_batches_exposes_a_model_of_the_batch():
    batches = np.arange(6).repeat(10)
    rng = np.random.default_rng(0)
    X = np.c_[batches, rng.normal(0, 0.01, 60)]
    model = KNeighborsClassifier(1)
    assert estimate(evoprot.assess(model, X, batches % 2, cv=3)) == 1
    result = evoprot.assess(model, X, batches % 2, batches=batches)
    assert estimate(result) == 0
    assert "worse than guessing" in result.notes[-1]


def test_workers_change_nothing_and_the_seed_does(planted, quick):
    quick.set_params(random_state=None)
    serial, parallel, other = (
        evoprot.assess(quick, *planted, cv=2, permutations=2, **options)
        for options in ({}, {"n_jobs": 2}, {"random_state": 1})
    )
    assert serial.predictions.equals(parallel.predictions)
    assert np.array_equal(serial.null_scores, parallel.null_scores)
    assert not serial.predictions.equals(other.predictions)


def test_it_prints_with_users_text_kept_as_text(planted):
    X, y = planted
    labels = np.array(["control", "<b>ill</b>"])[y]
    result = evoprot.assess(GaussianNB(), X, labels, cv=2, baselines={"<i>\x1b": GaussianNB()})
    result = pickle.loads(pickle.dumps(result))
    assert "Positive class      '<b>ill</b>'" in str(result)
    assert "\x1b" not in str(result)
    assert "&lt;b&gt;ill" in result._repr_html_()
    assert "<i>" not in result._repr_html_()


def test_the_negative_control_uses_the_noise_region_alone(planted):
    X, y = planted
    light, heavy = np.linspace(100.5, 9000, 30), np.linspace(1400.5, 9000, 30)
    assert evoprot.negative_control(pd.DataFrame(X, columns=light), y, cv=2).beats_chance
    assert not evoprot.negative_control(pd.DataFrame(X, columns=heavy), y, cv=2).beats_chance
    assert evoprot.negative_control(pd.DataFrame(X, columns=light / 2), y) is None
    assert evoprot.negative_control(X, y) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": "linear"}, "Give a classifier"),
        ({"estimator": evoprot.PanelSearch}, "Give a classifier"),
        ({"estimator": LinearRegression()}, "no classes of y"),
        ({"estimator": FrozenEstimator(GaussianNB().fit([[0], [1]], [0, 1]))}, "frozen"),
        ({"permutations": -1}, "whole number"),
        ({"specificity": 95}, "between 0 and 1"),
        ({"baselines": "pam"}, "baselines is True"),
        ({"baselines": ["laso"]}, "Did you mean 'lasso'"),
        ({"groups": [1, 2]}, "lengths differ"),
        ({"cv": [(range(10, 60), [0, 2])]}, "folds test no sample of '1'"),
    ],
)
def test_mistakes_are_named(options, message, planted):
    with pytest.raises(evoprot.InputError, match=message):
        evoprot.assess(**{"estimator": GaussianNB(), "X": planted[0], "y": planted[1], **options})


def test_overall_intensity_does_not_make_all_features_one_cluster():
    rng = np.random.default_rng(0)
    X, y = rng.lognormal(0, 0.2, (40, 300)) * rng.lognormal(0, 1, (40, 1)), np.arange(40) % 2
    stability = evoprot.assess(evoprot.PanelSearch(max_features=3), X, y, cv=5).stability
    assert stability.nogueira_by_cluster < 0.5


@pytest.mark.parametrize("hidden_by", ["range", "exclude"])
def test_baselines_cannot_use_what_the_search_may_not(hidden_by):
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = pd.DataFrame(rng.normal(10, 1, (60, 40)), columns=1000.5 + 100 * np.arange(40))
    X.iloc[:, 0] += 10 * y
    search = evoprot.PanelSearch(population_size=10, stop={"name": "generations", "limit": 1})
    if hidden_by == "range":
        search = make_pipeline(evoprot.MzRange(low=1500), search)
    else:
        search.set_params(exclude=[1000.5])
    fair = evoprot.assess(search, X, y, cv=3, baselines=True).baselines
    own = evoprot.assess(search, X, y, cv=3, baselines={"all of X": evoprot.BestMarker()}).baselines
    assert len(fair) == 4 and fair.balanced_accuracy.max() < 0.75
    assert own.balanced_accuracy.tolist() == [1]


@pytest.mark.parametrize("search", [evoprot.PanelSearch(), evoprot.PanelRegressor()], ids=repr)
def test_times_and_events_point_to_the_search_for_survival(search):
    X, y = np.eye(12), pd.DataFrame({"event": np.arange(12) % 2 > 0, "time": np.arange(1.0, 13)})
    for given in y, y.to_records(index=False), y.to_dict("list"), y.to_numpy():
        with pytest.raises(evoprot.InputError, match="use PanelSurvival"):
            search.fit(X, given)
    with pytest.raises(evoprot.InputError, match="use PanelSurvival"):
        evoprot.assess(search, X, y)


def test_positions_keep_their_meaning_in_the_search_without_covariates():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = pd.DataFrame(rng.normal(size=(60, 4)), columns=["age", "leak", "a", "b"])
    X["leak"] += 9 * y
    search = evoprot.PanelSearch(covariates="age", exclude=[1])
    assert evoprot.assess(search, X, y, cv=2).added_value["estimate"].max() < 0.75
