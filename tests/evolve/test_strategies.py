"""The contract between the engine and any strategy."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from deap import tools
from sklearn.base import clone

import evoprot
from evoprot.testing import ContractError, check_strategy
from tests.toys import Watcher, generations, interrupt_after, outcome, small_search

pytestmark = pytest.mark.filterwarnings("ignore:The search was interrupted")
EXAMPLES = sorted((Path(__file__).parents[2] / "examples/strategies").glob("*.py"))


class Pbil(evoprot.Strategy):
    rate: evoprot.Probability = 0.2

    def generate(self, context):
        chances = context.state.setdefault("chances", np.full(context.space.n_features, 0.1))
        return context.rng.random((context.population_size, len(chances))) < chances

    def update(self, scored, context):
        chances = context.state["chances"]
        chances += self.rate * (scored.best(3).genomes.mean(axis=0) - chances)


def scripted(make, hear=lambda scored: None):
    class Scripted(evoprot.Strategy):
        def generate(self, context):
            return make(context)

        def update(self, scored, context):
            return hear(scored)

    return Scripted()


def resumed(search, data, path, **options):
    clone(search).fit(*data, checkpoint=path, observers=[interrupt_after(2)], **options)
    return clone(search).fit(*data, checkpoint=path, **options)


@pytest.mark.parametrize("encoding", ["mz_list", "binary_mask"])
def test_a_strategy_of_masks_works_with_either_encoding_and_resumes(planted, tmp_path, encoding):
    search = small_search(strategy=Pbil(), encoding=encoding, stop=generations(30))
    assert search.fit(*planted).panel_.tolist() == [3, 17]
    assert outcome(resumed(search, planted, tmp_path / "c")) == outcome(search)


def test_update_gets_all_that_was_generated_in_order_with_array_metrics(planted):
    class Sums(evoprot.Fitness):
        metrics, maximize = ("errors",), False

        def score(self, X, y, context):
            return {"score": context.panel.sum(), "errors": X[:4, 0]}

    heard, panels = [], [[9, 2], [5], [9, 2], [1, 7, 3]]
    search = small_search(strategy=scripted(lambda context: panels, heard.append), fitness=Sums())
    search.set_params(stop={"name": "evaluations", "limit": 6}).fit(*planted)
    first, last = heard
    assert first.genomes.tolist() == [[9, 2, -1], [5, -1, -1], [9, 2, -1], [1, 7, 3]]
    assert first.objectives.tolist() == [[-11, -2], [-5, -1], [-11, -2], [-11, -3]]
    np.testing.assert_array_equal(first.metrics["errors"], planted[0][:4, [2, 5, 2, 1]].T)
    np.testing.assert_array_equal(last.scores, [11, 5, np.nan, np.nan])
    assert (search.n_evaluations_, search.n_failed_) == (6, 0)
    np.testing.assert_array_equal(search.metrics_["errors"], planted[0][:4, 5])


def test_a_strategy_that_runs_dry_ends_a_budget_of_evaluations(planted):
    strategy = scripted(lambda context: [] if context.population else [[3]])
    search = small_search(strategy=strategy, stop="evaluations").fit(*planted)
    assert (search.stop_reason_, search.n_evaluations_) == ("exhausted", 1)


@pytest.mark.parametrize(
    ("make", "hear", "message"),
    [
        (lambda context: None, None, "not None"),
        (lambda context: [], None, "first generation is empty"),
        (lambda context: np.arange(3), None, "one a row"),
        (lambda context: [[30]], None, "does not exist"),
        (lambda context: np.ones((2, 5), bool), None, "each of the 30 columns"),
        (lambda context: [[1]], lambda scored: scored.genomes, "must return None or"),
    ],
)
def test_a_broken_strategy_is_named(planted, make, hear, message):
    with pytest.raises(evoprot.PluginError, match=f"strategy 'scripted' failed.*{message}"):
        small_search(strategy=scripted(make, hear)).fit(*planted)


def test_initial_panels_are_never_ignored(planted):
    with pytest.raises(evoprot.InputError, match="initial_panels"):
        small_search(strategy=Pbil(), initial_panels=[[1]]).fit(*planted)


def test_each_component_has_its_own_state_and_a_checkpoint_keeps_it(planted, tmp_path):
    def tally(context):
        context.state["calls"] = context.state.get("calls", 0) + 1
        return context.state["calls"]

    class Counting(evoprot.Mutation):
        def mutate_all(self, genomes, context):
            return np.full((len(genomes), 1), tally(context))

    def select(merit, count, context):
        return np.full(count, tally(context))

    stop = evoprot.all_of(lambda context: tally(context) > 2, lambda context: tally(context) > 5)
    search = small_search(mutation=Counting(), selection=select, stop=stop)
    for fitted in (clone(search).fit(*planted), resumed(search, planted, tmp_path / "c")):
        assert fitted.n_generations_ == 5 and set(fitted.population_.genomes.ravel()) == {5}


def test_state_that_is_no_data_is_refused_by_a_checkpoint(planted, tmp_path):
    search = small_search(stop=lambda context: context.state.update(seen={1}) or context.generation)
    with pytest.raises(evoprot.PluginError, match=r"stop.*cannot keep the set"):
        search.fit(*planted, checkpoint=tmp_path / "c")


@pytest.mark.parametrize(
    "settings",
    [{"variation": "sequential"}, {"variation": "split"}, {"strategy": "islands"}]
    + [{"strategy": name} for name in ("simple", "mu_plus_lambda", "mu_comma_lambda", "niching")],
    ids=str,
)
def test_operators_learn_the_parents_and_the_fate_of_each_child(planted, settings):
    fates = []

    class Replace(evoprot.Mutation):
        def mutate_all(self, genomes, context):
            made = context.space.draw(context.rng, (len(genomes), 1))
            context.state.update(given=genomes[:, 0], made=made[:, 0])
            return made

        def learn(self, fate, context):
            kept, state = fate.merit > -np.inf, context.state
            assert (fate.merit == state["made"])[kept].all()
            assert (context.genomes[fate.parents[:, 0], 0] == state["given"])[kept].all()
            assert (fate.parent_merit >= state["given"])[kept].all()
            fates.append(fate)

    search = small_search(fitness=lambda X, y, context: context.panel[0], max_features=1)
    search.set_params(crossover=lambda a, b, context: (a, b), mutation=Replace(), **settings)
    search.set_params(crossover_rate=0.4, mutation_rate=0.5, population_size=21).fit(*planted)
    rates = [fate.improved[fate.parents[:, 0] >= 0].mean() for fate in fates]
    assert rates == search.logbook_.select("mutation_success")[1:] and max(rates) > 0
    survived = np.concatenate([fate.survived for fate in fates])
    assert survived.any() and survived.all() == (settings.get("strategy") == "simple")


def test_wide_masks_are_mutated_at_once_and_survivors_keep_the_given_order():
    counts, orders = [], []

    class Whole(evoprot.Mutation):
        def mutate_all(self, genomes, context):
            counts.append(len(genomes))
            return genomes

    class LargestFirst(evoprot.Selection):
        def select(self, merit, count, context):
            return np.arange(count)

        def survive(self, candidates, count, context):
            return np.argsort(-candidates.sizes)[:count]

    search = small_search(encoding="binary_mask", mutation=Whole(), selection=LargestFirst())
    search.set_params(population_size=100, stop=generations(2))
    watcher = Watcher(lambda context: orders.append(context.genomes.sum(axis=1).tolist()))
    search.fit(np.zeros((2, 20_000)), [0, 1], observers=[watcher])
    assert counts == [100, 100] and orders[-1] == sorted(orders[-1], reverse=True)


def test_deaps_statistics_see_every_individual_and_fill_the_logbook(planted, tmp_path):
    stats = tools.MultiStatistics(
        score=tools.Statistics(lambda one: one.fitness.values), size=tools.Statistics(len)
    )
    stats.register("avg", np.mean)
    stats.register("n", len)
    for search in (
        small_search().fit(*planted, stats=stats),
        resumed(small_search(), planted, tmp_path / "c", stats=stats),
    ):
        book = search.logbook_
        assert book.chapters["size"].select("n") == [20] * 6
        assert book.chapters["size"].select("avg") == book.select("mean_size")
        assert book.chapters["score"].select("avg") == pytest.approx(book.select("mean"))
        assert "avg" in str(book)


def test_diversity_is_the_share_of_markers_that_another_panel_lacks(planted):
    strategy = scripted(lambda context: [[1, 2], [1, 3], [4, 5]])
    search = small_search(strategy=strategy, stop=generations(0)).fit(*planted)
    assert search.logbook_[0]["diversity"] == pytest.approx(5 / 6)


def test_a_checkpoint_of_another_release_is_scored_again(planted, tmp_path, monkeypatch):
    search, path = small_search(strategy="pareto"), tmp_path / "c"
    fitness = evoprot.component("fitness", "linear")
    scores = type(fitness).score_all
    with monkeypatch.context() as older:
        older.setattr(type(fitness), "score_all", lambda *a: {"score": 100 * scores(*a)["score"]})
        search.set_params(fitness=fitness).fit(
            *planted, checkpoint=path, observers=[interrupt_after(2)]
        )
    unsealed = path.read_text().partition(', "crc32"')[0] + "}"
    path.write_text(unsealed.replace(evoprot.__version__ + '"', '0.1.9"'))
    search.fit(*planted, checkpoint=path)
    found = [*search.by_size_.values(), *search.pareto_front_, *search.population_]
    assert max(search.search_score_, *(one.score for one in found)) < 20


def test_the_check_finds_a_wrong_direction_and_state_that_a_checkpoint_loses():
    class Upwards(evoprot.Strategy):
        def generate(self, context):
            return context.breed(8) if context.population else context.sample(8)

        def update(self, scored, context):
            return scored.take(np.argsort(-scored.scores)[:3])

    class Forgetful(Pbil):
        def generate(self, context):
            context.state["_turn"] = context.state.get("_turn", 0) + 1
            return super().generate(context)[context.state["_turn"] :]

    check_strategy(Pbil)
    with pytest.raises(ContractError, match="given as a cost"):
        check_strategy(Upwards)
    with pytest.raises(ContractError, match="resumes"):
        check_strategy(Forgetful)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_are_short_find_the_markers_and_resume(planted, tmp_path, example):
    assert len(example.read_text().splitlines()) < 40
    search = runpy.run_path(str(example))["search"]
    assert {3, 17} <= set(search.fit(*planted).panel_)
    assert outcome(resumed(search, planted, tmp_path / "c")) == outcome(search)


def contexts_seen(**settings):
    """The contexts that a strategy gets in `generate` and in `update`."""
    generating, updating = [], []

    class Recorder(evoprot.Strategy):
        def generate(self, context):
            generating.append(context)
            return context.sample(10)

        def update(self, scored, context):
            updating.append(context)

    X, y = np.random.default_rng(0).normal(size=(20, 30)), np.arange(20) % 2
    small_search(strategy=Recorder(), **settings).fit(X, y)
    return generating, updating


def test_a_strategy_sees_the_number_of_the_generation_that_it_makes():
    for contexts in contexts_seen(stop=generations(3)):
        assert [context.generation for context in contexts] == [0, 1, 2, 3]
        assert [context.budget.generations for context in contexts] == [4, 3, 2, 1]
        assert [context.budget.spent for context in contexts] == [0, 0.25, 0.5, 0.75]
        assert contexts[0].budget.evaluations == contexts[0].budget.seconds == np.inf


def test_the_budget_is_spent_by_the_limit_that_is_nearest_its_end():
    stop = [generations(9), {"name": "evaluations", "limit": 25}, {"name": "time_limit"}]
    budgets = [context.budget for context in contexts_seen(stop=stop)[0]]
    assert [budget.evaluations for budget in budgets] == [25, 15, 5]
    assert [budget.spent for budget in budgets[1:]] == [0.4, 0.8]
    assert 60 > budgets[0].seconds > budgets[2].seconds


def test_a_strategy_sees_the_data_that_the_fitness_gets_and_cannot_change_them():
    given = []

    class Spy(evoprot.Fitness):
        def score(self, X, y, context):
            given.append(context.data)
            return X.sum()

    data = contexts_seen(fitness=Spy(), stop=generations(1))[0][0].data
    assert data is given[0]
    assert not data.X.flags.writeable
    assert not data.y.flags.writeable
