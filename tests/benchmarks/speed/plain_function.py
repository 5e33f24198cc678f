"""A plain function as the fitness, beside plain DEAP and pymoo.

`overhead` is the processor time that each library adds to an evaluation. `wrapper` is the score
that a search reaches on a 3-NN wrapper in 2,000 evaluations. Name either to run only that.
"""

import random
import sys
import time
from functools import partial

import numpy as np
from deap import algorithms, base, tools
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import ElementwiseProblem
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.pm import PM
from pymoo.operators.repair.rounding import RoundingRepair
from pymoo.operators.sampling.rnd import IntegerRandomSampling
from pymoo.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.stats import sem, zscore
from threadpoolctl import threadpool_limits

import evoprot

from ..common import cohort, real_cohort
from .plain_deap import Chromosome, cut_splice, rank

PANEL_SIZE = 10
WRAPPER_SETS = ("alon", "sorlie", "srbct", "singh", "tox-171")


def with_evoprot(function, X, y, evaluations, seed, **settings):
    search = evoprot.PanelSearch(
        fitness=function,
        max_features=PANEL_SIZE,
        stop={"name": "evaluations", "limit": evaluations},
        random_state=seed,
        **settings,
    )
    return search.fit(X, y).search_score_


def with_deap(function, X, y, evaluations, seed, population_size=100):
    random.seed(seed)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda genes: (function(X[:, genes], y),))
    toolbox.register("select", rank)
    toolbox.register("mate", cut_splice)
    toolbox.register("mutate", tools.mutUniformInt, low=0, up=X.shape[1] - 1, indpb=0.1)
    columns, hall = range(X.shape[1]), tools.HallOfFame(1)
    population = [Chromosome(random.sample(columns, PANEL_SIZE)) for _ in range(population_size)]
    generations = evaluations // population_size - 1
    algorithms.eaSimple(population, toolbox, 1, 1, generations, halloffame=hall, verbose=False)
    return hall[0].fitness.values[0]


def with_pymoo(function, X, y, evaluations, seed, population_size=100):
    class Columns(ElementwiseProblem):
        def _evaluate(self, genes, out, *args, **kwargs):
            out["F"] = -function(X[:, np.unique(genes)], y)

    algorithm = GA(
        pop_size=population_size,
        sampling=IntegerRandomSampling(),
        crossover=UniformCrossover(),
        mutation=PM(prob=1.0, eta=3.0, vtype=float, repair=RoundingRepair()),
    )
    problem = Columns(n_var=PANEL_SIZE, xl=0, xu=X.shape[1] - 1, vtype=int)
    return -minimize(problem, algorithm, ("n_eval", evaluations), seed=seed).F[0]


def microseconds_per_call(search, X, y, population_size):
    """What a longer run adds. Only real calls count, so a library gains nothing from a cache."""
    calls = 0

    def trivial(X, y):
        nonlocal calls
        calls += 1
        return X[0, 0]

    def cost(evaluations):
        start, before = time.process_time(), calls
        search(trivial, X, y, evaluations, seed=0, population_size=population_size)
        return np.array([time.process_time() - start, calls - before])

    extra_seconds, extra_calls = cost(12_000) - cost(2000)
    return extra_seconds / extra_calls * 1e6


def overhead():
    X, y = cohort(60, 2000)
    print("| Population | evoprot, microseconds | DEAP | pymoo | Share of DEAP's | Of pymoo's |")
    for size in (20, 50, 200, 1500):
        searches = with_evoprot, with_deap, with_pymoo
        rounds = [[microseconds_per_call(run, X, y, size) for run in searches] for _ in range(3)]
        ours, deap, pymoo = np.median(rounds, axis=0)
        times = f"{ours:.1f} | {deap:.1f} | {pymoo:.1f}"
        print(f"| {size} | {times} | {ours / deap:.2f} | {ours / pymoo:.2f} |", flush=True)


def three_neighbours(X, y):
    """The leave-one-out accuracy of a vote among the three nearest samples."""
    distances = cdist(X, X, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    votes = []
    for _ in range(3):
        nearest = distances.argmin(axis=1)
        distances[np.arange(len(y)), nearest] = np.inf
        votes.append(y[nearest])
    first, second, third = votes
    return np.mean(np.where(second == third, second, first) == y)


def scores_reached(search, name, seeds=20, evaluations=2000, **settings):
    X, y, _ = real_cohort(name)
    X = zscore(X.astype(float))
    runs = (search(three_neighbours, X, y, evaluations, seed, **settings) for seed in range(seeds))
    return np.fromiter(runs, float)


def wrapper():
    searches = {
        "evoprot, default of 200": with_evoprot,
        "pymoo, default of 100": with_pymoo,
        "evoprot, 200, tournaments of 2": partial(with_evoprot, selection="elitism"),
    }
    print("| Search, population |", " | ".join(WRAPPER_SETS), "| Mean (standard error) |")
    for label, search in searches.items():
        scores = np.array([scores_reached(search, name) for name in WRAPPER_SETS])
        means = " | ".join(f"{mean:.3f}" for mean in scores.mean(axis=1))
        print(f"| {label} | {means} | {scores.mean():.3f} ({sem(scores.mean(axis=0)):.3f}) |")


def main():
    with threadpool_limits(1):
        for part in (overhead, wrapper):
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part()


if __name__ == "__main__":
    main()
