"""Held-out balanced error of the default recipe and of its rivals, on the same half splits."""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.stats import gmean
from sklearn.metrics import balanced_accuracy_score

import evoprot

from . import rivals
from .common import data_folder, half_split, ovarian

SEVEN = ["ovarian", "ovarian-hires", "arcene", "singh", "golub", "alon", "mtbls404"]
FURTHER = ["srbct", "maldi-species", "alzheimer"]
STANDARDISED = ["lasso", "abess", "svm_rfe"]
METHODS = {
    "linear": evoprot.PanelSearch,
    "random": partial(evoprot.recipe, "random"),
    **{
        name: partial(rivals.Rival, getattr(rivals, name), rivals.standardised)
        for name in STANDARDISED
    },
    "lasso on ranks": partial(rivals.Rival, rivals.lasso, rivals.ranks),
    "boosting": rivals.boosting,
}


def numbered(labels):
    return np.unique(np.asarray(labels, str), return_inverse=True)[1]


def cohort(name):
    """The matrix, the classes and each row's subject."""
    if name == "ovarian":
        X, y, _ = ovarian()
        return X / X.mean(1, keepdims=True), y, np.arange(len(y))
    if name == "alzheimer":
        label = "_primary biochemical AD classification"
        table = pd.read_excel(data_folder() / "files/Alzheimer.xlsx", engine="calamine")
        table = table[table[label].notna()]
        X = table.filter(regex="^[^_]").to_numpy(float)
        return X, numbered(table[label]), np.arange(len(X))
    stored = np.load(data_folder() / "suite" / f"{name}.npz")
    X, y = stored["X"], numbered(stored["y"])
    if "groups" in stored:  # raw spectra, in replicates
        return X / X.mean(1, keepdims=True), y, numbered(stored["groups"])
    # abess refuses nearly constant features, so no method gets them.
    return X[:, (np.median(X, 0) != X).mean(0) > 0.2], y, np.arange(len(y))


def trials(name, method, seeds):
    """For each split, the error in % and the number of markers used."""
    X, y, subjects = cohort(name)
    first_rows = np.unique(subjects, return_index=True)[1]
    results = []
    for seed in seeds:
        train, test = (
            np.concatenate([np.flatnonzero(subjects == subject) for subject in half])
            for half in half_split(y[first_rows], seed)
        )
        model = METHODS[method]()
        if isinstance(model, evoprot.PanelSearch):
            model.set_params(random_state=seed).fit(X[train], y[train], groups=subjects[train])
        else:
            model.fit(X[train], y[train])
        error = 100 * (1 - balanced_accuracy_score(y[test], model.predict(X[test])))
        boosted = method == "boosting"
        markers = np.flatnonzero(model[-1].feature_importances_) if boosted else model.panel_
        results.append((error, len(markers)))
    return np.array(results).T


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
    parser.add_argument("--splits", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--store", help="a folder that keeps the rivals' results between runs")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn|abess")
    seeds = range(options.first_seed, options.first_seed + options.splits)
    stored = Memory(options.store, verbose=0).cache(trials)
    ours, *others = [method for method in METHODS if method != "boosting"]

    errors, markers = {method: {} for method in METHODS}, {}
    print("| Set |", " | ".join([ours, *others]), "|")
    for name in SEVEN + FURTHER:
        for method in [ours, *others]:
            run = trials if method in ("linear", "random") else stored
            errors[method][name], markers[name, method] = run(name, method, seeds)
        cells = [beside(errors[ours][name], errors[method][name]) for method in others]
        print(f"| {name} | {errors[ours][name].mean():.2f} |", " | ".join(cells), "|", flush=True)

    seven = {
        method: np.array([errors[method][name] for name in SEVEN]) for method in [ours, *others]
    }
    for method, table in seven.items():
        mean, share = gmean(table.mean(1)), ratio(seven[ours], table)
        print(f"{method}: geometric mean of the seven {mean:.2f}; ours over it {share}")
    boosted, used = stored("ovarian", "boosting", seeds)
    print(
        f"Boosting on ovarian: {beside(errors[ours]['ovarian'], boosted)}, with {used.mean():.1f}"
        f" markers against {markers['ovarian', ours].mean():.1f}"
    )


if __name__ == "__main__":
    main()
