import pickle

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import AdaBoostClassifier, HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier

import evoprot
from evoprot import InputError, PanelContext, TrainingData
from evoprot.utils.process_state import outer_fold
from evoprot_plugins.fitness.estimator import Estimator

PANEL = np.array([0, 2, 5])


def search(n_jobs=1, **params):
    stop = {"name": "generations", "limit": 1}
    return evoprot.PanelSearch(
        fitness=Estimator(**params), population_size=4, stop=stop, n_jobs=n_jobs
    )


def score(fitness, data):
    context = PanelContext(PANEL, data, fitness.prepare(data))
    checked, quick = (fitness.score(data.X[:, PANEL], data.y, context) for _ in range(2))
    assert checked == quick
    return quick["score"] if fitness.metrics else quick


@pytest.fixture
def data():
    y = (np.arange(63) % 3 == 0).astype(int)
    X = (np.random.default_rng(0).normal(size=(63, 6)) + y[:, None] / 2) * np.arange(1, 7) ** 2
    return TrainingData(X, y, classes=("case", "control"))


@pytest.mark.parametrize(
    ("estimator", "scoring"),
    [
        (GaussianNB(), "accuracy"),
        (SVC(class_weight={"case": 1, "control": 3}), "balanced_accuracy"),
        (make_pipeline(StandardScaler(), SVC()), "roc_auc"),
        (make_pipeline(StandardScaler(with_std=False), SVC()), "roc_auc"),
        (make_pipeline(StandardScaler(), SimpleImputer(), LogisticRegression()), "neg_log_loss"),
        (KNeighborsClassifier(), "roc_auc"),
        (AdaBoostClassifier(n_estimators=2, random_state=0), None),
        (GaussianNB(), make_scorer(f1_score, pos_label="case")),
    ],
)
def test_the_score_is_that_of_cross_val_score(data, estimator, scoring):
    cv, labels = StratifiedKFold(4), np.array(data.classes)[data.y]
    expected = cross_val_score(estimator, data.X[:, PANEL], labels, cv=cv, scoring=scoring)
    assert score(Estimator(estimator, scoring, cv), data) == pytest.approx(expected.mean())


def test_open_random_states_follow_the_seed_and_the_users_objects_are_untouched(data):
    tree, cv = make_pipeline(ExtraTreeClassifier()), ShuffleSplit(4, test_size=0.4)
    first, again, other = (
        score(Estimator(tree, cv=cv), TrainingData(data.X, data.y, seed=seed)) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert tree[0].random_state is cv.random_state is None
    assert not hasattr(tree[0], "tree_")


class NeedsGroups(ClassifierMixin, BaseEstimator):
    """Column 0 holds the group. It is right only about groups that it has not seen."""

    def fit(self, X, y, groups):
        np.testing.assert_array_equal(X[:, 0], groups)
        self.classes_, self.seen_ = np.unique(y), groups
        return self

    def predict(self, X):
        return (X[:, 0] + np.isin(X[:, 0], self.seen_)).astype(int) % 2


@pytest.fixture
def grouped():
    groups = np.arange(48) % 12
    return TrainingData(np.tile(groups[:, None], 6).astype(float), groups % 2, groups)


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
@pytest.mark.parametrize("estimator", [NeedsGroups(), make_pipeline("passthrough", NeedsGroups())])
def test_groups_reach_the_folds_and_the_estimator(grouped, estimator, cv):
    assert score(Estimator(estimator, cv=cv), grouped) == 1


def test_groups_reach_a_search_inside_a_pipeline(grouped):
    tuned = GridSearchCV(GaussianNB(), {"var_smoothing": [0.1]}, cv=GroupKFold(2))
    nested = search(estimator=make_pipeline(SimpleImputer(), tuned), cv=2)
    assert nested.fit(grouped.X, grouped.y, grouped.groups).model_.estimator[-1].n_splits_ == 2


def test_generated_splits_survive_refitting_cloning_and_pickling(planted):
    expected = search(cv=KFold(3)).fit(*planted).search_score_
    given = search(cv=KFold(3).split(planted[0]))
    for one in (given, given, clone(given), pickle.loads(pickle.dumps(given))):
        assert one.fit(*planted).search_score_ == expected


@pytest.mark.parametrize("cv", [list(KFold(3).split(range(60))), PredefinedSplit([0, 0, 1] * 20)])
def test_fixed_rows_are_refused_inside_outer_folds_and_on_fewer_rows(planted, cv):
    X, y = planted
    with outer_fold(), pytest.raises(InputError, match="inside outer folds"):
        search(cv=cv).fit(X, y)
    with pytest.raises(InputError, match="the data has 40 rows"):
        search(cv=cv).fit(X[:40], y[:40])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"cv": 1}, "from 2 up"),
        ({"cv": "loo"}, "from 2 up"),
        ({"cv": iter([])}, "used up"),
        ({"cv": [0, 1]}, "must be a pair"),
        ({"cv": [([0, 1], [])]}, "one or more row numbers"),
        ({"cv": [([0, 1], [1, 2])]}, "row 1 on both sides"),
        ({"cv": GroupKFold()}, "'groups' parameter"),
        ({"scoring": "acuracy"}, "get_scorer_names"),
        ({"estimator": SVC}, "fit and predict"),
        ({"estimator": StandardScaler()}, "fit and predict"),
        ({"estimator": SVC(C=-1)}, "'C' parameter of SVC"),
    ],
)
def test_wrong_settings_are_named(planted, params, message):
    with pytest.raises(evoprot.EvoprotError, match=message):
        search(**params).fit(*planted)


