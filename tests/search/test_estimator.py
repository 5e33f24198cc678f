import enum
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import evoprot
from evoprot import InputError, PanelSearch, recipe
from evoprot.testing.samples import record_run
from tests.toys import Overlap, generations, mean_gap, outcome, small_search

QUICK = {"population_size": 20, "stop": generations(3)}
Stage = enum.Enum("Stage", "EARLY LATE NONE")


@parametrize_with_checks(
    [
        PanelSearch(),
        recipe("leader", **QUICK),
        recipe("mlp", stop=generations(1)),
        PanelSearch(fitness="knn", **QUICK),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture
def spectra(planted):
    X, y = planted
    return pd.DataFrame(X, columns=1000.123456789 + 10 * np.arange(30)), y


def test_tags_follow_the_fitness():
    linear, leader = get_tags(PanelSearch()), get_tags(recipe("leader"))
    assert (linear.input_tags.allow_nan, linear.classifier_tags.poor_score) == (True, False)
    assert (leader.input_tags.allow_nan, leader.classifier_tags.poor_score) == (False, True)


def test_the_flexible_recipe_is_the_default():
    assert recipe("flexible").get_params() == PanelSearch().get_params()


def test_as_a_selector_in_a_pipeline_and_a_grid(planted):
    pipeline = make_pipeline(StandardScaler(), PanelSearch(**QUICK), LogisticRegression())
    grid = GridSearchCV(pipeline, {"panelsearch__mutation__rate": [0.1, 0.3]}, cv=2).fit(*planted)
    assert grid.best_score_ > 0.9
    assert grid.best_estimator_[1].mutation.rate in (0.1, 0.3)


def test_groups_arrive_under_metadata_routing(planted):
    seen = []

    class Spy(Overlap):
        def prepare(self, data):
            seen.append(len(set(data.groups)))

    grid = GridSearchCV(make_pipeline(small_search(fitness=Spy())), {}, cv=GroupKFold(2))
    with sklearn.config_context(enable_metadata_routing=True):
        grid.fit(*planted, groups=np.arange(60) // 3)
    assert seen == [10, 10, 20]


def test_nested_parameters_resolve_names_and_leave_shared_objects_alone():
    rank = evoprot.component("selection", "rank")
    search = PanelSearch(
        fitness="leader_clustering", selection=rank, stop=["perfect", "generations"]
    )
    search.set_params(
        fitness__cluster_penalty=0.1, selection__pressure=1.5, stop__generations__limit=7
    )
    params = clone(search).get_params()
    assert [
        params[key]
        for key in ("fitness__cluster_penalty", "selection__pressure", "stop__generations__limit")
    ] == [0.1, 1.5, 7]
    assert rank.pressure == 2
    assert PanelSearch().set_params(stop__generations__limit=7).stop.limit == 7
    assert PanelSearch().set_params(selection__scheme__size=4).selection.scheme.size == 4


def test_mz_labels_are_kept_and_matched(spectra):
    X, y = spectra
    search = PanelSearch(max_features=2).fit(X, y)
    assert search.get_feature_names_out().tolist() == ["1030.123456789", "1170.123456789"]
    assert search.markers_.mz.tolist() == X.columns[[3, 17]].tolist()
    expected = search.predict_proba(X)
    rounded = X.rename(columns=lambda mz: f"{mz:.4f}")
    for other in (X.iloc[:, ::-1], X.iloc[:, [17, 3]], X.assign(note="text"), rounded):
        np.testing.assert_array_equal(search.predict_proba(other), expected)
    with pytest.raises(InputError, match=r"lack features.*1170\.123456789"):
        search.predict(X.drop(columns=X.columns[17]))
    assert (
        search.set_output(transform="pandas").transform(X.iloc[:, ::-1]).iloc[0].tolist()
        == X.iloc[0, [3, 17]].tolist()
    )


def test_whole_number_labels_are_names_too(planted):
    X = pd.DataFrame(planted[0])
    search = PanelSearch(max_features=2).fit(X, planted[1])
    np.testing.assert_array_equal(search.predict_proba(X.iloc[:, ::-1]), search.predict_proba(X))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        search.predict(planted[0])


@pytest.mark.parametrize(
    "labels",
    [["b", "a", "c"], [True, False], [-1, 7, 100], [0.5, 1.5], [1, "one"], list(Stage)],
    ids=str,
)
@pytest.mark.parametrize("wrap", [list, pd.Series, pd.Categorical])
def test_labels_of_any_type_come_back_as_they_were(labels, wrap):
    codes = np.arange(30) % len(labels)
    X = codes[:, None] + np.random.default_rng(0).normal(0, 0.01, (30, 3))
    y = [labels[i] for i in codes]
    search = PanelSearch(**QUICK).fit(X, wrap(y))
    assert search.predict(X).tolist() == y
    assert search.score(X, wrap(y)) == 1


def test_include_and_exclude_take_positions_names_and_mz(spectra):
    search = PanelSearch(
        include=[0, "1010.123456789", 1020.5], exclude=[1030.0], min_features=4, max_features=4
    )
    assert search.fit(*spectra).panel_.tolist() == [0, 1, 2, 17]


def test_another_panel_gets_its_own_model(planted):
    search = PanelSearch().fit(*planted)
    before = search.predict_proba(planted[0])
    small = search.with_panel(search.by_size_[2].panel, *planted)
    assert small.panel_.tolist() == [3, 17] and small.score(*planted) > 0.9
    np.testing.assert_array_equal(search.predict_proba(planted[0]), before)


def test_a_fitness_without_a_model_predicts_with_the_linear_one(planted):
    search = small_search(fitness=mean_gap).fit(*planted)
    assert search.model_.name == "linear" and search.score(*planted) > 0.9
    assert outcome(pickle.loads(pickle.dumps(search))) == outcome(search)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fitness": "leader"}, "Unknown fitness 'leader'.*Choices: .*'leader_clustering'"),
        ({"selection": "rnak"}, "Did you mean 'rank'"),
        ({"stop": ["generations", "never"]}, "Unknown stop 'never'"),
        ({"selection": evoprot.component("mutation", "shift")}, "not the mutation 'shift'"),
        ({"variation": "both"}, "Choices: 'sequential', 'split'"),
        ({"min_features": 5, "max_features": 3}, "min_features=5 is more than max_features=3"),
        ({"min_features": 31, "max_features": None}, "only 30 feature"),
        ({"max_features": 0}, "max_features=0"),
        ({"population_size": 1}, "population_size=1"),
        ({"mutation_rate": 1.5}, "mutation_rate=1.5"),
        ({"mutation_rate": np.nan}, "mutation_rate=nan"),
        ({"random_state": -1}, "random_state"),
        ({"n_jobs": 0}, "n_jobs=0"),
        ({"include": [1, 2], "max_features": 1}, "include has 2 features"),
        ({"include": [1], "exclude": [1]}, "Both include and exclude"),
        ({"include": [1020]}, "decimal point"),
        ({"include": [1025.0]}, "no column lies within 0.1%"),
        ({"exclude": ["APOE"]}, "Unknown feature in exclude: 'APOE'"),
        ({"initial_panels": [1, 2]}, "list of panels"),
        ({"initial_panels": [range(12)]}, "more than max_features"),
        ({"encoding": "binary_mask", "population_size": 10**12}, r"needs about [\d,.]+ GB"),
    ],
)
def test_bad_settings_are_named(spectra, settings, message):
    with pytest.raises(InputError, match=message):
        PanelSearch(**settings).fit(*spectra)


def test_bad_data_are_named(spectra):
    X, y = spectra
    named = X.set_axis([f"s{row}" for row in range(60)])
    for rows, message in [
        ((X, np.zeros(60)), "only one class"),
        ((X, y[1:]), "X has 60 samples, but y has 59"),
        ((X, y, y[1:]), "groups has 59"),
        ((X, [np.nan, *["a"] * 30, *["b"] * 29]), r"y has a missing value \(NaN\) in row 0"),
        ((X.mask(X.iloc[4, 2] == X), y), r"missing value \(NaN\) in row 4, column '1020"),
        ((X.mask(X.iloc[4, 2] == X, np.inf), y), "infinite value in row 4"),
        ((X.astype(float).mask(X.iloc[4, 2] == X, 1.797e308), y), "in row 4.* too large"),
        ((X.assign(sex="f"), y), "do not hold numbers: 'sex'"),
        ((X.iloc[:, [0, 1, 1]], y), "these repeat"),
        ((named, pd.Series(y, named.index)[::-1]), "different orders"),
    ]:
        with pytest.raises(InputError, match=message):
            recipe("leader").fit(*rows)


def test_unknown_parameters_and_recipes_get_the_nearest_name():
    for name, changes, nearest in [
        ("leadr", {}, "leader"),
        ("leader", {"max_feature": 3}, "max_features"),
        ("leader", {"fitness__cluster_penality": 0}, "cluster_penalty"),
        ("leader", {"stop__generation__limit": 3}, "generations"),
    ]:
        with pytest.raises(InputError, match=f"Did you mean '{nearest}'"):
            recipe(name, **changes)


def test_only_the_columns_that_hold_no_numbers_are_named(planted):
    X, y = planted
    X = pd.DataFrame(X).assign(
        fine=pd.Series(range(len(y)), dtype=object), day=pd.date_range("2020", periods=len(y))
    )
    for table, names in ((X, "'day'"), (X.assign(site="a"), "'day', 'site'")):
        with pytest.raises(InputError, match=f"do not hold numbers: {names}\\.$"):
            small_search().fit(table, y)


def test_a_masked_value_is_missing(planted):
    X = np.ma.array(planted[0])
    X[2, 5] = np.ma.masked
    with pytest.raises(InputError, match=r"missing value \(NaN\) in row 2, column 5"):
        small_search().fit(X, planted[1])


def test_a_foreign_object_is_no_model(planted):
    class Foreign(Overlap):
        def model(self, X, y, context):
            return LogisticRegression()

    with pytest.raises(evoprot.PluginError, match=r"must return an evoprot\.Model"):
        small_search(fitness=Foreign()).fit(*planted)


def test_derived_features_that_are_named_by_numbers_have_an_mz():
    class Neighbours(evoprot.Encoding):
        genome = "indices"

        def sources(self, space, data):
            return [[column, column + 1] for column in range(space.n_features - 1)]

        def derive(self, values):
            return values.mean(axis=2)

        def feature_name(self, sources):
            return sources[0]

    first, *_ = record_run(encoding=Neighbours())
    assert first.space.mz.tolist() == [2000.5 + column for column in range(23)]
