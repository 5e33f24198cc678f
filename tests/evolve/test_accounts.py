"""The answer comes from the search: what is reported was scored, counted and expressible."""

import numpy as np
import pytest
from sklearn.feature_selection import f_classif

import evoprot
from evoprot import PanelSearch, testing
from evoprot.plugin.registry import installed
from evoprot.search.estimators import SEARCHES
from evoprot_plugins.fitness.linear import Linear
from tests.toys import Overlap, generations, mean_gap, small_search

STRATEGIES = [entry.name for entry in installed().entries("strategy")]
FITNESSES = {entry.name: entry.cls for entry in installed().entries("fitness")}


def budget(limit):
    return {"name": "evaluations", "limit": limit}


def counting(cls, seen):
    """A subclass that lists every panel that it scores, in whichever way."""

    def score_all(self, panels, prepared):
        seen.extend(frozenset(panel.tolist()) for panel in panels)
        return cls.score_all(self, panels, prepared)

    def score_neighbours(self, panel, slots, columns, prepared):
        held = panel.tolist()
        for slot in slots:
            rest = held[:slot] + held[slot + 1 :]
            seen.extend(frozenset([*rest, new]) for new in columns.tolist() if new not in held)
        return cls.score_neighbours(self, panel, slots, columns, prepared)

    def score(self, X, y, context):
        seen.append(frozenset(context.panel.tolist()))
        return cls.score(self, X, y, context)

    is_batched = cls().overrides(evoprot.Fitness, "score_all")
    methods = {"score_all": score_all} if is_batched else {"score": score}
    if cls().offers_neighbours:
        methods["score_neighbours"] = score_neighbours
    return type("Counting", (cls,), methods)()


def reported(search):
    found = [*search.by_size_.values(), *search.pareto_front_, *search.alternatives_]
    return {frozenset(panel.tolist()) for panel in [search.panel_, *(one.panel for one in found)]}


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("fitness", [name for name in FITNESSES if name != "estimator"])
@pytest.mark.parametrize("limit", [1, 333])
def test_every_score_is_counted_and_only_scored_panels_are_reported(
    planted, strategy, fitness, limit
):
    (X, y), seen, kind = planted, [], FITNESSES[fitness].outcomes[0]
    if kind == "number":
        y = X[:, 3] + y
    elif kind == "survival":
        y = np.rec.fromarrays([y >= 0, np.exp(X[:, 3])], names=["event", "time"])
    search = SEARCHES[kind](fitness=counting(FITNESSES[fitness], seen), strategy=strategy)
    search.set_params(population_size=20, max_features=4, stop=budget(limit)).fit(X, y)
    assert len(seen) == search.n_evaluations_ == limit
    assert reported(search) <= set(seen)


@pytest.mark.parametrize("strategy", ["genetic", "local_search"])
def test_a_fitness_that_scores_one_by_one_is_spared_only_repeated_panels(planted, strategy):
    seen = []
    search = PanelSearch(fitness=counting(FITNESSES["estimator"], seen), strategy=strategy)
    search.set_params(population_size=10, max_features=4, stop=budget(40)).fit(*planted)
    assert len(seen) == len(set(seen)) <= search.n_evaluations_ == 40
    assert reported(search) <= set(seen)


def test_the_default_settles_and_counts_every_neighbour(planted):
    seen = []
    search = PanelSearch(fitness=counting(Linear, seen), include=[5], exclude=[0]).fit(*planted)
    assert (search.strategy_, search.stop_reason_) == ("local_search", "settled")
    assert len(seen) == search.n_evaluations_ and list(search.by_size_) == list(range(1, 11))
    assert all(5 in panel and 0 not in panel and len(panel) <= 10 for panel in seen)
    assert "'local_search'" in str(search)


class Pairs(evoprot.Encoding):
    """Two genes, each for a pair of columns among the first twelve."""

    def sample(self, context):
        return context.rng.integers(6, size=2)

    def decode(self, genome, space):
        return np.concatenate([2 * genome, 2 * genome + 1])

    def encode(self, panel, space):
        return np.array([panel.min(), panel.max()]).clip(max=11) // 2


def other_pair(genome, context):
    return np.array([genome[1], context.rng.integers(6)])


@pytest.mark.parametrize("strategy", [None, *STRATEGIES])
def test_an_encoding_of_groups_gets_only_whole_groups(planted, strategy):
    seen = []
    search = PanelSearch(fitness=counting(Linear, seen), encoding=Pairs(), mutation=other_pair)
    search.set_params(strategy=strategy, population_size=20, stop=generations(3))
    if not search.settings()["strategy"].suits(Pairs()):
        with pytest.raises(evoprot.InputError, match="does not suit"):
            search.fit(*planted)
        return
    for panel in {*reported(search.fit(*planted)), *seen}:
        assert max(panel) < 12 and panel == {column ^ 1 for column in panel}


