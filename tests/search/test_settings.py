import numpy as np
import pandas as pd
import pytest
from deap import tools
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import evoprot
from evoprot import InputError, PanelSearch, component
from evoprot.formats import values
from evoprot.formats.fingerprint import fingerprint
from evoprot.formats.toml import read_toml, to_toml
from evoprot.plugin.registry import installed


@pytest.fixture
def through_toml(tmp_path):
    def there_and_back(search):
        evoprot.save_config(search, tmp_path / "search.toml")
        return evoprot.load_config(tmp_path / "search.toml")

    return there_and_back


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "search.toml").write_text(text, encoding)
        return evoprot.load_config(tmp_path / "search.toml")

    return from_text


@pytest.mark.parametrize("name", [entry.name for entry in installed().entries("recipe")])
def test_every_recipe_survives_toml(name, through_toml):
    search = evoprot.recipe(name)
    assert through_toml(search).settings() == search.settings()


def test_none_nesting_and_kinds_of_feature_survive(through_toml):
    search = PanelSearch(
        selection=component("selection", "elitism", k=None, scheme="rank", scheme__pressure=1.25),
        stop=[evoprot.all_of("perfect", "tolerance"), {"name": "generations", "limit": 3}],
        include=[3, 3.0, "3", "None"],
        exclude=np.array([1, 2]),
        initial_panels=[pd.Index(["a", "b"]), range(2)],
        max_features=None,
        random_state=None,
    )
    back = through_toml(search)
    assert repr(back.include) == "(3, 3.0, '3', 'None')"
    assert (back.exclude, back.initial_panels) == ((1, 2), (("a", "b"), (0, 1)))
    assert back.max_features is None and back.random_state is None
    assert (back.selection, back.stop) == (search.selection, search.settings()["stop"])


leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False)
words = st.sampled_from(["None", "text", "tuple", "class", "pairs", "name", "é\n"])


@given(
    st.recursive(
        leaves | words,
        lambda inner: (
            st.lists(inner) | st.tuples(inner) | st.dictionaries(words | st.integers(), inner)
        ),
        max_leaves=6,
    )
)
def test_any_plain_value_survives(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "value.toml"
    path.write_text(to_toml({"value": values.encode(value)}), "utf-8")
    back = values.decode(read_toml(path)["value"])
    assert back == value and fingerprint(back) == fingerprint(value)


def test_scikit_learn_objects_survive(through_toml):
    model = make_pipeline(MinMaxScaler((-1, 1)), SelectKBest(k=1), SVC(class_weight={0: 2}))
    cv = RepeatedStratifiedKFold(n_splits=3, n_repeats=2)
    back = through_toml(
        PanelSearch(fitness=component("fitness", "estimator", estimator=model, cv=cv))
    ).fitness
    assert (repr(back.estimator), repr(back.cv)) == (repr(model), repr(cv))


def own_score(X, y):
    return 0.0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fitness": own_score}, "fitness 'own_score' is not registered"),
        ({"stop": ["generations", own_score]}, "stop 'own_score'"),
        ({"crossover": evoprot.from_deap(tools.cxOnePoint)}, "crossover 'cxOnePoint'"),
        ({"random_state": np.random.default_rng(0)}, "In random_state"),
        (
            {
                "fitness": {
                    "name": "estimator",
                    "estimator": make_pipeline(SelectKBest(chi2), SVC()),
                }
            },
            "In estimator of the fitness 'estimator': 'chi2'",
        ),
    ],
)
def test_unnamed_code_is_named_and_nothing_is_written(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        evoprot.save_config(PanelSearch(**settings), tmp_path / "search.toml")
    assert not list(tmp_path.iterdir())


def test_a_recipe_is_the_base_and_tables_without_a_name_change_it(load):
    text = """
        recipe = "leader"
        max_features = "None"
        stop.generations.limit = 7
        [selection]
        name = "elitism"
        [fitness]
        cluster_penalty = 0.002
    """
    expected = evoprot.recipe(
        "leader",
        max_features=None,
        selection="elitism",
        stop__generations__limit=7,
        fitness__cluster_penalty=0.002,
    )
    assert load(text, "utf-8-sig").settings() == expected.settings()
    assert load("selection.scheme.size = 5").selection.scheme.size == 5


ESTIMATOR = '[fitness]\nname = "estimator"\nestimator = '


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("populaton_size = 5", "search.toml: Unknown setting .* Did you mean 'population_size'"),
        ('recipie = "mlp"', "Did you mean 'recipe'"),
        ('recipe = "laeder"', "Did you mean 'leader'"),
        ('selection = "rnak"', "Did you mean 'rank'"),
        ('selection = { name = "rank", presure = 1 }', "Did you mean 'pressure'"),
        ("selection.scheme.sise = 1", "Did you mean 'size'"),
        ('variation = "splt"', "Did you mean 'split'"),
        ("mutation_rate = 2", "mutation_rate=2: it should be less than or equal to 1"),
        ('random_state = "x"', "random_state is a whole number"),
        ("fitness = 3", "A fitness is a name"),
        ('[fitness]\nname = "knn"\nmax_features = 3', "Move it above"),
        ('[[stop]]\nname = "generations"\nmax_features = 3', "Move it above"),
        ("version = 3", "Upgrade evoprot"),
        ('version = "one"', "number of the format"),
        ("max_features = None", "not valid TOML.*line 1"),
        (ESTIMATOR + '{ class = "sklearn.svm.SCV" }', "Did you mean 'SV[CR]'"),
        (ESTIMATOR + '{ class = "sklearn.svm.SVC", kernal = "rbf" }', "Did you mean 'kernel'"),
        (ESTIMATOR + '{ class = "collections.Counter" }', "must be scikit-learn's"),
        (ESTIMATOR + '{ class = "sklearn.metrics.get_scorer" }', "Unknown class"),
    ],
)
def test_mistakes_are_named(text, message, load):
    with pytest.raises(InputError, match=message):
        load(text)
