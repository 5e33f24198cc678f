import gc
import os
import tracemalloc

import deap
import numpy as np
import pytest
from deap import algorithms, base, tools

import evoprot
from evoprot.evolve import scoring as evaluation
from evoprot.utils.process_state import outer_fold
from tests.toys import (
    Overlap,
    Watcher,
    generations,
    interrupt_after,
    mean_gap,
    outcome,
    small_search,
)


def test_deap_runs_each_generation_and_keeps_the_records(planted, monkeypatch):
    steps, step = [], algorithms.eaGenerateUpdate
    monkeypatch.setattr(
        algorithms, "eaGenerateUpdate", lambda box, *a, **k: steps.append(box) or step(box, *a, **k)
    )
    search = small_search().fit(*planted)
    assert len(steps) == 6 and isinstance(steps[0], base.Toolbox)
    assert isinstance(search.logbook_, tools.Logbook) and isinstance(
        search.hall_of_fame_, tools.HallOfFame
    )
    assert search.logbook_.select("gen") == list(range(6))
    assert search.hall_of_fame_[0] == search.panel_.tolist()


@pytest.mark.parametrize("maximize", [True, False])
def test_the_records_hold_the_best_of_all_that_was_scored(planted, maximize):
    seen = {}

    class Spy(evoprot.Fitness):
        def score(self, X, y, context):
            return seen.setdefault(tuple(context.panel), mean_gap(X, y))

    Spy.maximize = maximize
    search = small_search(fitness=Spy(), selection="rank", crossover="cut_splice").fit(*planted)
    ranking = sorted(seen, key=seen.get, reverse=maximize)
    assert [tuple(one) for one in search.hall_of_fame_] == ranking[:10]
    best = {len(panel): panel for panel in reversed(ranking)}
    assert {size: tuple(one.panel) for size, one in search.by_size_.items()} == best


def test_observers_hear_of_the_start_each_generation_and_the_end(planted):
    events = []

    class Observer(Watcher):
        @evoprot.hookimpl
        def evoprot_run_start(self):
            events.append("start")

        @evoprot.hookimpl
        def evoprot_run_end(self, reason):
            events.append(reason)

    observer = Observer(lambda context: events.append(context.generation))
    small_search(stop=generations(2)).fit(*planted, observers=[observer])
    assert events == ["start", 0, 1, 2, "generations"]


@pytest.mark.parametrize("encoding", ["mz_list", "binary_mask"])
def test_a_run_starts_from_given_panels(planted, encoding):
    search = small_search(encoding=encoding, initial_panels=[[17, 3], [1]], stop=generations(0))
    assert search.fit(*planted).panel_.tolist() == [3, 17]


@pytest.mark.parametrize(
    ("variation", "crossed", "mutated"), [("sequential", 0.6, 0.3), ("split", 0.6, 0.3)]
)
def test_the_rates_are_the_shares_of_offspring(planted, variation, crossed, mutated):
    calls = []
    search = small_search(
        crossover=lambda a, b, context: calls.append("cross") or (a, b),
        mutation=lambda genome, context: calls.append("mutate") or genome,
        variation=variation,
        crossover_rate=crossed,
        mutation_rate=mutated,
        population_size=400,
    )
    search.fit(*planted)
    assert 2 * calls.count("cross") / 2000 == pytest.approx(crossed, abs=0.04)
    assert calls.count("mutate") / 2000 == pytest.approx(mutated, abs=0.04)


def test_survivors_of_a_large_population_keep_their_own_genomes():
    def check(context):
        keys = evoprot.Panels.of_masks(context.genomes).keys()
        matches.append(np.array_equal(keys, context.population.keys))

    matches, search = [], small_search(encoding="binary_mask", population_size=101)
    search.fit(np.zeros((2, 20_000)), [0, 1], observers=[Watcher(check)])
    assert matches == [True] * 6


def test_a_tie_is_no_progress_also_after_resuming(planted, tmp_path):
    search = small_search(fitness=lambda X, y: 1, population_size=2, initial_panels=[[4]])
    expected = outcome(search.fit(*planted))
    assert expected["panel"] == expected["hall"][0][0] == [4] and len(expected["hall"]) > 4
    with pytest.warns(UserWarning, match="interrupted"):
        search.fit(*planted, checkpoint=tmp_path / "c", observers=[interrupt_after(1)])
    assert outcome(search.fit(*planted, checkpoint=tmp_path / "c")) == expected


def test_a_careless_operator_cannot_change_a_parent(planted):
    class Vandal(evoprot.Mutation):
        def mutate_all(self, genomes, context):
            genomes[:] = 0
            return genomes

    alive = []
    search = small_search(mutation=Vandal(), crossover_rate=0, initial_panels=[[3, 17]])
    search.fit(*planted, observers=[Watcher(lambda c: alive.append(c.genomes[0, :2].tolist()))])
    assert alive == [[3, 17]] * 6


class Fragile(Overlap):
    def score_all(self, panels, prepared):
        if (panels.columns == 17).any():
            raise ZeroDivisionError("boom")
        return super().score_all(panels, prepared)


def fragile(X, y):
    return 1 / (X.shape[1] - 2)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("fitness", [Fragile(), fragile], ids=["batch", "function"])
