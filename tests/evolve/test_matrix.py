"""Every part works with every other."""

from itertools import product

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import evoprot
from evoprot import component
from tests.toys import Overlap, generations, small_search

ENCODINGS = ["mz_list", "binary_mask"]
SELECTIONS = ["rank", "roulette", "boltzmann", "tournament", "elitism", "nsga2"]
RULES = [
    generations(1),
    component("stop", "evaluations", limit=6),
    component("stop", "perfect"),
    component("stop", "time_limit", seconds=0.001),
    component("stop", "fitness_limit"),
    component("stop", "tolerance", window=1, tolerance=10),
    component("stop", "stall_time", seconds=0.001),
    component("stop", "stall_generations", limit=1),
]
FITNESSES = [component("fitness", name) for name in ("leader_clustering", "mlp", "linear", "knn")]
FITNESSES.append(component("fitness", "estimator", estimator=GaussianNB(), cv=2))


@pytest.mark.parametrize("fitness", FITNESSES, ids=lambda fitness: fitness.name)
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_fitness_selection_and_rule(planted, encoding, fitness):
    X, y = planted[0][:24, :8], planted[1][:24]
    for selection, rule in product(SELECTIONS, RULES):
        search = evoprot.PanelSearch(encoding=encoding, fitness=fitness, selection=selection)
        search.set_params(stop=[rule, generations(2)], population_size=4, max_features=3)
        if not rule.needs() <= set(fitness.metrics):
            with pytest.raises(evoprot.InputError, match="needs the metric"):
                search.fit(X, y)
            continue
        assert search.fit(X, y).stop_reason_ in (rule.name, "generations")
        assert 1 <= len(search.panel_) <= 3
        np.testing.assert_allclose(search.predict_proba(X).sum(axis=1), 1, rtol=1e-6)


@pytest.mark.parametrize("variation", ["sequential", "split"])
@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("limits", [(1, 20), (7, 7)])
def test_no_invalid_panel_is_ever_scored(encoding, variation, limits):
    seen = []

    class Spy(Overlap):
        def score_all(self, panels, prepared):
            seen.extend(panel.tolist() for panel in panels)
            return super().score_all(panels, prepared)

    X, y = np.zeros((4, 3000)), [0, 1, 0, 1]
    crossovers = ["one_point", "two_point", "uniform", "mixed"]
    mutations = ["replace_gene", "shift", "resize", "resample"]
    (crossovers if encoding == "mz_list" else mutations).append(
        "cut_splice" if encoding == "mz_list" else "bit_flip"
    )
    search = small_search(fitness=Spy(), encoding=encoding, variation=variation, selection="rank")
    search.set_params(min_features=limits[0], max_features=limits[1], population_size=11)
    search.set_params(include=[5], exclude=range(1000, 3000), crossover_rate=0.6, mutation_rate=0.3)
    for crossover, mutation in product(crossovers, mutations):
        search.set_params(crossover=crossover, mutation=mutation).fit(X, y)
    assert len(seen) == 20 * 11 * 6
    for panel in seen:
        assert limits[0] <= len(panel) <= limits[1]
        assert panel == sorted(set(panel)) and 5 in panel and 0 <= panel[0] <= panel[-1] < 1000


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"mutation": "bit_flip"},
            "'bit_flip' does not suit the encoding 'mz_list'.*'replace_gene'",
        ),
        ({"encoding": "binary_mask", "crossover": "cut_splice"}, "These do: 'mixed', 'one_point'"),
    ],
)
def test_an_unsuitable_operator_is_refused_with_those_that_suit(planted, settings, message):
    with pytest.raises(evoprot.InputError, match=message):
        small_search(**settings).fit(*planted)


def test_a_new_encoding_of_real_numbers_works_with_the_general_operators(planted):
    class Keys(evoprot.Encoding):
        def sample(self, context):
            return context.rng.random(context.space.n_features)

        def decode(self, genome, space):
            return np.argsort(genome)[:2]

    def jitter(genome, context):
        return genome + context.rng.normal(0, 0.05, len(genome))

    search = small_search(encoding=Keys(), mutation=jitter, crossover="mixed", stop=generations(60))
    assert search.fit(*planted).panel_.tolist() == [3, 17]
