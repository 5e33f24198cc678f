"""How often the default search finds the best panel known, and what derived features do.

`python -m tests.benchmarks.speed.strategies [best | budgets | toolbox | ratios] [SET ...]`
"""

import random
import sys
import time

import numpy as np
from deap import algorithms, tools

import evoprot
from evoprot.utils.process_state import outer_fold

from ..common import half_split, ovarian, real_cohort, show
from . import plain_deap

SEVEN = ["ovarian", "ovarian-hires", "arcene", "singh", "golub", "alon", "mtbls404"]
BOTH = ("local_search", "genetic")
TIMES = 25  # the budget of the searches that set the best known score


def best_score(X, y, seed, **settings):
    start = time.process_time()
    search = evoprot.PanelSearch(fitness="linear", random_state=seed, **settings).fit(X, y)
    return search.hall_of_fame_[0].fitness.values[0], time.process_time() - start


def untimed_score(X, y, seed, **settings):
    with outer_fold():  # This skips the q-values.
        return best_score(X, y, seed, **settings)[0]


def best_known(names):
    large = {"population_size": 1000, "stop": {"name": "evaluations", "limit": TIMES * 20_200}}
    for name in names:
        X, y, _ = real_cohort(name)
        best_score(X, y, 0)
        runs = []
        for seed in range(10):
            rows = half_split(y, seed)[0]
            usual = [best_score(X[rows], y[rows], seed, strategy=one) for one in BOTH]
            long = [untimed_score(X[rows], y[rows], seed + 100, strategy="genetic", **large)]
            long += [untimed_score(X[rows], y[rows], 200 + other) for other in range(TIMES)]
            known = max(*long, usual[0][0], usual[1][0])
            runs.append(
                [(score > known * (1 - 1e-6), score / known, spent) for score, spent in usual]
            )
        for label, (hits, share, spent) in zip(("default", "plain"), np.mean(runs, 0), strict=True):
            print(
                f"| {name} | {label} | {10 * hits:.0f} | {share:.4f} | {spent:.3f} s |", flush=True
            )


def budgets(names, cases=((2_000, 20), (2_000, 500), (20_000, 50), (20_000, 500), (200_000, 200))):
    """The default against the plain genetic algorithm, at equal evaluations and populations."""
    for name in names:
        X, y, _ = real_cohort(name)
        cells = []
        for limit, size in cases:
            equal = {"population_size": size, "stop": {"name": "evaluations", "limit": limit}}
            gains = []
            for seed in range(10):
                rows = half_split(y, seed)[0]
                ours, plain = (
                    untimed_score(X[rows], y[rows], seed, strategy=strategy, **equal)
                    for strategy in BOTH
                )
                gains.append(round(100 * (ours / plain - 1), 4))
            wins, losses = np.sum(np.array(gains) > 0), np.sum(np.array(gains) < 0)
            cells.append(f"{np.mean(gains):+.2f} ({wins}:{losses})")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def toolbox(generations=10):
    """A generation of 1,500 with leader clustering: DEAP's loop on our parts and on plain ones."""
    X, y, _ = ovarian()
    train, _ = half_split(y, 0)
    X, y = X[train].astype(np.float32), y[train]

    def ours(algorithm, *arguments):
        random.seed(0)
        box = evoprot.recipe("leader").toolbox(X, y)
        population, hall, start = box.population(n=1500), tools.HallOfFame(1), time.perf_counter()
        algorithm(population, box, *arguments, generations, halloffame=hall, verbose=False)
        return (time.perf_counter() - start) / (generations + 1)

    for job, arguments in {
        "eaMuPlusLambda": (algorithms.eaMuPlusLambda, 1500, 1500, 0.7, 0.3),
        "eaSimple": (algorithms.eaSimple, 1, 1),
    }.items():
        pairs = [
            (ours(*arguments), plain_deap.leader(plain_deap.cluster_numba, X, y, generations))
            for _ in range(3)
        ]
        here, there = np.median(pairs, axis=0)
        show(f"{job} on our toolbox", here, "DEAP + numba", there)


def ratios():
    """Test error in % on raw ovarian spectra, as they are and with a random gain on each."""
    X, y, _ = ovarian()
    for encoding in ("mz_list", "ratios"):
        errors = []
        for seed in range(10):
            train, test = half_split(y, seed)
            search = evoprot.PanelSearch(encoding=encoding, random_state=seed)
            predictor = search.fit(X[train], y[train]).predictor_
            gains = np.random.default_rng(seed).uniform(0.5, 2, (len(test), 1))
            scores = [predictor.apply(predictor.measure(X[test] * one)) for one in (1, gains)]
            errors.append([100 * np.mean(one.argmax(axis=1) != y[test]) for one in scores])
        print("| {} | {:.2f} | {:.2f} |".format(encoding, *np.mean(errors, axis=0)), flush=True)


if __name__ == "__main__":
    part, *names = sys.argv[1:] or [None]
    if part in (None, "best"):
        best_known(names or SEVEN)
    if part in (None, "budgets"):
        budgets(names or SEVEN)
    if part in (None, "toolbox"):
        toolbox()
    if part in (None, "ratios"):
        ratios()