@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        (SVC(), 2),
        (RidgeClassifier(), 3),
        (SVC(decision_function_shape="ovo"), 4),
        (OutputCodeClassifier(GaussianNB()), 3),
        (FixedThresholdClassifier(GaussianNB(), threshold=0.9), 2),
    ],
)
def test_predictions_are_the_estimators_own(planted, estimator, classes):
    X, y = planted[0][:, :3], np.array(list("dbca"))[np.arange(60) % classes]
    fitted = search(estimator=estimator, cv=2).fit(X, y)
    expected = fitted.model_.estimator.predict(fitted.transform(X))
    np.testing.assert_array_equal(fitted.predict(X), expected)
    np.testing.assert_allclose(fitted.predict_proba(X).sum(axis=1), 1)


def test_a_regressor_serves_two_classes_only(planted):
    X, y = planted
    pls = search(estimator=PLSRegression(1)).set_params(include=[3, 17])
    labels = np.array(["ill", "well"])[y]
    assert pls.fit(X, labels).score(X, labels) > 0.9
    with pytest.raises(InputError, match="two classes apart, not 3"):
        pls.fit(X, np.arange(60) % 3)


def test_missing_values_follow_the_estimator(planted):
    X, y = planted
    X[np.arange(30), np.arange(30)] = np.nan
    assert Estimator(HistGradientBoostingClassifier()).allows_missing
    imputing = make_pipeline(StandardScaler(), SimpleImputer(), SVC())
    assert search(estimator=imputing, cv=2).fit(X, y).predict(X).shape == (60,)
    for estimator in (None, SVC(), make_pipeline(StandardScaler(), SVC())):
        with pytest.raises(InputError, match="missing value"):
            search(estimator=estimator).fit(X, y)


def test_workers_give_the_same_result(planted):
    one, two = (search(n, estimator=ExtraTreeClassifier()).fit(*planted) for n in (1, 2))
    assert one.search_score_ == two.search_score_
    np.testing.assert_array_equal(one.predict_proba(planted[0]), two.predict_proba(planted[0]))


def test_a_splitter_that_cuts_through_groups_is_refused(planted):
    from sklearn.model_selection import KFold

    search = evoprot.PanelSearch(fitness=evoprot.component("fitness", "estimator", cv=KFold(3)))
    with pytest.raises(evoprot.InputError, match="the subject of row 0 on both sides"):
        search.fit(*planted, groups=np.arange(60) % 20)
