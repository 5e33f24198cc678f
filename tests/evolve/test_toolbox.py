"""Unmodified DEAP code on our parts."""

import copy
import inspect
import multiprocessing
import pickle
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from deap import algorithms, base, cma, gp, tools
from sklearn.base import clone

import evoprot
from evoprot import from_deap
from tests.toys import (
    Overlap,
    context,
    generations,
    interrupt_after,
    mean_gap,
    outcome,
    small_search,
)

pytestmark = pytest.mark.filterwarnings("ignore:The search was interrupted")


class Errors(Overlap):
    """A cost, with an error for each target that the panel lacks."""

    metrics, maximize = ("errors",), False

    def score_all(self, panels, prepared):
        errors = ~(panels.columns[:, :, None] == np.array(self.target)).any(axis=1)
        return {"score": errors.sum(axis=1) + panels.sizes / 100, "errors": errors}


def evolve(toolbox, algorithm=algorithms.eaMuPlusLambda, arguments=(30, 60, 0.5, 0.4, 25)):
    random.seed(0)
    hall = tools.HallOfFame(1)
    last, _ = algorithm(
        toolbox.population(n=30), toolbox, *arguments, halloffame=hall, verbose=False
    )
    return hall[0], last


@pytest.mark.parametrize("encoding", ["mz_list", "binary_mask"])
@pytest.mark.parametrize("fitness", [Overlap(), Errors()], ids=repr)
@pytest.mark.parametrize(
    "loop", [(), (algorithms.eaMuCommaLambda,), (algorithms.eaSimple, (0.6, 0.5, 40))]
)
def test_deaps_algorithms_run_and_repeat_under_its_seed(planted, encoding, fitness, loop):
    search = small_search(encoding=encoding, fitness=fitness, include=[5], max_features=4)
    best, last = evolve(toolbox := search.toolbox(*planted), *loop)
    assert {3, 5, 17} <= set(toolbox.panel(best)) and len(toolbox.panel(best)) <= 4
    assert [one.fitness.values for one in last] == [toolbox.evaluate(one) for one in last]
    assert evolve(search.toolbox(*planted), *loop)[1] == last


def fitness_of_its_panel(toolbox, individual):
    return toolbox.evaluate(toolbox.panel(individual))


@pytest.mark.parametrize("fitness", [Errors(), mean_gap], ids=["in batches", "one by one"])
def test_a_thread_pool_gives_each_individual_its_own_fitness(planted, fitness):
    def slowly(genome, context):
        time.sleep(1e-4)  # Other threads get their turn in the middle of the variation.
        return np.append(genome, context.rng.integers(30))

    def last_population(mapping):
        search = small_search(fitness=fitness, mutation=slowly, max_features=4, n_jobs=2)
        toolbox = search.toolbox(*planted)
        toolbox.register("map", mapping)
        last = evolve(toolbox, algorithms.eaSimple, (0.6, 0.9, 4))[1]
        assert all(own.fitness.values == fitness_of_its_panel(toolbox, own) for own in last)
        return last

    with ThreadPoolExecutor(4) as pool:
        assert last_population(pool.map) == last_population(map)


def test_a_process_pool_gives_each_individual_the_fitness_of_its_repaired_panel(planted):
    search = evoprot.PanelSearch(min_features=3, max_features=4)
    toolbox = search.toolbox(*planted)
    toolbox.register("mutate", tools.mutUniformInt, low=0, up=1, indpb=0.7)  # It repeats columns.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        toolbox.register("map", pool.map)
        last = evolve(toolbox, algorithms.eaSimple, (0.6, 0.9, 2))[1]
    assert any(sorted(own) != toolbox.panel(own) for own in last)
    assert all(own.fitness.values == fitness_of_its_panel(toolbox, own) for own in last)


def test_a_selection_gets_its_metrics_when_only_copies_were_scored(planted):
    search = small_search(selection=from_deap(tools.selLexicase), fitness=Errors())
    toolbox = search.toolbox(*planted)
    toolbox.register("map", lambda function, batch: map(function, copy.deepcopy(batch)))
    assert {3, 17} <= set(toolbox.panel(evolve(toolbox)[0]))


