"""Whether `assess` tells the truth, on cohorts where the truth is known.

    python -m tests.benchmarks.calibration [noise] [permutations] [coverage] [donors] [audit]

All five take about eight minutes of one core. `--jobs` shares them out.
"""

import argparse
import itertools

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

import evoprot
from evoprot.evaluation.parallel import run_tasks

from .common import data_folder

# Subjects in each class, and samples of each subject.
DESIGNS = [((12, 12), 1), ((30, 10), 1), ((15, 15), 3), ((30, 30), 1), ((60, 60), 1)]
EFFECTS = [0.5, 0.9, 1.4, 2.4]  # of each marker, in standard deviations
N_FEATURES, N_MARKERS, FRESH = 200, 5, 2000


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


def draw(rng, sizes, replicates, effect):
    """Features that correlate in blocks of five, and one marker in each of the first blocks."""
    y = np.repeat([0, 1], sizes)
    blocks = rng.normal(size=(len(y), N_FEATURES // 5)).repeat(5, axis=1)
    X = 0.6 * blocks + 0.8 * rng.normal(size=blocks.shape)
    X[:, : 5 * N_MARKERS : 5] += effect * y[:, None]
    groups = np.arange(len(y)).repeat(replicates)
    if replicates > 1:
        X = X[groups] + 0.4 * rng.normal(size=(len(groups), N_FEATURES))
    return X, y[groups], groups


def truth(model, X, y):
    right, scores = model.predict(X) == y, model.predict_proba(X)[:, 1]
    return {
        "balanced_accuracy": right.mean(),
        "sensitivity": right[y == 1].mean(),
        "specificity": right[y == 0].mean(),
        "auc": roc_auc_score(y, scores),
        "sensitivity_at_specificity": np.mean(scores[y == 1] > np.quantile(scores[y == 0], 0.9)),
    }


def covered_cohort(rng, scenario):
    (sizes, replicates), effect = scenario
    X, y, groups = draw(rng, sizes, replicates, effect)
    result = evoprot.assess(evoprot.PanelSearch(), X, y, groups)
    fresh = draw(rng, (FRESH // replicates,) * 2, replicates, effect)[:2]
    parts = [slice(None), *(fold.train for fold in result.folds.folds[:3])]
    models = [evoprot.PanelSearch().fit(X[rows], y[rows], groups[rows]) for rows in parts]
    truths = pd.DataFrame([truth(model, *fresh) for model in models])
    table = result.summary.assign(final=truths.iloc[0], in_folds=truths.iloc[1:].mean()).dropna()
    design = f"{sizes[0]} + {sizes[1]}" + f" x {replicates}" * (replicates > 1)
    return table.assign(design=design, effect=effect).reset_index()


def coverage_of(rows):
    """`narrower` is the procedure's coverage by intervals a fifth narrower."""
    low, high = (rows.estimate + 0.8 * (end - rows.estimate) for end in (rows.low, rows.high))
    return pd.Series(
        {
            "truth": rows.procedure.mean(),
            "procedure": rows.procedure.between(rows.low, rows.high).mean(),
            "final model": rows.final.between(rows.low, rows.high).mean(),
            "width": (rows.high - rows.low).mean(),
            "narrower": rows.procedure.between(low, high).mean(),
        }
    )


def coverage(options):
    scenarios = itertools.cycle(itertools.product(DESIGNS, EFFECTS))
    table = pd.concat(each(covered_cohort, itertools.islice(scenarios, options.cohorts), options))
    table["procedure"] = table.groupby(["metric", "design", "effect"]).in_folds.transform("mean")
    print(f"Coverage on {options.cohorts} cohorts")
    print(table.groupby("metric").apply(coverage_of).round(3))
    for key in ("design", "effect"):
        print(table[table.metric == "balanced_accuracy"].groupby(key).apply(coverage_of).round(3))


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
