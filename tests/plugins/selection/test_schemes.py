import numpy as np
import pytest
from deap import tools
from hypothesis import given
from hypothesis import strategies as st

import evoprot
from tests.toys import Overlap, context, generations, small_search

NAMES = ["rank", "roulette", "boltzmann", "tournament", "elitism", "nsga2"]
SCHEMES = [evoprot.component("selection", name) for name in NAMES]
SCHEMES += [
    evoprot.from_deap(tools.selRoulette),
    evoprot.from_deap(tools.selTournament, tournsize=2),
]
every_scheme = pytest.mark.parametrize("scheme", SCHEMES, ids=repr)
both_directions = pytest.mark.parametrize("maximize", [True, False])


def shares(scheme, scores, maximize=True, draws=30_000):
    run = context(scores=scores, maximize=maximize)
    chosen = evoprot.Selection.resolve(scheme).select(run.population.merit, draws, run)
    assert len(chosen) == draws
    return np.bincount(chosen, minlength=len(scores)) / draws


@every_scheme
@both_directions
@pytest.mark.parametrize("scores", [[1, 2, 4], [0, 1, 3], [-5, -2, 1], [-1e308, 0, 1e308]], ids=str)
def test_the_better_is_chosen_more_often(scheme, maximize, scores):
    observed = shares(scheme, scores, maximize)
    assert (np.diff(observed if maximize else observed[::-1]) > 0.01).all()


@every_scheme
@both_directions
@pytest.mark.parametrize("value", [0, -3, 2.5, np.nan])
def test_equal_scores_have_equal_chances(scheme, maximize, value):
    assert shares(scheme, [value] * 4, maximize) == pytest.approx(0.25, abs=0.012)


@every_scheme
@both_directions
def test_a_small_lead_is_no_certainty_and_nan_comes_last(scheme, maximize):
    assert shares(scheme, [1, 1, 1.01], maximize).max() < 0.9
    assert shares(scheme, [2, np.nan, 3], maximize).argmin() == 1


@pytest.mark.parametrize(
    ("scheme", "scores", "maximize", "weights"),
    [
        ("roulette", [29.64, 31.99, 11.84, 17.38, 21.43], True, [26.4, 28.5, 10.5, 15.5, 19.1]),
        ("roulette", [1, 2, 4], False, [4, 2, 1]),
        ("roulette", [-1, 0, 1], True, [2, 3, 4]),
        ("roulette", [1, 1, 1.01], True, [1, 1, 1.01]),
        ("rank", [5, 7, 7, 100], True, [1, 2.5, 2.5, 4]),
        ("rank", [5, 7, 100], False, [3, 2, 1]),
        ({"name": "rank", "pressure": 1}, [1, 2, 3], True, [1, 1, 1]),
        ({"name": "boltzmann", "pressure": 2}, [0, 5, 10], True, np.exp([-2, -1, 0])),
        ({"name": "boltzmann", "pressure": 2}, [0, 5, 10], False, np.exp([0, -1, -2])),
        ("tournament", [1, 2, 3], True, [1, 3, 5]),
        ({"name": "tournament", "size": 3}, [1, 2, 3], False, [19, 7, 1]),
    ],
)
def test_observed_shares(scheme, scores, maximize, weights):
    expected = np.divide(weights, np.sum(weights))
    assert shares(scheme, scores, maximize, 300_000) == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize(
    ("k", "maximize", "expected"),
    [(None, True, {0, 1, 5}), (None, False, {2, 3, 4}), (1, True, {0, 4, 5}), (0, True, {3, 4, 5})],
)
def test_elitism_keeps_the_best_k(k, maximize, expected):
    run = context(scores=[9, 8, 1, 2, 3, 7], maximize=maximize)
    elitism = evoprot.component("selection", "elitism", k=k)
    assert set(elitism.survive(run.population, 3, run)) == expected


def test_elitism_prefers_other_panels_to_copies_and_copies_to_failures():
    population = evoprot.Population(np.array([9, 9, 1, np.nan]), np.ones(4), np.array([7, 7, 8, 9]))
    elitism = evoprot.component("selection", "elitism")
    assert elitism.survive(population, 2, context()).tolist() == [0, 2]
    assert elitism.survive(population, 3, context()).tolist() == [0, 1, 2]
    assert elitism.replace(distinct=False).survive(population, 2, context()).tolist() == [0, 1]


@given(
    st.lists(st.tuples(st.integers(0, 6), st.integers(1, 6)), min_size=2, max_size=25), st.data()
)
def test_nsga2_keeps_whole_fronts_first(points, data):
    front, left = {}, set(range(len(points)))
    while left:
        beaten = {
            i
            for i in left
            for j in left
            if points[j] != points[i]
            and points[j][0] >= points[i][0]
            and points[j][1] <= points[i][1]
        }
        front |= dict.fromkeys(left - beaten, len(set(front.values())))
        left = beaten
    run = context(scores=[score for score, _ in points], sizes=[size for _, size in points])
    count = data.draw(st.integers(1, len(points)))
    kept = evoprot.component("selection", "nsga2").survive(run.population, count, run)
    assert sorted(front[row] for row in kept) == sorted(front.values())[:count]


def test_nsga2_drops_the_most_crowded_point_of_a_front():
    run = context(scores=[0, 4.9, 5, 5.1, 10], sizes=[1, 4, 5, 6, 10])
    assert set(evoprot.component("selection", "nsga2").survive(run.population, 4, run)) == {
        0,
        1,
        3,
        4,
    }


def test_nsga2_finds_the_pareto_front(planted):
    search = small_search(fitness=Overlap((1, 2, 3, 4)), selection="nsga2", mutation="resize")
    search.set_params(population_size=60, stop=generations(60)).fit(*planted)
    assert [finding.score for finding in search.pareto_front_] == pytest.approx(
        [0.99, 1.98, 2.97, 3.96]
    )
