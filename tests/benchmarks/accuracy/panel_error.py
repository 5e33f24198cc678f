"""Held-out error, calibration and time of the default and of its rivals, on the same splits."""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from scipy.stats import gmean

import evoprot

from .. import rivals
from ..common import data_folder, half_split, numbered, real_cohort

SUITE = "alon arcene golub maldi-species mtbls404 mtbls547 mtbls90 ovarian-hires singh sorlie srbct"
SUITE += " st000369 st001047 su subramanian tox-171"
WIDER = "cancerseek cancerseek-site csf-alzheimer epistasis gut-cirrhosis gut-ibd gut-t2d infection"
WIDER += " madelon"
# No choice in the design of `flexible` rests on these sets.
HELD_BACK = "golub mtbls547 singh st000369 subramanian cancerseek-site csf-alzheimer gut-t2d"
FAMILIES = {"suite": SUITE.split(), "wider": WIDER.split(), "held back": HELD_BACK.split()}
RIVALS = {"lasso": rivals.lasso_on_ranks, "forest": rivals.forest}
OTHERS = ["linear", *RIVALS]


def cohort(name):
    """The matrix as it was published, the classes and each row's subject."""
    if name == "ovarian":
        return real_cohort(name)
    if name == "epistasis-200":
        X, y, subjects = cohort("epistasis")
        rng = np.random.default_rng(0)
        return np.c_[rng.binomial(2, rng.uniform(0.05, 0.5, 180), (len(y), 180)), X], y, subjects
    stored = np.load(
        data_folder() / ("suite" if name in SUITE.split() else "wider") / f"{name}.npz"
    )
    subjects = numbered(stored["groups"]) if "groups" in stored else np.arange(len(stored["y"]))
    return stored["X"].astype(float), np.unique(stored["y"], return_inverse=True)[1], subjects


def balanced(values, y):
    return np.mean(np.bincount(y, values) / np.bincount(y))


def calibration_slope(probabilities, y):
    logs, rows = np.log(probabilities.clip(1e-300)), np.arange(len(y))
    return minimize_scalar(
        lambda slope: -balanced(log_softmax(slope * logs, axis=1)[rows, y], y), bounds=(0, 5)
    ).x


def trials(name, method, seeds):
    """A row for each split. The sensitivity is for the first class, at a specificity of 99%."""
    warnings.filterwarnings("ignore", module="sklearn")
    X, y, subjects = cohort(name)
    first_rows = np.unique(subjects, return_index=True)[1]
    results = []
    for seed in seeds:
        train, test = (
            np.concatenate([np.flatnonzero(subjects == subject) for subject in half])
            for half in half_split(y[first_rows], seed)
        )
        start, row, truth = time.process_time(), {}, y[test]
        if method in RIVALS:
            chances = RIVALS[method](X[train], y[train], X[test])
        else:
            search = evoprot.recipe(method).fit(X[train], y[train], subjects[train])
            # Through the model, since a search refuses a failed sample and every method gets all.
            chances = search.model_.predict_proba(X[test][:, search.panel_])
            row = {"markers": len(search.panel_), "shaped": search.model_.name == "flexible"}
        row["seconds"] = time.process_time() - start
        row["error"] = 100 * balanced(chances.argmax(1) != truth, truth)
        row["slope"] = calibration_slope(chances, truth)
        cutoff = np.quantile(chances[truth > 0, 0], 0.99)
        results.append(row | {"sensitivity": np.mean(chances[truth == 0, 0] > cutoff)})
    return pd.DataFrame(results)


def ratio(ours, theirs):
    """The ratio of geometric means of sets x splits plus 1, with a jackknife's standard error."""
    ours, theirs, count = ours + 1, theirs + 1, ours.shape[1]
    left_out = [gmean(errors.sum(1)[:, None] - errors) for errors in (ours, theirs)]
    spread = np.std(left_out[0] / left_out[1]) * (count - 1) ** 0.5
    return f"{gmean(ours.mean(1)) / gmean(theirs.mean(1)):.3f} ({spread:.3f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--store", help="a folder that keeps the other methods' results")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.splits)
    stored, found = Memory(options.store, verbose=0).cache(trials), {}

    def table(measure, method, names):
        return np.array([found[name, method][measure] for name in names])

    print("| Set | Markers | With shapes | Default |", " | ".join(OTHERS), "| Slope | Speed |")
    for name in [*FAMILIES["suite"], *FAMILIES["wider"], "epistasis-200", "ovarian"]:
        found |= {(name, method): stored(name, method, seeds) for method in OTHERS}
        found[name, "flexible"] = ours = trials(name, "flexible", seeds)
        errors = [f"{found[name, method].error.mean():.1f}" for method in ["flexible", *OTHERS]]
        speed = found[name, "forest"].seconds.median() / ours.seconds.median()
        cells = [name, f"{ours.markers.mean():.1f}", f"{ours.shaped.mean():.0%}", *errors]
        print("|", " | ".join(cells), f"| {ours.slope.median():.2f} | {speed:.1f} |", flush=True)

    for family, names in FAMILIES.items():
        errors = table("error", "flexible", names)
        ratios = [ratio(errors, table("error", method, names)) for method in OTHERS]
        slope = np.median(table("slope", "flexible", names))
        ours, theirs = (np.median(table("seconds", m, names), 1) for m in ("flexible", "forest"))
        print(f"| {family} |", " | ".join(ratios), f"| {slope:.2f} | {gmean(theirs / ours):.1f} |")
    for method in ["flexible", *OTHERS]:
        print(f"cancerseek, {method}: {found['cancerseek', method].sensitivity.mean():.1%} found")


if __name__ == "__main__":
    main()
