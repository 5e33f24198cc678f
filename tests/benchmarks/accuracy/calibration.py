"""Whether `assess` tells the truth, on cohorts where the truth is known.

    python -m tests.benchmarks.accuracy.calibration [PART ...]

The parts are noise, permutations, coverage, donors and audit. All five take about an hour
of one core. `--jobs` shares them out.
"""

import argparse
import itertools
import warnings
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn import clone

import evoprot
from evoprot.evaluation.parallel import run_tasks
from evoprot.outcomes.metrics import HeldOut
from evoprot.utils.process_state import outer_fold

from ..common import data_folder

EFFECTS = [0.5, 0.9, 1.4, 2.4]  # of the markers, in standard deviations
N_FEATURES, MARKERS, FRESH = 200, [0, 5, 10, 15, 20], 6000


def each(function, tasks, options):
    """`function(rng, task)` for each task, in order, with a generator of its own."""

    def seeded(seed, job):
        return function(np.random.default_rng([seed, job[0]]), job[1])

    done = run_tasks(seeded, options.seed, list(enumerate(tasks)), options.jobs)
    return [result for _, result in sorted(done, key=lambda pair: pair[0][0])]


def balanced_accuracy(result):
    return result.summary.loc["balanced_accuracy", "estimate"]


def noise(options):
    def one(rng, seed):
        X, y = rng.normal(size=(60, 5000)), np.arange(60) % 2
        result = evoprot.assess(evoprot.PanelSearch(), X, y, random_state=seed)
        return balanced_accuracy(result), result.optimism.loc["training rows", "claimed"]

    held_out, claimed = np.transpose(each(one, range(20), options))
    print(
        f"Pure noise, 60 x 5,000, 20 seeds: held out {held_out.mean():.3f} (standard error "
        f"{held_out.std(ddof=1) / 20**0.5:.3f}); on the training rows {claimed.mean():.3f}"
    )


def permutations(options):
    search = evoprot.PanelSearch(population_size=20, max_features=3)
    search.set_params(stop__generations__limit=3)

    def one(rng, number):
        groups = np.arange(24).repeat(1 + number % 2)  # half the cohorts have replicates
        X = rng.normal(size=(24, 50))[groups] + 0.5 * rng.normal(size=(len(groups), 50))
        return evoprot.assess(search, X, groups % 2, groups, 3, 19, number).p_value

    p = np.array(each(one, range(options.cohorts), options))
    for level in (0.05, 0.1, 0.25, 0.5):
        test = binomtest(int((p <= level + 1e-9).sum()), len(p))
        low, high = test.proportion_ci()
        print(f"Null cohorts with p <= {level}: {test.statistic:.3f} ({low:.3f} to {high:.3f})")