def test_copies_keep_attributes_so_that_a_history_knows_the_parents(planted):
    toolbox, history = small_search().toolbox(*planted), tools.History()
    toolbox.decorate("mate", history.decorator)
    history.update(parents := toolbox.population(n=2))
    toolbox.mate(*map(toolbox.clone, parents))
    assert history.genealogy_tree == {1: (), 2: (), 3: (1, 2), 4: (1, 2)}
    parents[0].notes = ["kept"]
    for twin in (toolbox.clone(parents[0]), pickle.loads(pickle.dumps(parents[0]))):
        assert twin.notes == ["kept"] and twin.notes is not parents[0].notes


def test_map_and_the_operators_get_a_generation_at_once(planted):
    batches = []

    class Batches(Overlap):
        def score_all(self, panels, prepared):
            batches.append(len(panels))
            return super().score_all(panels, prepared)

    class Whole(evoprot.Mutation):
        def mutate_all(self, genomes, context):
            batches.append(-len(genomes) * (context.best is not None))
            return genomes

    toolbox = small_search(fitness=Batches(), mutation=Whole()).toolbox(*planted)
    evolve(toolbox, algorithms.eaSimple, (1, 1, 2))
    assert batches[-4:] == [-30, 30, -30, 30]
    assert toolbox.map(len, [[1], [1, 2]]) == [1, 2]


def test_an_individual_shows_its_variation_to_whoever_looks(planted):
    toolbox = small_search(mutation=lambda genome, context: np.append(genome, 29)).toolbox(*planted)
    one = toolbox.individual()
    one[:] = [1, 2]
    for look in (list, np.array, copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))):
        assert list(look(toolbox.mutate(toolbox.clone(one))[0])) == [1, 2, 29]
    assert toolbox.mutate(toolbox.mutate(toolbox.clone(one))[0])[0] == [1, 2, 29, 29]
    toolbox.decorate("mutate", gp.staticLimit(len, 2))
    assert toolbox.mutate(one)[0] == [1, 2]


def test_a_script_may_bring_its_own_operators_individuals_and_penalties(planted):
    class Own(list):
        def __init__(self, genes):
            super().__init__(genes)
            self.fitness = type("Max", (base.Fitness,), {"weights": (1.0,)})()

    toolbox = small_search().toolbox(*planted)
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.decorate("evaluate", tools.DeltaPenalty(lambda one: 3 not in one, -1))
    panel = toolbox.panel(evolve(toolbox)[0])
    assert 17 in panel and 3 not in panel

    toolbox = small_search().toolbox(*planted)
    toolbox.register("population", lambda n: [Own([column]) for column in range(n)])
    assert {3, 17} <= set(evolve(toolbox)[0])


@pytest.mark.parametrize(
    ("name", "loop"),
    [
        ("simple", "eaSimple"),
        ("mu_plus_lambda", "eaMuPlusLambda"),
        ("mu_comma_lambda", "eaMuCommaLambda"),
    ],
)
def test_deaps_strategies_are_its_own_functions(planted, monkeypatch, name, loop):
    varied, real = [], getattr(algorithms, loop)

    def spy(*arguments, **options):
        population, book = real(*arguments, **options)
        varied.append(book[-1]["nevals"])
        return population, book

    monkeypatch.setattr(algorithms, loop, spy)
    search = small_search(strategy=name, crossover_rate=0.4, mutation_rate=0.3).fit(*planted)
    assert np.diff(search.logbook_.select("evaluations")).tolist() == varied
    assert len(search.population_) == 20


@pytest.mark.parametrize(
    "algorithm",
    [
        cma.Strategy([0.0] * 30, 1.0, lambda_=20),
        cma.StrategyOnePlusLambda([0.0] * 30, 1.0, lambda_=20),
        cma.StrategyMultiObjective(np.zeros((5, 30)).tolist(), 1.0, mu=5, lambda_=20),
    ],
    ids=lambda algorithm: type(algorithm).__name__,
)
def test_a_generate_and_update_object_is_a_strategy_that_resumes(planted, tmp_path, algorithm):
    search = small_search(strategy=from_deap(algorithm), fitness=Errors(), stop=generations(12))
    expected = outcome(search.set_params(max_features=4).fit(*planted))
    assert {3, 17} <= set(search.panel_)
    clone(search).fit(*planted, checkpoint=tmp_path / "c", observers=[interrupt_after(4)])
    assert outcome(search.fit(*planted, checkpoint=tmp_path / "c")) == expected
    assert [*evoprot.variants(search, strategy=[search.strategy])] == [search.strategy.name]
    with pytest.raises(evoprot.InputError, match="each of the 20 features"):
        search.fit(planted[0][:, :20], planted[1])


