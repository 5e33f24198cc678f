import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import evoprot
from evoprot import all_of, any_of, component
from tests.toys import Overlap, context, generations, small_search


def test_generations_and_evaluations_are_exact(planted):
    search = small_search(stop=generations(7)).fit(*planted)
    assert (search.n_generations_, search.n_evaluations_, search.stop_reason_) == (
        7,
        160,
        "generations",
    )
    for limit in (1, 20, 47):
        search = small_search(stop=component("stop", "evaluations", limit=limit), selection="rank")
        assert (search.fit(*planted).n_evaluations_, search.stop_reason_) == (limit, "evaluations")


def test_rules_combine_and_say_which_fired(planted):
    evaluations = component("stop", "evaluations", limit=90)
    search = small_search(stop=[generations(9), evaluations]).fit(*planted)
    assert (search.stop_reason_, search.n_evaluations_) == ("evaluations", 90)
    search = small_search(stop=all_of(generations(9), evaluations)).fit(*planted)
    assert (search.stop_reason_, search.n_evaluations_) == ("generations and evaluations", 200)
    search = small_search(stop=any_of("time_limit", all_of(generations(9), evaluations)))
    assert search.set_params(stop__generations__limit=12).fit(*planted).n_generations_ == 12


def test_a_function_is_a_rule(planted):
    def patience(context):
        return context.generation == 2

    assert small_search(stop=patience).fit(*planted).stop_reason_ == "patience"
    assert small_search(stop=lambda context: "bored").fit(*planted).stop_reason_ == "bored"


def test_perfect_waits_for_the_fittest_panel(planted):
    class PerfectButUnfit(Overlap):
        metrics = ("accuracy",)

        def score_all(self, panels, prepared):
            return {"score": -panels.sizes, "accuracy": panels.sizes == 10}

    search = small_search(fitness=PerfectButUnfit(), stop=["perfect", generations(3)])
    assert search.fit(*planted).stop_reason_ == "generations"
    assert search.set_params(min_features=10).fit(*planted).stop_reason_ == "perfect"


def test_a_rule_that_needs_a_missing_metric_is_refused(planted):
    with pytest.raises(evoprot.InputError, match=r"needs the metric 'accuracy'.*'overlap'"):
        small_search(stop=["generations", "perfect"]).fit(*planted)


@pytest.mark.parametrize(
    ("maximize", "limit", "score", "fires"),
    [(True, 2, 2, True), (True, 2, 1, False), (False, 2, 1, True), (False, None, 0.5, False)],
)
def test_fitness_limit_follows_the_direction(maximize, limit, score, fires):
    run = replace(context(maximize=maximize), best=evoprot.Finding(np.array([0]), score))
    assert component("stop", "fitness_limit", limit=limit).check(run) == fires


@pytest.mark.parametrize(
    "rule", [{"name": "stall_generations", "limit": 8}, {"name": "tolerance", "window": 8}]
)
def test_a_stall_is_counted_from_the_last_improvement(planted, rule):
    search = small_search(stop=rule).fit(*planted)
    best = search.logbook_.select("best")
    assert search.n_generations_ == best.index(best[-1]) + 8 > 8


def test_tolerance_is_relative():
    run = replace(
        context(), generation=1, history=[{"gen": 0, "best": 1000}, {"gen": 1, "best": 1005}]
    )
    rule = component("stop", "tolerance", window=1)
    assert rule.replace(tolerance=0.006).check(run)
    assert not rule.replace(tolerance=0.004).check(run)


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only when a test moves it."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(time, "perf_counter", lambda: clock.now)
    return clock


@pytest.mark.parametrize("in_batches", [False, True])
def test_a_time_limit_acts_between_evaluations(planted, clock, in_batches):
    def slow(X, y):
        clock.now += 1
        return X.sum()

    class SlowBatches(Overlap):
        def score_all(self, panels, prepared):
            clock.now += len(panels)
            return super().score_all(panels, prepared)

    search = small_search(fitness=SlowBatches() if in_batches else slow)
    search.set_params(stop=component("stop", "time_limit", seconds=6.5)).fit(*planted)
    assert (search.n_evaluations_, search.stop_reason_) == (7, "time_limit")


def test_stall_time_is_counted_from_the_last_improvement():
    best = evoprot.Finding(np.array([0]), 1.0, seconds=30)
    rule = component("stop", "stall_time", seconds=10)
    assert [rule.check(replace(context(), best=best, seconds=now)) for now in (39, 40)] == [
        False,
        True,
    ]
