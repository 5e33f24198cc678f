"""Whether markers are confirmed where there are none, and found where there are, under any design.

python -m tests.benchmarks.accuracy.evidence null [classes 4-classes number survival] --cohorts 200
python -m tests.benchmarks.accuracy.evidence power --cohorts 10
python -m tests.benchmarks.accuracy.evidence studies
"""

import argparse
import warnings

import numpy as np
import pandas as pd

import evoprot
from tests.search.nulls import DESIGNS, OUTCOMES, VALUES, null_cohort, smallest_q

from ..common import data_folder, half_split
from .known_markers import BACKGROUNDS, background


def null(options):
    """The share of cohorts in which any feature at all would be confirmed, chosen or not."""
    for outcome in options.outcomes or OUTCOMES:
        shares = {
            design: {
                values: np.mean(
                    [
                        smallest_q(*null_cohort(outcome, values, design, seed)) <= 0.05
                        for seed in range(options.first_seed, options.first_seed + options.cohorts)
                    ]
                )
                for values in options.values or VALUES
            }
            for design in options.designs or DESIGNS
        }
        table = 100 * pd.DataFrame(shares).T
        print(f"{outcome}: mean {table.mean(axis=None):.1f}%")
        print(table.round(1).to_string(), flush=True)


def idle_designs(y, rng):
    """Designs that have no effect on the values, as (covariates, arguments of `fit`)."""
    pairs = pd.Series(y).groupby(y).cumcount().to_numpy()
    age, sex = rng.normal(55, 8, len(y)), rng.choice(["f", "m"], len(y))
    return {
        "plain": ({}, {}),
        "batches": ({}, {"batches": rng.integers(4, size=len(y))}),
        "pairs": ({}, {"groups": pairs}),
        "covariates": ({"age": age, "sex": sex}, {}),
    }


def power(options):
    """Markers are planted in real data, and half of the samples are held out."""
    rows = []
    for name in BACKGROUNDS:
        scores = background(name)
        for seed in range(options.first_seed, options.first_seed + options.cohorts):
            for count, shift in ((2, 1.5), (4, 1.2), (8, 0.9)):
                rng = np.random.default_rng(seed)
                y = rng.permutation(np.arange(len(scores)) % 2)
                true, X = rng.choice(scores.shape[1], count, replace=False), scores.copy()
                X[:, true] += shift * y[:, None] * rng.choice([-1, 1], count)
                train, test = half_split(y, seed)
                for design, (covariates, known) in idle_designs(y[train], rng).items():
                    if design not in (options.designs or [design]):
                        continue
                    table = pd.DataFrame(X).add_prefix("f")
                    search = evoprot.PanelSearch(covariates=list(covariates))
                    search.fit(table.iloc[train].assign(**covariates), y[train], **known)
                    new = {key: rng.choice(column, len(test)) for key, column in covariates.items()}
                    predictor, new = search.predictor_, table.iloc[test].assign(**new)
                    given = predictor.survey(new)
                    predicted = predictor.apply(given.values[:, : len(search.panel_)], given.design)
                    confirmed = search.panel_[search.markers_["evidence"] == "confirmed"]
                    found = np.isin(confirmed, true).sum()
                    error = 100 * np.mean(predicted.argmax(axis=1) != y[test])
                    rows.append((name, count, design, error, found, len(confirmed) - found))
    table = pd.DataFrame(rows, columns=["set", "planted", "design", "error %", "true", "others"])
    for keys in (["planted", "design"], ["set", "design"]):
        print(table.groupby(keys)[["error %", "true", "others"]].mean().round(2))


def studies(options):
    """Each study of stem cells is held out, with the others declared as batches or not."""
    table = pd.read_csv(data_folder() / "studies" / "stem-cells.csv", index_col=0)
    X = table.select_dtypes("float")
    y, study = (table.filter(regex=f"(?i){word}").iloc[:, 0] for word in ("cell", "study"))
    for is_declared in (False, True):
        predicted = pd.Series("", y.index)
        for held_out in study.unique():
            train = study != held_out
            search = evoprot.PanelSearch()
            search.fit(X[train], y[train], batches=study[train] if is_declared else None)
            scores = search.model_.predict_proba(X[~train].to_numpy()[:, search.panel_])
            predicted[~train] = search.classes_[scores.argmax(axis=1)]
        print(f"Declared: {is_declared}. {(predicted == y).groupby(y).mean().mean():.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["null", "power", "studies"])
    parser.add_argument("outcomes", nargs="*")
    parser.add_argument("--values", nargs="*")
    parser.add_argument("--designs", nargs="*")
    parser.add_argument("--cohorts", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    globals()[options.check](options)


if __name__ == "__main__":
    main()