def test_an_exception_surfaces_with_the_panel_and_the_plugin(planted, fitness, n_jobs):
    search = small_search(fitness=fitness, initial_panels=[[1], [3, 17]], n_jobs=n_jobs)
    with pytest.raises(
        evoprot.PluginError, match=r"'fragile' failed on the panel \[3, 17\]: ZeroDiv"
    ):
        search.fit(*planted)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fitness": lambda X, y: None}, "must be one number"),
        ({"fitness": lambda X, y: X[0]}, "must be one number"),
        ({"fitness": lambda X, y: {"auc": 1}}, r"must return \['score'\]"),
        ({"selection": lambda merit, count, context: [0]}, "selection.*must return 20"),
        ({"selection": lambda merit, count, context: [-1] * count}, "indices from 0 to 19"),
        ({"mutation": lambda genome, context: genome + 100}, "mutation.*does not exist"),
        ({"encoding": lambda genome, space: genome + 100}, "encoding.*does not exist"),
        ({"mutation": lambda genome, context: context.best.panel.fill(0)}, "mutation.*read-only"),
        ({"mutation": lambda genome, context: genome / 2}, "mutation.*whole numbers"),
        ({"mutation": lambda genome, context: genome[1:], "encoding": "binary_mask"}, "shape"),
    ],
)
def test_a_broken_contract_names_the_component(planted, settings, message):
    with pytest.raises(evoprot.PluginError, match=message):
        small_search(**settings).fit(*planted)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("selection", ["roulette", "boltzmann", "elitism", "nsga2", "rank"])
def test_a_nan_ranks_last_and_is_counted(planted, bad, selection):
    failures = []

    class Patchy(Overlap):
        def score_all(self, panels, prepared):
            failures.extend(panels.sizes % 2)
            score = super().score_all(panels, prepared)["score"]
            return {"score": np.where(panels.sizes % 2, bad, score)}

    search = small_search(fitness=Patchy(), selection=selection).fit(*planted)
    assert all(len(one) % 2 == 0 for one in search.hall_of_fame_)
    assert search.n_failed_ == sum(failures) == sum(search.logbook_.select("failed")) > 0


def test_all_nan_is_an_error(planted):
    with pytest.raises(evoprot.PluginError, match="NaN or infinity for all 20 panels"):
        small_search(fitness=lambda X, y: np.nan).fit(*planted)


def test_a_python_fitness_runs_in_worker_processes(planted):
    search = small_search(fitness=lambda X, y: os.getpid(), n_jobs=2, stop=generations(0))
    assert os.getpid() not in [one.fitness.values[0] for one in search.fit(*planted).hall_of_fame_]


def test_the_cache_saves_calls_is_bounded_and_changes_nothing(planted, monkeypatch):
    calls = []
    search = small_search(fitness=lambda X, y: calls.append(1) or mean_gap(X, y), max_features=1)
    expected = outcome(search.fit(*planted))
    assert len(calls) <= 30
    monkeypatch.setattr(evaluation, "CACHED_PANELS", 2)
    assert outcome(search.fit(*planted)) == expected
    assert len(calls) > 70


def test_memory_and_history_stop_growing(planted):
    # Other tests leave threads running, such as a cluster's, which allocate too.
    ours = [tracemalloc.Filter(True, f"{one.__path__[0]}/*") for one in (evoprot, deap, np)]
    used = {}

    def measure(context):
        if context.generation == 1500:
            tracemalloc.start()
        if context.generation in (2500, 4000):
            gc.collect()
            traces = tracemalloc.take_snapshot().filter_traces(ours).traces
            used[context.generation] = sum(trace.size for trace in traces)

    search = small_search(population_size=2, stop=generations(4000), crossover_rate=0)
    try:
        search.fit(*planted, observers=[Watcher(measure)])
    finally:
        tracemalloc.stop()
    assert used[4000] - used[2500] < 200_000  # 1,500 more rows of history would be 700,000
    kept = search.logbook_.select("gen")
    assert len(kept) < 1600 and kept[0] == 0 and kept[-500:] == list(range(3501, 4001))


def test_ctrl_c_keeps_the_best_so_far(planted):
    with pytest.warns(UserWarning, match="interrupted"):
        search = small_search().fit(*planted, observers=[interrupt_after(2)])
    assert search.stop_reason_ == "interrupted"
    assert (
        outcome(search)["hall"] == outcome(small_search(stop=generations(2)).fit(*planted))["hall"]
    )


def test_ctrl_c_within_the_first_generation_keeps_what_was_scored(planted):
    scores = []

    def impatient(X, y):
        if len(scores) == 7:
            raise KeyboardInterrupt
        scores.append(mean_gap(X, y))
        return scores[-1]

    with pytest.warns(UserWarning, match="interrupted"):
        search = small_search(fitness=impatient).fit(*planted)
    assert (search.search_score_, search.n_evaluations_) == (max(scores), 7)


def test_ctrl_c_inside_an_outer_fold_ends_the_whole_job(planted):
    with outer_fold(), pytest.raises(KeyboardInterrupt):
        small_search().fit(*planted, observers=[interrupt_after(2)])
