import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    BaggingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

import evoprot
from evoprot import PanelSearch, assess
from evoprot.cohort.cohort import Cohort
from evoprot.evaluation.folds import outer_folds
from evoprot.evaluation.runner import FoldResult, fit_copy, metrics_of, predict_on
from evoprot.outcomes.metrics import wilson
from evoprot.search.pipelines import markers_of, search_in

SEEN = []


class Spy(evoprot.Fitness):
    """Records the donors, which column 0 holds, and the groups that came with them."""

    def prepare(self, data):
        SEEN.append(
            (data.X[:, 0].round().astype(int), data.groups, evoprot.utils.inside_outer_fold())
        )
        return data

    def score(self, X, y, context):
        return float(X.sum())


def spy():
    search = evoprot.PanelSearch(fitness=Spy(), population_size=2)
    return search.set_params(stop__generations__limit=1)


def grid(estimator, cv=2, **choices):
    return GridSearchCV(estimator, choices, cv=cv, error_score="raise")


NESTINGS = {
    "alone": spy(),
    "last step": make_pipeline(FunctionTransformer(), spy()),
    "selector": make_pipeline(spy(), LogisticRegression()),
    "grid": grid(spy(), max_features=[2, 3]),
    "shuffled grid": grid(spy(), cv=KFold(2, shuffle=True), max_features=[2]),
    "pipeline in grid": grid(Pipeline([("s", spy())]), s__max_features=[2]),
    "grid in pipeline": make_pipeline(FunctionTransformer(), grid(spy(), max_features=[2])),
    "grid in grid": grid(grid(spy(), max_features=[2]), estimator__min_features=[1]),
    "swapped in": grid(Pipeline([("s", LogisticRegression())]), s=[spy()]),
    "swapped out": grid(Pipeline([("s", spy())]), s=[spy(), LogisticRegression()]),
    "calibrated": CalibratedClassifierCV(spy(), cv=2),
    "voting": VotingClassifier([("a", spy()), ("b", LogisticRegression())], voting="soft"),
}


@pytest.mark.parametrize("nesting", NESTINGS)
def test_every_nested_search_gets_whole_subjects_and_their_groups(nesting, replicated):
    X, y, donors = replicated
    X[:, 0] = donors
    SEEN.clear()
    evoprot.assess(NESTINGS[nesting], X, y, donors, cv=2)
    assert SEEN
    for seen, groups, inside in SEEN:
        assert set(np.bincount(seen)) == {0, 3}
        assert np.array_equal(seen[:, None] == seen, groups[:, None] == groups)
        assert inside


def test_groups_follow_a_bootstrap_of_the_rows(replicated):
    X, y, donors = replicated
    X[:, 0] = donors
    SEEN.clear()
    fit_copy(BaggingClassifier(spy(), n_estimators=1), Cohort.of(X, y, donors), 0)
    ((seen, groups, _),) = SEEN
    assert np.array_equal(seen[:, None] == seen, groups[:, None] == groups)


class Wrapper(ClassifierMixin, BaseEstimator):
    def __init__(self, inner):
        self.inner = inner

    def fit(self, X, y):
        self.inner_ = clone(self.inner).fit(X, y)
        return self


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (Wrapper(spy()), "Wrapper cannot pass groups on"),
        (StackingClassifier([("a", LogisticRegression())]), "cannot pass groups on"),
        (StackingClassifier([("a", spy()), ("b", LinearSVC())], cv=2), "not pass groups on"),
        (grid(spy(), cv=[([0, 1, 2], [3])], max_features=[2]), "lists row numbers"),
    ],
)
def test_what_would_part_a_subject_is_refused(estimator, message, replicated):
    with pytest.raises(evoprot.InputError, match=message):
        fit_copy(estimator, Cohort.of(*replicated), seed=0)


def test_only_unset_seeds_are_fixed_and_only_in_the_copy(planted):
    forest = RandomForestClassifier(2)
    voters = VotingClassifier([("a", forest), ("b", clone(forest).set_params(random_state=4))])
    fitted = fit_copy(make_pipeline(voters), Cohort.of(*planted), seed=7)
    assert [voter.random_state for voter in fitted[0].estimators_] == [7, 4]
    assert forest.random_state is None


