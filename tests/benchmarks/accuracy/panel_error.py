"""Held-out error and calibration of the default and of rivals, on the same splits."""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from scipy.stats import gmean

import evoprot

from .. import rivals
from ..common import half_split, real_cohort

SETS = "ovarian arcene singh alon mtbls404 st000369 srbct tox-171 sorlie ovarian-hires golub"
SETS += " alzheimer subramanian mtbls547 mtbls90 st001047 su maldi-species"
# The last six sets had the least influence on the method and its constants.
GROUPS = {"all": SETS.split(), "last six": SETS.split()[-6:]}
STANDARDISED = ["lasso", "abess", "svm_rfe"]
METHODS = {
    "linear": evoprot.PanelSearch,
    **{
        name: partial(rivals.Rival, getattr(rivals, name), rivals.standardised)
        for name in STANDARDISED
    },
    "lasso on ranks": partial(rivals.Rival, rivals.lasso, rivals.ranks),
    "boosting": rivals.boosting,
}


def balanced(values, y):
    return np.mean(np.bincount(y, values) / np.bincount(y))


def log_loss(probabilities, y, slope=1):
    logs = log_softmax(slope * np.log(probabilities.clip(1e-300)), axis=1)
    return -balanced(logs[np.arange(len(y)), y], y)


def trials(name, method, seeds):
    """For each split, the error in %, the markers used and the calibration slope."""
    warnings.filterwarnings("ignore", module="sklearn|abess")
    X, y, subjects = real_cohort(name)
    first_rows = np.unique(subjects, return_index=True)[1]
    results = []
    for seed in seeds:
        train, test = (
            np.concatenate([np.flatnonzero(subjects == subject) for subject in half])
            for half in half_split(y[first_rows], seed)
        )
        model, slope = METHODS[method](), np.nan
        if method == "linear":
            model.set_params(random_state=seed).fit(X[train], y[train], groups=subjects[train])
            # Through the model, since a search refuses a failed sample and every method gets all.
            probabilities = model.model_.predict_proba(X[test][:, model.panel_])
            predicted, loss_at = probabilities.argmax(1), partial(log_loss, probabilities, y[test])
            slope = minimize_scalar(loss_at, bounds=(0, 5)).x
        else:
            predicted = model.fit(X[train], y[train]).predict(X[test])
        error = 100 * balanced(predicted != y[test], y[test])
        boosted = method == "boosting"
        markers = np.flatnonzero(model[-1].feature_importances_) if boosted else model.panel_
        results.append((error, len(markers), slope))
    return pd.DataFrame(results, columns=["error", "markers", "slope"]).to_dict("list")


def standard_error(values):
    return np.std(values, ddof=1) / np.sqrt(len(values))


def beside(ours, theirs):
    """A rival's error, and the standard error of its paired difference from ours."""
    return f"{theirs.mean():.1f} ({standard_error(theirs - ours):.2f})"


def ratio(ours, theirs):
    """The ratio of geometric means over sets x splits, with a jackknife's standard error."""
    count = ours.shape[1]
    left_out = [gmean(errors.sum(1)[:, None] - errors) for errors in (ours, theirs)]
    spread = standard_error(left_out[0] / left_out[1]) * (count - 1)
    return f"{gmean(ours.mean(1)) / gmean(theirs.mean(1)):.3f} ({spread:.3f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--store", help="a folder that keeps the rivals' results between runs")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.splits)
    stored = Memory(options.store, verbose=0).cache(trials)
    others, found = [*STANDARDISED, "lasso on ranks"], {}

    def table(measure, method, names):
        return np.array([found[name, method][measure] for name in names])

    print("| Set | Markers | Default |", " | ".join(others), "| Slope |")
    for name in GROUPS["all"]:
        found |= {(name, method): stored(name, method, seeds) for method in others}
        found[name, "linear"] = ours = trials(name, "linear", seeds)
        errors = np.array(ours["error"])
        cells = [f"{np.mean(ours['markers']):.1f}", f"{errors.mean():.2f}"]
        cells += [beside(errors, table("error", method, [name])[0]) for method in others]
        print(f"| {name} |", " | ".join(cells), f"| {np.median(ours['slope']):.2f} |", flush=True)

    for group, names in GROUPS.items():
        errors = table("error", "linear", names)
        cells = [f"{table('markers', 'linear', names).mean():.2f}", f"{gmean(errors.mean(1)):.2f}"]
        cells += [ratio(errors, table("error", method, names)) for method in others]
        slope = np.median(table("slope", "linear", names))
        print(f"| Ratio, {group} |", " | ".join(cells), f"| {slope:.2f} |")
        means = (f"{method} {table('error', method, names).mean():.1f}" for method in others)
        print(f"  mean error {errors.mean():.1f};", ", ".join(means))
    boosted = stored("ovarian", "boosting", seeds)
    error = beside(table("error", "linear", ["ovarian"])[0], np.array(boosted["error"]))
    print(f"Boosting on ovarian: {error}, with {np.mean(boosted['markers']):.1f} markers")


if __name__ == "__main__":
    main()
