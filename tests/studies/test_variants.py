import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import evoprot
from evoprot import PanelSearch, component, variants


def fewest(X, y):
    return -X.shape[1]


@pytest.mark.parametrize(
    ("grid", "names"),
    [
        ({"selection": ["rank", "roulette"]}, ["rank", "roulette"]),
        ({"population_size": np.array([10, 20])}, ["population_size=10", "population_size=20"]),
        ({"selection__scheme__size": [3]}, ["size=3"]),
        ({"selection__scheme": ["rank"]}, ["scheme=rank"]),
        ({"selection": [{"name": "rank", "pressure": 1.5}]}, ["rank(pressure=1.5)"]),
        ({"selection": [component("selection", "elitism", k=2)]}, ["elitism(k=2)"]),
        ({"selection": {"mine": "rank"}, "fitness": [fewest]}, ["mine, fewest"]),
        ({"selection": ["rank", "rank"]}, ["rank", "rank #2"]),
        ({"stop": [["generations", "time_limit"]]}, ["[generations, time_limit]"]),
        ({"selection": {"a": "rank"}, "crossover": {"a": "mixed"}}, ["selection=a, crossover=a"]),
    ],
)
def test_names(grid, names):
    assert list(variants(PanelSearch(), **grid)) == names


def test_each_combination_is_a_copy_with_its_values():
    base = PanelSearch()
    made = variants(base, selection=["rank"], selection__pressure=[1.2, 1.8], max_features=[2, 3])
    found = [(variant.selection.pressure, variant.max_features) for variant in made.values()]
    assert found == [(1.2, 2), (1.2, 3), (1.8, 2), (1.8, 3)]
    assert base.get_params() == PanelSearch().get_params()


def test_any_estimator_can_be_varied():
    made = variants(make_pipeline(StandardScaler(), SVC()), svc__C=[0.1, 1])
    assert {name: variant[-1].C for name, variant in made.items()} == {"C=0.1": 0.1, "C=1": 1}


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({}, "something to vary"),
        ({"selection": "rank"}, "takes a list"),
        ({"selection": {"name": "rank"}}, "takes a list"),
        ({"population_size": 10}, "takes a list"),
        ({"selection": []}, "no values"),
        ({"selection": ["rnak"]}, "Did you mean 'rank'"),
        ({"selction": ["rank"]}, "Did you mean 'selection'"),
        ({"population_size": [1]}, "variant 'population_size=1'"),
        ({"strategy": ["local_search"], "mutation_rate": [0, 1]}, "mutation_rate would change"),
    ],
)
def test_mistakes_are_named(grid, message):
    with pytest.raises(evoprot.InputError, match=message):
        variants(PanelSearch(), **grid)


def test_a_mutation_that_does_nothing_loses_under_the_defaults():
    def nothing(genome, context):
        return genome

    grid = variants(PanelSearch(fitness="linear"), mutation=["replace_gene", nothing])
    study = evoprot.compare(grid, evoprot.simulate(40, 2000))
    assert study.tests.set_index("measure").better["search_score"] == "replace_gene"


def test_each_search_meets_a_random_search_that_draws_as_it_does(small, planted):
    grid = evoprot.variants(small, proposal=["guided", "uniform"])
    study = evoprot.compare(grid, *planted, cv=2, repeats=1, floor=True)
    tests = study.tests.query("measure == 'search_score'")
    assert set(zip(tests["first"], tests["second"], strict=True)) == {
        ("guided", "uniform"),
        ("guided", "random search, guided"),
        ("uniform", "random search, uniform"),
    }
    assert "by the proposal 'guided', 'uniform'" in study.description


def test_a_component_that_is_left_unset_is_labelled_as_the_default():
    grid = evoprot.variants(evoprot.PanelSearch(), mutation=["resize", None])
    assert list(grid) == ["resize", "default mutation"]
