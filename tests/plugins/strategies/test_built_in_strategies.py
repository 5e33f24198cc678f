from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

import evoprot
from evoprot import component
from evoprot.plugin.registry import installed
from tests.toys import Overlap, Watcher, generations, interrupt_after, outcome, small_search

pytestmark = pytest.mark.filterwarnings("ignore:The search was interrupted")
every_strategy = pytest.mark.parametrize(
    "strategy", [entry.name for entry in installed().entries("strategy")]
)
FITNESSES = ["linear", "leader_clustering", "knn", {"name": "mlp", "iterations": 3}]
FITNESSES.append({"name": "estimator", "estimator": GaussianNB(), "cv": 2})


@every_strategy
@pytest.mark.parametrize("encoding", ["mz_list", "binary_mask", "ratios"])
def test_it_resumes_and_gives_one_result_for_any_n_jobs(planted, tmp_path, strategy, encoding):
    data, path = (np.exp(planted[0]), planted[1]), tmp_path / "c"
    search = evoprot.PanelSearch(strategy=strategy, encoding=encoding, population_size=41)
    expected = outcome(search.set_params(stop=generations(24), max_features=4).fit(*data))
    assert {3, 17} <= set(search.hall_of_fame_[0])
    again = clone(search).set_params(n_jobs=2)
    for halt in (3, 19):
        again.fit(*data, checkpoint=path, observers=[interrupt_after(halt)])
    assert outcome(again.fit(*data, checkpoint=path)) == expected
    for name in ("alternatives_", "pareto_front_", "population_"):
        ours, theirs = ([one.panel.tolist() for one in getattr(s, name)] for s in (search, again))
        assert ours == theirs


@every_strategy
@pytest.mark.parametrize("fitness", FITNESSES, ids=str)
def test_it_works_with_every_fitness_and_goes_to_toml(planted, tmp_path, strategy, fitness):
    X, y = planted[0][:24, :8], planted[1][:24]
    search = small_search(strategy=strategy, fitness=fitness, population_size=8, max_features=3)
    evoprot.save_config(search.set_params(stop=generations(2)), tmp_path / "search.toml")
    search = evoprot.load_config(tmp_path / "search.toml").fit(X, y)
    assert search.strategy.name == strategy and search.predict_proba(X).shape == (24, 2)


@every_strategy
@pytest.mark.parametrize("limits", [(1, 1), (3, 5), (1, None)])
def test_every_evaluation_is_valid_and_counts_against_the_budget(planted, strategy, limits):
    seen = []

    class Spy(Overlap):
        def score_all(self, panels, prepared):
            seen.extend(panel.tolist() for panel in panels)
            return super().score_all(panels, prepared)

        def proposal(self, prepared):
            return np.ones(30)

    search = small_search(strategy=strategy, fitness=Spy(), include=[5], exclude=[0, 3])
    search.set_params(min_features=limits[0], max_features=limits[1], initial_panels=[[5]])
    search.set_params(stop={"name": "evaluations", "limit": 777}).fit(*planted)
    assert len(seen) == search.n_evaluations_ == 777
    assert all(5 in one and not {0, 3} & {*one} for one in seen)
    assert all(limits[0] <= len(one) <= (limits[1] or 28) for one in seen)


def test_niching_finds_good_panels_that_share_few_markers():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    X = rng.normal(size=(80, 300))
    X[:, :15] += 1.5 * y[:, None]
    search = evoprot.PanelSearch(strategy={"name": "niching", "niches": 3}, max_features=5)
    found = search.set_params(stop=generations(30)).fit(X, y).alternatives_
    assert len(found) == 3 and found[0].panel.tolist() == search.hall_of_fame_[0]
    assert all(len({*a.panel} & {*b.panel}) <= 1 for a, b in combinations(found, 2))
    assert all((one.panel < 15).sum() >= 4 for one in found)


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


