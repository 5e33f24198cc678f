import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from deap import tools
from sklearn.base import clone
from threadpoolctl import threadpool_info, threadpool_limits

import evoprot
from tests.toys import generations, mean_gap, outcome, small_search


def noisy(X, y):
    return mean_gap(X, y) + np.random.normal() + random.random()


def with_deap(**changes):
    return small_search(
        encoding="binary_mask",
        selection=evoprot.from_deap(tools.selTournament, tournsize=3),
        crossover=evoprot.from_deap(tools.cxTwoPoint),
        mutation=evoprot.from_deap(tools.mutFlipBit, indpb=0.05),
        **changes,
    )


SEARCHES = {
    "linear": evoprot.PanelSearch(population_size=2000, stop=generations(4)),
    "leader": evoprot.recipe("leader", stop=generations(4)),
    "mlp": evoprot.recipe("mlp", stop=generations(2)),
    "noisy": small_search(fitness=noisy),
    "deap": with_deap(),
}
every_search = pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)


@every_search
def test_one_seed_gives_one_result_for_any_n_jobs(planted, search):
    serial = outcome(clone(search).fit(*planted))
    assert outcome(clone(search).set_params(n_jobs=2).fit(*planted)) == serial
    assert outcome(clone(search).set_params(random_state=1).fit(*planted)) != serial


def test_runs_in_other_threads_change_nothing(planted):
    searches = list(SEARCHES.values()) * 2
    alone = [outcome(clone(search).fit(*planted)) for search in searches]
    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(lambda one: outcome(clone(one).fit(*planted)), searches)) == alone


@every_search
@pytest.mark.parametrize("seed", [0, None])
def test_global_random_state_is_left_as_it_was(planted, search, seed):
    before = random.getstate(), repr(np.random.get_state())
    clone(search).set_params(random_state=seed).fit(*planted)
    assert (random.getstate(), repr(np.random.get_state())) == before


def test_an_unseeded_run_can_be_repeated_from_its_seed(planted):
    first = small_search(random_state=None).fit(*planted)
    assert outcome(small_search(random_state=first.seed_).fit(*planted)) == outcome(first)
    assert small_search(random_state=None).fit(*planted).seed_ != first.seed_


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_fitness_gets_one_blas_thread_and_the_setting_is_restored(planted, n_jobs):
    def blas_threads(X=None, y=None):
        return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    search = small_search(
        fitness=blas_threads, n_jobs=n_jobs, population_size=4, stop=generations(0)
    )
    with threadpool_limits(2):
        assert search.fit(*planted).search_score_ == 1
        assert blas_threads() == 2


@pytest.mark.parametrize("seconds_per_batch", [0, 60])
def test_each_call_finds_the_global_generators_at_its_panels_seed(
    planted, monkeypatch, seconds_per_batch
):
    monkeypatch.setattr("evoprot.evolve.scoring.SECONDS_PER_BATCH", seconds_per_batch)
    drawn, expected = [], []

    def draws_rarely(X, y, context):
        if context.panel.sum() % 5 == 0:
            drawn.append((random.gauss(), np.random.normal()))
            python, numpy = random.Random(context.seed), np.random.RandomState(context.seed)
            expected.append((python.gauss(), numpy.normal()))
        return mean_gap(X, y)

    small_search(fitness=draws_rarely).fit(*planted)
    assert len(drawn) > 5
    assert drawn == expected


@pytest.mark.filterwarnings("ignore:The search was interrupted")
def test_ctrl_c_within_a_generation_keeps_its_scores_and_restores_the_generators(planted):
    scores = []

    def interrupted(X, y):
        if len(scores) == 3:
            raise KeyboardInterrupt
        scores.append(noisy(X, y))
        return scores[-1]

    before = random.getstate(), repr(np.random.get_state())
    assert small_search(fitness=interrupted).fit(*planted).search_score_ == max(scores)
    assert (random.getstate(), repr(np.random.get_state())) == before