class Keys(evoprot.Encoding):
    def sample(self, context):
        return context.rng.random(context.space.n_features)

    def decode(self, genome, space):
        return np.argsort(genome)[:3]


class Order(evoprot.Encoding):
    genome = "permutation"

    def sample(self, context):
        return context.rng.permutation(context.space.n_features)

    def decode(self, genome, space):
        return genome[:3]


ARGUMENTS = {
    **dict.fromkeys(["alpha", "indpb", "epsilon", "sigma"], 0.2),
    **dict.fromkeys(["eta", "tournsize", "fitness_size", "parsimony_size"], 2),
    "low": 0,
    "up": 1,
    "mu": 0,
    "c": 1,
    "fitness_first": True,
    "selection": tools.selBest,
    "ref_points": tools.uniform_reference_points(2, 6),
}
STOCK = [
    name
    for name in dir(tools)
    if name.startswith(("cx", "mut", "sel", "mig")) and name.lower() != name
]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", STOCK)
def test_every_operator_of_deap_works_or_is_refused_with_the_reason(planted, tmp_path, name):
    function = getattr(tools, name)
    wanted = inspect.signature(function).parameters
    arguments = {key: ARGUMENTS[key] for key in wanted if key in ARGUMENTS}
    if "ES" in name or name in ("migRing", "selWorst"):
        with pytest.raises(evoprot.InputError, match=f"{name} cannot serve: it"):
            from_deap(function, **arguments)
        return
    component = from_deap(function, **arguments)
    search = small_search(fitness=Errors(), population_size=11, **{component.kind: component})
    if component.kind != "selection":
        encodings = map(evoprot.Encoding.resolve, ["mz_list", "binary_mask", Keys, Order])
        other = {"mutation": "resample"} if component.kind == "crossover" else {"crossover_rate": 0}
        search.set_params(encoding=next(filter(component.suits, encodings)), **other)
    expected = outcome(search.fit(*planted))
    assert search.n_evaluations_ == 66
    clone(search).fit(*planted, checkpoint=tmp_path / "c", observers=[interrupt_after(2)])
    assert outcome(search.fit(*planted, checkpoint=tmp_path / "c")) == expected


def test_lexicase_picks_each_specialist_and_needs_errors(planted):
    errors = np.array([[0, 9, 9], [9, 0, 9], [9, 9, 0], [1, 1, 1]])
    scene = context(scores=-errors.sum(axis=1))
    scene.population.metrics["errors"] = errors
    lexicase = from_deap(tools.selLexicase)
    assert set(lexicase.select(scene.population.merit, 60, scene)) == {0, 1, 2}
    with pytest.raises(evoprot.InputError, match=r"selLexicase.*needs the metric 'errors'"):
        small_search(selection=lexicase).fit(*planted)
    toolbox = small_search(selection=lexicase, fitness=Errors()).toolbox(*planted)
    assert {3, 17} <= set(evolve(toolbox)[0])


def test_a_double_tournament_sees_the_size_of_a_mask():
    scene = context("binary_mask", scores=[1] * 4, sizes=[1, 9, 9, 9])
    double = from_deap(
        tools.selDoubleTournament, fitness_size=1, parsimony_size=2, fitness_first=True
    )
    assert np.mean(double.select(scene.population.merit, 2000, scene) == 0) == pytest.approx(
        7 / 16, abs=0.04
    )


def test_nsga3_says_what_reference_points_it_needs():
    with pytest.raises(evoprot.InputError, match="two columns"):
        from_deap(tools.selNSGA3, ref_points=tools.uniform_reference_points(3, 4))
