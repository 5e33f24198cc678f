"""The genetic algorithm's local search, islands and niches."""

from itertools import combinations

import numpy as np
import pytest

import evoprot
from evoprot import component
from tests.toys import Overlap, Watcher, generations, outcome, small_search


def test_niching_finds_good_panels_that_share_few_markers():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    X = rng.normal(size=(80, 300))
    X[:, :15] += 1.5 * y[:, None]
    search = evoprot.PanelSearch(strategy={"name": "niching", "niches": 3}, max_features=5)
    found = search.set_params(stop=generations(30)).fit(X, y).alternatives_
    assert len(found) == 3 and found[0].panel.tolist() == search.hall_of_fame_[0]
    assert all(len({*a.panel} & {*b.panel}) <= 1 for a, b in combinations(found, 2))
    assert all((finding.panel < 15).sum() >= 4 for finding in found)


def test_islands_mix_only_by_migration(planted):
    def islands_with_the_best(interval):
        strategy, seen = component("strategy", "islands", interval=interval), []
        search = small_search(strategy=strategy, crossover_rate=0, mutation_rate=0)
        search.set_params(initial_panels=[[3, 17]], stop=generations(4))
        watcher = Watcher(
            lambda run: seen.append({*np.flatnonzero(run.population.merit == 1.98) // 5})
        )
        search.fit(*planted, observers=[watcher])
        return seen

    assert islands_with_the_best(9) == [{0}] * 5
    assert islands_with_the_best(2) == [{0}, {0}, {0, 1}, {0, 1}, {0, 1, 2}]


def test_local_search_beats_the_plain_algorithm_on_the_same_budget():
    class Additive(Overlap):
        def prepare(self, data):
            return np.append(np.random.default_rng(0).permutation(300), 0)

        def score_all(self, panels, prepared):
            return {"score": prepared[panels.columns].sum(axis=1)}

    search = small_search(fitness=Additive(), population_size=120)
    search.set_params(stop={"name": "evaluations", "limit": 3500})
    scores = [
        search.set_params(strategy=strategy).fit(np.zeros((2, 300)), [0, 1]).search_score_
        for strategy in ("local_search", "memetic", "genetic")
    ]
    assert scores[0] == sum(range(290, 300)) >= scores[1] > scores[2]


@pytest.mark.parametrize("recipe", ["leader", "mlp", "random"])
def test_the_published_recipes_and_the_floor_do_no_local_search(planted, recipe):
    search = evoprot.recipe(recipe, population_size=8, stop=generations(13), max_features=4)
    expected = outcome(search.fit(*planted))
    assert outcome(search.set_params(strategy__local_search=0).fit(*planted)) == expected
    assert outcome(search.set_params(strategy__local_search=1).fit(*planted)) != expected