def test_local_search_finds_the_same_with_and_without_the_offer(planted):
    class Plain(Linear):
        def score_all(self, panels, prepared):
            return super().score_all(panels, prepared)

    searches = [
        PanelSearch(strategy="local_search", fitness=fitness, max_features=3).fit(*planted)
        for fitness in (Linear(), Plain())
    ]
    ours, theirs = ([one.panel.tolist() for one in s.by_size_.values()] for s in searches)
    assert ours == theirs


def test_the_explorer_scores_nothing_once_the_time_is_up(planted):
    class Waiting(evoprot.Strategy):
        def generate(self, context):
            while context.explorer.left:
                pass
            panel, columns = np.array([1, 2]), context.space.candidates
            assert np.isneginf(context.explorer.score_neighbours(panel, columns, False)).all()
            return context.sample(1)

    search = PanelSearch(strategy=Waiting(), stop={"name": "time_limit", "seconds": 0.01})
    assert search.fit(*planted).n_evaluations_ == 1


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({}, "local_search"),
        ({"stop": budget(50)}, "local_search"),
        ({"proposal": "uniform", "encoding": "binary_mask"}, "local_search"),
        ({"mutation": "replace_gene"}, "genetic"),
        ({"selection__k": 3}, "genetic"),
        ({"crossover_rate": 1.0}, "genetic"),
        ({"fitness": mean_gap}, "genetic"),
        ({"max_features": None}, "genetic"),
    ],
)
def test_the_settings_alone_choose_the_algorithm(planted, tmp_path, settings, name):
    search = evoprot.from_config({"stop": {"name": "generations", "limit": 1}})
    evoprot.save(search.set_params(**settings).fit(*planted), tmp_path / "model.json")
    assert search.strategy_ == evoprot.load(tmp_path / "model.json").strategy_ == name


def test_a_fitness_cannot_report_a_panel_of_its_own(planted):
    class Inventive(Overlap):
        def choose_panel(self, panels, prepared, space):
            return np.arange(11)

    class Outdated(Overlap):
        def final_panel(self, best, prepared, space):
            return best[:1]

    with pytest.raises(evoprot.PluginError, match="one of the panels"):
        small_search(fitness=Inventive()).fit(*planted)
    with pytest.raises(evoprot.InputError, match="choose_panel"):
        small_search(fitness=Outdated()).fit(*planted)


@pytest.mark.parametrize("strategy", ["genetic", "local_search"])
def test_columns_are_drawn_by_the_proposal(planted, strategy):
    def first_eight(X, y):
        return np.r_[np.inf, np.ones(7), np.nan, np.zeros(21)]

    seen = []
    search = PanelSearch(fitness=counting(Linear, seen), proposal=first_eight, strategy=strategy)
    search.set_params(max_features=3, stop=generations(3)).fit(*planted)
    assert set(search.panel_) <= set(range(8))
    assert (
        np.mean([max(panel) < 8 for panel in seen]) > 0.9
    )  # A repair fills an empty panel freely.
    assert {3, 17} <= set(search.set_params(proposal=f_classif).fit(*planted).panel_)


@pytest.mark.parametrize("weights", [np.ones(3), -np.ones(24), np.zeros(24)])
def test_unusable_weights_are_refused(weights):
    with pytest.raises(testing.ContractError, match="weight"):
        testing.check_proposal(lambda X, y: weights)


def test_the_checks_catch_a_wrong_offer_and_a_score_that_is_not_counted():
    class Boastful(Linear):
        def score_neighbours(self, panel, slots, columns, prepared):
            return 1.1 * super().score_neighbours(panel, slots, columns, prepared)

    class Sly(evoprot.Strategy):
        def generate(self, context):
            context.explorer.evaluator(evoprot.Panels.of([[1, 2]]))
            return context.sample(context.population_size)

    with pytest.raises(testing.ContractError, match="scores neighbours differently"):
        testing.check_fitness(Boastful())
    with pytest.raises(testing.ContractError, match="scores 2 panels, counts 1"):
        testing.check_strategy(Sly())


def test_a_checkpoint_knows_the_algorithm_whether_it_was_spelt_out_or_not(planted, tmp_path):
    search, path = PanelSearch(fitness=mean_gap, stop=generations(1)), tmp_path / "run"
    search.fit(*planted, checkpoint=path)
    spelt_out = PanelSearch(**search.settings()).fit(*planted, checkpoint=path)
    assert spelt_out.timings_[-1] == search.timings_[-1]
    with pytest.raises(evoprot.InputError, match="differs in selection"):
        search.set_params(selection="elitism").fit(*planted, checkpoint=path)
