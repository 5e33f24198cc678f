"""How often `compare` calls identical searches different, and how often it finds one 2% worse.

python -m tests.benchmarks.accuracy.false_alarms [one|several|power] [STUDIES] [FIRST]
"""

import sys
import warnings

import numpy as np
import pandas as pd

import evoprot
from evoprot.studies.hypotheses import Hypotheses, paired_tables, paired_tests

from .operator_study import SETS, real_sets

MAIN = ("balanced_error", "search_score")


def twins(number, n_sets, **options):
    """What one study on fresh spectra calls different, in any row of its tests."""
    search = evoprot.PanelSearch(population_size=30, max_features=5)
    sets = {n: evoprot.simulate(40, 200, random_state=n_sets * number + n) for n in range(n_sets)}
    grid = evoprot.variants(search, random_state=[1, 2])
    tests = evoprot.compare(grid, sets, random_state=number, evaluations=120, **options).tests
    is_claimed = tests.better.notna()
    return {"any": is_claimed.any(), **is_claimed.groupby(tests.measure).any()}


def two_percent_worse(runs, number):
    """Two of the real runs on each split, with one's score lowered."""
    rng = np.random.default_rng(number)
    pair = runs.groupby(["dataset", "split"]).sample(2, random_state=rng).assign(seed=0)
    pair["variant"] = np.resize(["a", "b"], len(pair))
    pair["search_score"] *= np.where(pair.variant == "b", 0.98, 1)
    hypotheses = Hypotheses(MAIN[0], MAIN, {"linear": True}, {}, "a", {})
    sizes = dict.fromkeys(runs.dataset, (80, 20))
    tables = [one for one in paired_tables(pair, hypotheses) if one.measure == MAIN[1]]
    return paired_tests(tables, hypotheses, sizes).better.iloc[-1] == "a"


def one(numbers):
    return [twins(number, 1, repeats=2) for number in numbers]


def several(numbers):
    return [twins(number, 7, cv=2) for number in numbers]


def power(numbers):
    found, sets = {}, real_sets(SETS[:5])
    for budget in (2_000, 20_000):
        study = evoprot.compare(
            {"a": evoprot.recipe("linear")}, sets, cv=5, seeds=6, evaluations=budget
        )
        found[f"{budget:,} evaluations"] = [two_percent_worse(study.trials, n) for n in numbers]
    return found


def main(part=None, studies=400, first=0):
    warnings.filterwarnings("ignore", "This design cannot show")
    for measure in (one, several, power):
        if part in (None, measure.__name__):
            counts = pd.DataFrame(measure(range(int(first), int(first) + int(studies)))).sum()
            print(f"{measure.__name__}, of {studies} studies: {counts.to_dict()}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
