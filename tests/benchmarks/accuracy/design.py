"""How often the audit sees a study's flaws, and how often it speaks of none that is there."""

import sys
import warnings
from collections import Counter

import numpy as np
import pandas as pd

import evoprot
from evoprot.cohort.replicates import with_replicates

from ..common import data_folder
from .no_calls import FILES

RUNS = 200


def subjects(rng, count):
    """Independent, correlated or skewed features, or peaks with noise between them."""
    width, kind = rng.choice([30, 100, 1000]), rng.choice(["plain", "factors", "skewed", "spectra"])
    if kind == "spectra":
        return evoprot.simulate(
            count, 2000, n_markers=0, random_state=rng.integers(2**31)
        ).X.to_numpy(), False
    X = rng.normal(size=(count, width))
    if kind == "factors":
        X += rng.normal(size=(count, 5)) @ rng.normal(0, 0.45, (5, width))
    return X, kind == "skewed"


def replicates():
    """Nothing names them: no column, and no id."""
    found = Counter()
    for seed in range(RUNS):
        rng = np.random.default_rng(seed)
        count = rng.choice([12, 24, 60])
        copies = rng.choice([2, 3, 5])
        noise = rng.choice([0.1, 0.3, 0.5])
        (X, is_skewed) = subjects(rng, count)
        truth = rng.permutation(np.arange(count).repeat(copies))
        X = X[truth] + noise * X.std(axis=0) * rng.normal(size=(len(truth), X.shape[1]))
        try:
            cohort = with_replicates(evoprot.Cohort.of(np.exp(X) if is_skewed else X, truth % 2))
        except evoprot.InputError:
            found["stopped"] += 1
            continue
        whole = pd.Series(cohort.subjects).groupby(truth).nunique().eq(1).mean()
        found["grouped" if whole >= 0.9 and cohort.n_subjects >= 0.8 * count else "missed"] += 1
    print("Undeclared replicates:", dict(found))


def clean():
    said = Counter()
    for seed in range(RUNS):
        rng = np.random.default_rng(10_000 + seed)
        count = rng.choice([24, 60, 150])
        (X, is_skewed), y = subjects(rng, count), np.arange(count) % 2
        X = np.array(X)
        X[:, rng.choice(X.shape[1], 3)] += X.std() * y[:, None] * (X.shape[1] < 2000)
        known = {
            "age": rng.integers(30, 80, count),
            "sex": rng.choice(["f", "m"], count),
            "site": rng.choice(list("abcd"), count),
            "order": rng.permutation(count),
            "day": np.datetime64("2020-01-01") + rng.permutation(count) // 6,
        }
        table = pd.DataFrame(np.exp(X) if is_skewed else X, [f"S{row:03}" for row in range(count)])
        findings = evoprot.audit(table, y, annotations=pd.DataFrame(known).astype(str))
        said.update([finding.kind for finding in findings][:1] or ["silent"])
    print("Clean cohorts:", dict(said))


def added_value():
    """Age and sex explain the outcome, and a fifth of the features only mirror them."""
    search, covered = evoprot.PanelSearch(covariates=["age", "sex"], population_size=50), []
    search.set_params(stop__limit=10)
    for seed in range(RUNS // 2):
        rng = np.random.default_rng(20_000 + seed)
        count = rng.choice([60, 120, 240])
        age, sex = rng.normal(size=count), rng.random(count) < 0.5
        y = rng.random(count) < 1 / (1 + np.exp(-1.5 * age - 2 * (sex - 0.5)))
        X = rng.normal(size=(count, 100)) + np.c_[age, sex] @ np.eye(2, 10).repeat(10, axis=1) * 1.5
        table = pd.DataFrame(X).add_prefix("P").assign(age=age, sex=np.where(sex, "f", "m"))
        found = evoprot.assess(search, table, y, cv=5).added_value.loc["added value"]
        covered.append(np.sign(found["low"]) + np.sign(found["high"]))
    print(
        "Added value below, around and above zero:", np.bincount(np.sign(covered).astype(int) + 1)
    )


def batches():
    """Thirty markers of a batch that goes 80:20 with the class, beside five true ones."""
    rows = []
    for seed in range(RUNS // 4):
        rng, y = np.random.default_rng(30_000 + seed), np.arange(120) % 2
        batch = np.where(rng.random(120) < 0.8, y, 1 - y)
        X = rng.normal(size=(120, 1000))
        X[:, :30] += 2 * batch[:, None]
        X[:, -5:] += 0.8 * y[:, None]
        for given in (None, batch):
            panel = evoprot.PanelSearch().fit(X, y, batches=given).panel_
            rows.append((given is not None, (panel < 30).sum(), (panel >= 995).sum(), len(panel)))
    table = pd.DataFrame(rows, columns=["declared", "of the batch", "true", "size"])
    print(table.groupby("declared").mean())


def public_cohorts():
    """The public sets with classes, each with its annotations."""
    for path in sorted(data_folder().glob("suite/*.npz")):
        if "y" in np.load(path):
            yield path.stem, evoprot.read(path)
    for name, (path, options) in FILES.items():
        if name not in ("false_log2", "colon_survival"):
            yield name, evoprot.read(data_folder() / path, **options)


def real():
    for name, data in public_cohorts():
        for finding in evoprot.audit(data) or ["nothing"]:
            print(f"{name}: {str(finding)[:190]}")
    for name in ("ST000496", "ST001047"):
        print(
            name,
            evoprot.audit(
                evoprot.read(data_folder() / f"studies/{name}.xlsx", "Class", sheet="Data")
            ),
        )


def pairs():
    data = evoprot.read(data_folder() / "studies/ST000496.xlsx", "Class", sheet="Data")
    print(evoprot.assess(evoprot.PanelSearch(), data))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or ["replicates", "clean", "added_value", "batches", "real", "pairs"]:
        globals()[name]()