def test_pareto_finds_the_true_front_of_three_objectives_and_its_hypervolume(planted, tmp_path):
    X = pd.DataFrame(planted[0][:, :6], columns=list("abcdef"))
    worth, prices = np.array([5, 4, 3, 1, 1, 2]), np.array([9, 3, 2, 1, 4, 4])
    named = dict(zip("abcd", prices.tolist(), strict=False))
    strategy = component("strategy", "pareto", objectives=["score", "size", "price"])
    search = small_search(fitness=lambda X, y, context: worth[context.panel].sum(), max_features=3)
    search.set_params(
        strategy=strategy.replace(prices=named, default_price=4), stop=generations(15)
    )
    search.fit(X, planted[1])

    panels = [list(one) for size in (1, 2, 3) for one in combinations(range(6), size)]
    points = np.array([(worth[one].sum(), -len(one), -prices[one].sum()) for one in panels])
    is_beaten = [((points >= one).all(1) & (points > one).any(1)).any() for one in points]
    front = {(one.score, -len(one.panel), -one.metrics["price"]) for one in search.pareto_front_}
    assert front == set(map(tuple, points[~np.array(is_beaten)]))
    cells = np.mgrid[1:13, -3:0, -35:0].reshape(3, -1).T  # above the reference (0, 4, 36)
    assert search.hypervolume_ == (points[:, None] >= cells).all(axis=2).any(axis=0).sum()
    assert (np.diff(search.logbook_.select("hypervolume")) >= 0).all()

    evoprot.save(search, tmp_path / "model.json")
    loaded = evoprot.load(tmp_path / "model.json")
    assert loaded.hypervolume_ == search.hypervolume_
    assert [one.metrics for one in loaded.pareto_front_] == [
        one.metrics for one in search.pareto_front_
    ]


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ({"name": "pareto", "objectives": ["score", "-clusters"]}, "needs the metric 'clusters'"),
        ({"name": "pareto", "objectives": ["score", "price"]}, "needs both prices"),
        ({"name": "pareto", "objectives": ["score", "price"], "prices": [1]}, "1 prices for 30"),
        ({"name": "pareto", "objectives": ["score", "price"], "prices": {0: 1}}, "no price for"),
        ({"name": "pareto", "reference": [0]}, "one reference value"),
        ({"name": "islands", "count": 11}, "at least 22"),
        ({"name": "mu_comma_lambda", "offspring": 5}, "at least population_size=20"),
    ],
)
def test_settings_that_cannot_work_are_refused(planted, strategy, message):
    with pytest.raises(evoprot.InputError, match=message):
        small_search(strategy=strategy).fit(*planted)


def test_local_search_beats_the_plain_algorithm_on_the_same_budget():
    class Additive(Overlap):
        def prepare(self, data):
            return np.append(np.random.default_rng(0).permutation(300), 0)

        def score_all(self, panels, prepared):
            return {"score": prepared[panels.columns].sum(axis=1)}

        def proposal(self, prepared):
            return prepared[:-1] + np.random.default_rng(1).uniform(1, 60, 300)

    search = small_search(fitness=Additive(), population_size=120, stop=generations(28))
    scores = [
        search.set_params(strategy=strategy).fit(np.zeros((2, 300)), [0, 1]).search_score_
        for strategy in ("genetic", "memetic", {"name": "genetic", "local_search": 0})
    ]
    assert scores[0] == scores[1] == sum(range(290, 300)) > scores[2]


@pytest.mark.parametrize("recipe", ["leader", "mlp", "random"])
def test_the_published_recipes_and_the_floor_do_no_local_search(planted, recipe):
    search = evoprot.recipe(recipe, population_size=8, stop=generations(13), max_features=4)
    expected = outcome(search.fit(*planted))
    assert outcome(search.set_params(strategy__local_search=0).fit(*planted)) == expected
    assert outcome(search.set_params(strategy__local_search=1).fit(*planted)) != expected