def features(rng, count):
    """Standard normal features that correlate in blocks of five."""
    blocks = rng.normal(size=(count, N_FEATURES // 5)).repeat(5, axis=1)
    return 0.6 * blocks + 0.8 * rng.normal(size=blocks.shape)


def classes(rng, effect, scale, sizes):
    """Two classes differ in five markers. Of more, each has two markers of its own."""
    y = np.repeat(np.arange(len(sizes)), np.multiply(sizes, scale))
    X = features(rng, len(y))
    if len(sizes) == 2:
        X[:, MARKERS] += effect * y[:, None]
    else:
        X[np.arange(len(y))[:, None], 10 * y[:, None] + [0, 5]] += 2 * effect
    return X, y


def counts(rng, effect, scale, sizes):
    X, y = classes(rng, effect, scale, sizes)
    return rng.poisson(np.exp(X)), y


def number(rng, effect, scale, size, shape=lambda rng, normal: normal):
    """The outcome is a function of a standard normal value, of which the markers explain a part."""
    X = features(rng, size * scale)
    signal = effect * X[:, MARKERS[:3]].sum(axis=1) / 3**0.5
    return X, shape(rng, (signal + rng.normal(size=len(X))) / np.hypot(effect, 1))


def survival(rng, effect, scale, size, follow_up=2.5):
    X = features(rng, size * scale)
    time = rng.exponential(np.exp(-effect * X[:, MARKERS[:3]].sum(axis=1) / 3**0.5))
    end = rng.uniform(0, 2 * follow_up, len(X))
    return X, pd.DataFrame({"event": time <= end, "time": np.minimum(time, end)})


def log_normal(rng, normal):
    return np.exp(normal)


def poisson(rng, normal):
    return rng.poisson(np.exp(1 + 0.7 * normal)).astype(float)


class Design(NamedTuple):
    """`make(rng, effect, scale)` gives X and y for `scale` times the design's subjects."""

    search: Any
    make: Any
    replicates: int = 1

    def draw(self, rng, effect, scale=1):
        X, y = self.make(rng, effect, scale)
        groups = np.arange(len(y)).repeat(self.replicates)
        if self.replicates > 1:
            X = X[groups] + 0.4 * rng.normal(size=(len(groups), N_FEATURES))
        return X, y.take(groups), groups


CLASSIFIER, REGRESSOR = evoprot.PanelSearch(), evoprot.PanelRegressor()
SURVIVAL = evoprot.PanelSurvival()
DESIGNS = {
    "5 + 5": Design(CLASSIFIER, partial(classes, sizes=(5, 5))),
    "12 + 12": Design(CLASSIFIER, partial(classes, sizes=(12, 12))),
    "30 + 30": Design(CLASSIFIER, partial(classes, sizes=(30, 30))),
    "72 + 8": Design(CLASSIFIER, partial(classes, sizes=(72, 8))),
    "250 + 250": Design(CLASSIFIER, partial(classes, sizes=(250, 250))),
    "8 classes of 6": Design(CLASSIFIER, partial(classes, sizes=(6,) * 8)),
    "3 classes of 15": Design(CLASSIFIER, partial(classes, sizes=(15,) * 3)),
    "15 + 15, in triplicate": Design(CLASSIFIER, partial(classes, sizes=(15, 15)), 3),
    "30 + 15, counts": Design(CLASSIFIER, partial(counts, sizes=(30, 15))),
    "number, 10": Design(REGRESSOR, partial(number, size=10)),
    "number, 40": Design(REGRESSOR, partial(number, size=40)),
    "number, 30 in triplicate": Design(REGRESSOR, partial(number, size=30), 3),
    "number, 400": Design(REGRESSOR, partial(number, size=400)),
    "log-normal, 60": Design(REGRESSOR, partial(number, size=60, shape=log_normal)),
    "log-normal, 200": Design(REGRESSOR, partial(number, size=200, shape=log_normal)),
    "count, 60": Design(REGRESSOR, partial(number, size=60, shape=poisson)),
    "survival, 40": Design(SURVIVAL, partial(survival, size=40)),
    "survival, 80, few events": Design(SURVIVAL, partial(survival, size=80, follow_up=0.15)),
    "survival, 300": Design(SURVIVAL, partial(survival, size=300)),
}


def population(name, effect):
    """Enough fresh samples to show a model's true performance, one of each subject."""
    design, rng = DESIGNS[name], np.random.default_rng([*name.encode(), int(10 * effect)])
    size = FRESH * (5 if name.startswith("log-normal") else 1)  # Its errors have a long tail.
    X, y, _ = design.draw(rng, effect, size // len(design.make(rng, effect, 1)[1]))
    return X[:: design.replicates].astype(np.float32), y[:: design.replicates]


def true_metrics(model, outcome, X, y):
    outcome, rows = outcome.of_new(y, len(X)), np.arange(len(X))
    with outer_fold():
        predicted = outcome.predictions_of(model, X)
        scores = outcome.scores_of(model, X, predicted)
    return outcome.metrics(HeldOut(rows, rows, 0 * rows, predicted, scores)).summary()["estimate"]


def covered_cohort(rng, scenario):
    """The intervals of `assess`, and of `validate` on a second cohort, beside the truth."""
    name, effect = scenario
    design = DESIGNS[name]
    cohort = design.draw(rng, effect)
    result, model = evoprot.assess(design.search, *cohort), clone(design.search).fit(*cohort)
    second = evoprot.validate(model, *design.draw(rng, effect))
    truth = true_metrics(model, result.outcome, *population(name, effect))
    tables = {"assess": result.summary, "validate": second.summary}
    tables = {key: table.assign(truth=truth, design=name) for key, table in tables.items()}
    return pd.concat(tables, names=["test"]).dropna().reset_index()


def coverage(options):
    scenarios = [
        (name, EFFECTS[number % len(EFFECTS)])
        for name in DESIGNS
        for number in range(options.cohorts // 2)
    ]
    with warnings.catch_warnings(action="ignore"):
        table = pd.concat(each(covered_cohort, scenarios, options))
    table["covered"] = table.truth.between(table.low - 1e-9, table.high + 1e-9)
    table["width"] = table.high - table.low
    print(f"Coverage of the final model and median width, on {options.cohorts // 2} cohorts each")
    for keys in (["design", "metric"], ["metric"]):
        groups = table.groupby([*keys, "test"], sort=False)
        found = groups.agg({"covered": "mean", "width": "median"}).unstack(sort=False)
        print(found.round(3).to_string())


def donors(options):
    folder = data_folder() / "files" / "dia-nn"
    X = evoprot.read(folder / "report.pg_matrix.tsv", labelled=False).X
    sheet = pd.read_excel(folder / "sample_info.xlsx", engine="calamine")
    specimens = X.index.str.extract(r"(\d+)_Slot", expand=False).astype(int)
    subjects = pd.factorize(sheet.groupby("Replicate").Donor.first()[specimens])[0]

    def one(rng, cases):
        y, seed = np.isin(subjects, [0, *cases]), int(rng.integers(2**31))
        return [
            balanced_accuracy(evoprot.assess(evoprot.PanelSearch(), X, y, groups, 5, 0, seed))
            for groups in (subjects, None)
        ]

    scores = np.array(each(one, itertools.combinations(range(1, 10), 4), options))
    (grouped, plain), error = scores.mean(axis=0), scores[:, 0].std(ddof=1) / len(scores) ** 0.5
    print(
        f"Each of {len(scores)} ways to halve 10 donors: {grouped:.3f} "
        f"(standard error {error:.3f}); with the donors withheld {plain:.3f}"
    )


def audit(options):
    def one(rng, seed):
        data = evoprot.simulate(int(rng.choice([24, 60, 120])), 1000, random_state=seed)
        X = data.X.set_axis(data.mz / 2, axis=1)  # so that the axis has a noise region
        X.loc[:, X.columns <= 1500] = rng.normal(size=(len(X), np.sum(X.columns <= 1500)))
        X = X.mask(rng.random(X.shape) < 0.05)
        return bool(evoprot.audit(X, data.y, batches=rng.integers(3, size=len(X))))

    alarms = sum(each(one, range(options.cohorts), options))
    print(f"The audit speaks on {alarms} of {options.cohorts} clean simulated cohorts")
    ovarian = evoprot.read(data_folder() / "ovarian-8-7-02")
    print("Ovarian:", evoprot.audit(ovarian.X, ovarian.y))
    table = evoprot.read(
        data_folder() / "files" / "Alzheimer.xlsx",
        label="_primary biochemical AD classification",
        batch="_collection site",
    )
    print("Alzheimer:", evoprot.audit(table.X, table.y, batches=table.batches))


def main():
    checks = {check.__name__: check for check in (noise, permutations, coverage, donors, audit)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=list(checks))
    parser.add_argument("--cohorts", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    for name in options.checks:
        checks[name](options)


if __name__ == "__main__":
    main()
