"""The table of trials, and its summary."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...core.outcomes.base import HeldOut
from ..assessment.stability import nogueira
from . import truth
from .convergence import LOGGED
from .questions import AT_MOST_ONE
from .statistics import corrected_t
from .trials import Design, Result, Trial
from .truth import Scorer

NUMBERS = ["n_features", "search_score", "evaluations", "seconds"]
INTERNAL_COLUMNS = ["predicted", "n_features", "steps", "log", "rates"]


def trial_table(
    design: Design, results: Mapping[Trial, Result], scorers: Mapping[str, Scorer]
) -> pd.DataFrame:
    """A row for each trial. The `INTERNAL_COLUMNS` columns are for the other tables."""
    table = pd.DataFrame(list(results), columns=Trial._fields).join(
        pd.DataFrame(list(results.values()), columns=Result._fields)
    )
    table = table.astype(dict.fromkeys(NUMBERS, float) | {"random_state": "Int64"})
    table["fitness"] = [design.variants[name].fitness for name in table.variant]
    table["size"] = [np.nan if panel is None else float(len(panel)) for panel in table.panel]
    table.insert(len(Trial._fields), design.error, np.nan)
    table = table.join(pd.DataFrame([one or {} for one in table.rates]))
    table = table.join(truth.recovery(table, scorers)) if scorers else table
    tested = table[table.failure.isna() & ~table.dataset.isin(design.problems)]
    for (dataset, _), done in tested.groupby(["dataset", "variant"]):
        cohort, folds = design.cohorts[dataset], design.folds[dataset]
        tests = (folds[split].test for split in done.split)
        errors = cohort.outcome.split_errors(
            HeldOut(rows, cohort.subjects[rows], 0 * rows, predicted)
            for rows, predicted in zip(tests, done.predicted, strict=True)
        )
        for position, name in enumerate(errors, len(Trial._fields)):
            if name not in table:
                table.insert(position, name, np.nan)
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


def summary(
    trials: pd.DataFrame, error: str, sizes: Mapping[str, tuple[float, float]]
) -> pd.DataFrame:
    """A row for each variant, or with several data sets for each data set and variant."""
    rows, most = {}, 1 if error in AT_MOST_ONE else np.inf
    for (dataset, variant), part in trials.groupby(["dataset", "variant"], sort=False):
        done, (n_train, n_test) = part[part.failure.isna()], sizes[dataset]
        by_split = done.groupby("split")[error].mean().dropna().to_numpy()
        held_out = corrected_t(by_split, n_test / n_train, 1 / n_test)
        panels, to_target = done.panel.dropna().tolist(), done.evaluations_to_target.dropna()
        rows[dataset, variant] = {
            error: held_out.difference,
            "low": np.clip(held_out.low, 0, most),
            "high": np.clip(held_out.high, 0, most),
            "size": done["size"].mean(),
            **done.filter(truth.COLUMNS).mean(),
            "stability": nogueira(panels, done.n_features.max()) if panels else np.nan,
            "fitness": part.fitness.iloc[0],
            "search_score": done.search_score.mean(),
            "evaluations": done.evaluations.mean(),
            "evaluations_to_target": to_target.median(),
            "reached_target": np.isfinite(to_target).mean(),
            "expected_evaluations": _expected(to_target, done.evaluations),
            **done.filter(LOGGED).mean(),
            "seconds": done.seconds.mean(),
            "trials": len(done),
            "failed": len(part) - len(done),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["dataset", "variant"])
    return table.droplevel("dataset") if len(sizes) == 1 else table


def _expected(to_target: pd.Series, spent: pd.Series) -> float:
    """The expected running time: all evaluations until the target, for each run that met it."""
    if not (successes := np.isfinite(to_target).sum()):
        return np.inf if len(to_target) else np.nan
    return float(np.minimum(to_target, spent[to_target.index]).sum() / successes)
