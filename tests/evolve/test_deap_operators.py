import random

import numpy as np
import pytest
from deap import base, tools

import evoprot
from evoprot import from_deap
from evoprot.testing import check_selection
from tests.toys import Overlap, context, generations, outcome, small_search


class Cost(Overlap):
    maximize = False

    def score_all(self, panels, prepared):
        return {"score": -super().score_all(panels, prepared)["score"]}


@pytest.mark.parametrize("fitness", [Overlap(), Cost()], ids=repr)
@pytest.mark.parametrize(
    "operator",
    [
        from_deap(tools.selTournament, tournsize=3),
        from_deap(tools.selBest),
        from_deap(tools.selNSGA2, nd="log"),
        from_deap(tools.selStochasticUniversalSampling),
        from_deap(tools.cxTwoPoint),
        from_deap(tools.cxUniform, indpb=0.5),
        from_deap(tools.cxMessyOnePoint),
        from_deap(tools.mutUniformInt, low=0, up=29, indpb=0.2),
    ],
    ids=repr,
)
def test_stock_operators_find_the_target_in_either_direction(planted, operator, fitness):
    if operator.kind == "selection":
        operator = evoprot.component("selection", "elitism", k=2, scheme=operator)
    search = small_search(fitness=fitness, population_size=21, stop=generations(30))
    assert {3, 17} <= set(search.set_params(**{operator.kind: operator}).fit(*planted).panel_)


def test_a_users_operator_on_global_random_is_repeatable(planted):
    def scramble(individual, columns):
        individual[random.randrange(len(individual))] = random.randrange(columns)
        return (individual,)

    search = small_search(mutation=from_deap(scramble, columns=30))
    assert outcome(search.fit(*planted)) == outcome(search.fit(*planted))


def test_arguments_are_parameters():
    search = small_search(selection=from_deap(tools.selTournament, tournsize=3))
    assert search.set_params(selection__tournsize=5).get_params()["selection__tournsize"] == 5
    with pytest.raises(evoprot.InputError, match="size"):
        search.set_params(selection__size=5)


@pytest.mark.parametrize(
    "operator",
    [from_deap(tools.mutFlipBit, indpb=0.1), from_deap(tools.cxBlend, alpha=0.1)],
    ids=repr,
)
def test_an_operator_that_would_corrupt_a_list_is_refused(planted, operator):
    with pytest.raises(evoprot.InputError, match="does not suit the encoding 'mz_list'"):
        small_search(**{operator.kind: operator}).fit(*planted)


def test_a_missing_argument_is_named():
    with pytest.raises(evoprot.InputError, match="indpb"):
        from_deap(tools.mutFlipBit)


@pytest.mark.parametrize("function", [tools.selBest, tools.selNSGA2, tools.selSPEA2])
def test_a_truncation_picks_the_survivors(planted, function):
    def low_columns(X, y, context):
        return -context.panel.mean()

    selection = from_deap(function)
    scene = context(scores=[np.nan, 1, 4, 2, 3], sizes=[1, 2, 2, 2, 2])
    assert sorted(selection.survive(scene.population, 2, scene)) == [2, 4]
    assert sorted(selection.survive(scene.population, 4, scene)) == [1, 2, 3, 4]
    search = small_search(fitness=low_columns, selection=selection, stop=generations(15))
    assert search.set_params(population_size=15).fit(*planted).logbook_[-1]["mean"] > -9


def test_a_truncation_keeps_the_contract():
    check_selection(from_deap(tools.selBest))


def test_universal_sampling_does_not_pair_parents_with_themselves():
    scene = context(scores=np.arange(1, 21))
    parents = from_deap(tools.selStochasticUniversalSampling).select(
        scene.population.merit, 200, scene
    )
    assert np.mean(parents[::2] == parents[1::2]) < 0.2


def test_an_operator_from_a_toolbox_is_the_operator_itself():
    toolbox = base.Toolbox()
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.1)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("select", tools.selRoulette)
    assert from_deap(toolbox.mutate) == from_deap(tools.mutFlipBit, indpb=0.1)
    assert from_deap(toolbox.mate) == from_deap(tools.cxTwoPoint)
    assert from_deap(toolbox.select) == from_deap(tools.selRoulette)