def test_a_decision_function_ranks_the_samples(planted):
    X, y = planted
    result = predict_on(LinearSVC().fit(X, y), Cohort.of(X, y))
    assert result.predicted.tolist() == result.scores.argmax(axis=1).tolist() == y.tolist()


@pytest.mark.parametrize("named", [True, False])
def test_markers_keep_their_names_through_steps_that_drop_columns(named, planted):
    X, y = planted
    names = [f"gene {n}" for n in range(30)] if named else None
    search = evoprot.PanelSearch(max_features=2, population_size=30)
    steps = make_pipeline(StandardScaler(), make_pipeline(SelectKBest(k=5), search))
    tuned = grid(steps, standardscaler__with_mean=[True])
    X = pd.DataFrame(X, columns=names) if named else X
    fitted = fit_copy(tuned, Cohort.of(X, y, np.arange(60)), 0)
    assert markers_of(fitted, names) == (["gene 3", "gene 17"] if named else ["x3", "x17"], 30)
    assert search_in(fitted).n_features_in_ == 5


class Witness(ClassifierMixin, BaseEstimator):
    """Notes the donors, which its first column holds, that it is fitted on and then tested on."""

    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, X, y):
        self.classes_, self.donors_ = np.unique(y), set(X[:, 0])
        return self

    def predict(self, X):
        SEEN.append(self.donors_ & set(X[:, 0]))
        return self.classes_[np.zeros(len(X), int)]


@pytest.mark.parametrize("form", [dict, lambda **params: evoprot.Fitness.resolve(params)])
def test_a_tuner_inside_the_estimator_fitness_keeps_subjects_whole(form):
    donors = np.tile(np.arange(12), 3)
    fitness = form(name="estimator", estimator=GridSearchCV(Witness(), {"unused": [0]}, cv=2), cv=2)
    search = evoprot.PanelSearch(fitness=fitness, population_size=2, include=0, max_features=1)
    X = np.c_[donors, np.arange(36)]
    SEEN.clear()
    search.set_params(stop__limit=0).fit(X, donors % 2, donors)
    assert len(SEEN) > 4 and not any(SEEN)
    SEEN.clear()
    evoprot.assess(search, X, donors % 2, donors, cv=2)
    # Known donors are met only where a fold measures its overfitting on its training rows: for the
    # predictions, for their scores, and for the panel of the one size.
    assert sum(map(bool, SEEN)) == 2 * 3


@pytest.mark.parametrize(
    ("on_training", "size", "gain"),
    [(0.7, 40, 0), (0.8, 40, 0), (0.9, 40 / 1.5, 0.02), (1, 20, 0.04)],
)
def test_intervals_allow_for_as_much_overfitting_as_there_is(on_training, size, gain):
    cohort = Cohort.of(np.arange(40)[:, None], np.arange(40) % 2)
    predicted, folds = cohort.outcome.y ^ (np.arange(40) < 8), outer_folds(cohort)
    results = [
        FoldResult(predicted[fold.test], [], on_training={"balanced_accuracy": on_training})
        for fold in folds
    ]
    _, low, high = wilson(0.8, size)
    assert metrics_of(cohort, folds, results).headline() == pytest.approx((0.8, low, high + gain))


def test_every_interval_of_an_assessment_allows_for_overfitting():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(40, 300))).add_prefix("p"), np.arange(40) % 2
    search = PanelSearch(min_features=4, max_features=5, covariates="age")
    result = assess(search, X.assign(age=rng.normal(size=40)), y, cv=4, baselines=["lasso"])
    rows = [result.headline, result.baselines.iloc[0, :3], 1 - result.by_size.iloc[-1, [0, 2, 1]]]
    for estimate, low, high in [*rows, result.added_value.loc["panel alone"]]:
        assert low < wilson(estimate, 30).low and high > wilson(estimate, 30).high + 0.03
