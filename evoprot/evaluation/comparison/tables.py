"""The table of trials, and its summary."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...core.outcomes.base import HeldOut
from ..assessment.stability import nogueira
from .statistics import corrected_t
from .trials import Design, Result, Trial

NUMBERS = ["n_features", "search_score", "evaluations", "seconds"]
TRIAL_COLUMNS = [
    *Trial._fields,
    *("balanced_error", "error", "size", "panel", "fitness", "search_score", "evaluations"),
    *("evaluations_to_target", "stop_reason", "random_state", "seconds", "failure"),
]


def trial_table(design: Design, results: Mapping[Trial, Result]) -> pd.DataFrame:
    """A row for each trial, with some columns beyond `TRIAL_COLUMNS` for the other tables."""
    table = pd.DataFrame(list(results), columns=Trial._fields).join(
        pd.DataFrame(list(results.values()), columns=Result._fields)
    )
    table = table.astype(dict.fromkeys(NUMBERS, float) | {"random_state": "Int64"})
    table["fitness"] = [design.variants[name].fitness for name in table.variant]
    table["size"] = [np.nan if panel is None else float(len(panel)) for panel in table.panel]
    table["balanced_error"] = table["error"] = np.nan
    for (dataset, _), done in table[table.failure.isna()].groupby(["dataset", "variant"]):
        cohort, folds = design.cohorts[dataset], design.folds[dataset]
        tests = (folds[split].test for split in done.split)
        errors = cohort.outcome.split_errors(
            HeldOut(rows, cohort.subjects[rows], 0 * rows, predicted)
            for rows, predicted in zip(tests, done.predicted, strict=True)
        )
        table.loc[done.index, errors.columns] = errors.to_numpy()
    return table


def fold_sizes(design: Design) -> dict[str, tuple[float, float]]:
    """For each data set, the mean numbers of subjects that a split learns from and tests."""
    sizes = {}
    for name, folds in design.folds.items():
        subjects = design.cohorts[name].subjects
        counts = [[len(np.unique(subjects[rows])) for rows in (f.train, f.test)] for f in folds]
        sizes[name] = tuple(np.mean(counts, axis=0))
    return sizes


def summary(trials: pd.DataFrame, sizes: Mapping[str, tuple[float, float]]) -> pd.DataFrame:
    """A row for each variant, or with several data sets for each data set and variant."""
    rows = {}
    for (dataset, variant), part in trials.groupby(["dataset", "variant"], sort=False):
        done, (n_train, n_test) = part[part.failure.isna()], sizes[dataset]
        by_split = done.groupby("split").balanced_error.mean().to_numpy()
        error = corrected_t(by_split, n_test / n_train, 1 / n_test)
        panels, to_target = done.panel.dropna().tolist(), done.evaluations_to_target.dropna()
        rows[dataset, variant] = {
            "balanced_error": error.difference,
            "low": np.clip(error.low, 0, 1),
            "high": np.clip(error.high, 0, 1),
            "size": done["size"].mean(),
            "stability": nogueira(panels, done.n_features.max()) if panels else np.nan,
            "fitness": part.fitness.iloc[0],
            "search_score": done.search_score.mean(),
            "evaluations": done.evaluations.mean(),
            "evaluations_to_target": to_target.median(),
            "reached_target": np.isfinite(to_target).mean(),
            "seconds": done.seconds.mean(),
            "trials": len(done),
            "failed": len(part) - len(done),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["dataset", "variant"])
    return table.droplevel("dataset") if len(sizes) == 1 else table
