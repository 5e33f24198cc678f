"""From the results of the folds to the tables of an assessment."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.cohort import Cohort
from ..folds import Fold
from ..runner import FoldResult, metrics_of
from .details import FoldDetails


def size_table(
    cohort: Cohort, folds: Sequence[Fold], details: Sequence[FoldDetails]
) -> pd.DataFrame:
    """The error at each cap on the panel that every fold can meet."""
    by_fold, rows = [one.by_size for one in details], {}
    for cap in sorted(set[int]().union(*by_fold)):
        if all(caps and min(caps) <= cap for caps in by_fold):
            results = [caps[min(cap, max(caps))] for caps in by_fold]
            rows[cap] = *metrics_of(cohort, folds, results).error(), _mean_size(results)
    columns = [cohort.outcome.error, "low", "high", "markers"]
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="size"), columns)


def optimism_table(details: Sequence[FoldDetails], summary: pd.DataFrame) -> pd.DataFrame:
    claims = pd.DataFrame([one.claims for one in details]).mean().sort_index()
    table = pd.DataFrame(claims.index.tolist(), columns=["source", "metric"])
    table["claimed"] = claims.to_numpy()
    table["held_out"] = summary.loc[table["metric"], "estimate"].to_numpy()
    table["optimism"] = table["claimed"] - table["held_out"]
    return table.drop_duplicates("source", keep="last").set_index("source")


def baseline_table(
    cohort: Cohort, folds: Sequence[Fold], details: Sequence[FoldDetails]
) -> pd.DataFrame:
    rows, names = [], list(details[0].baselines)
    for name in names:
        results = [one.baselines[name] for one in details]
        metrics = metrics_of(cohort, folds, results)
        rows.append((*metrics.headline(), *metrics.secondary().values(), _mean_size(results)))
    others = metrics_of(cohort, folds, [one.result for one in details]).secondary()
    columns = [cohort.outcome.metric, "low", "high", *others, "markers"]
    return pd.DataFrame(rows, pd.Index(names, name="baseline"), columns)


def _mean_size(results: Sequence[FoldResult]) -> float:
    sizes = [len(result.markers) for result in results if result.markers is not None]
    return float(np.mean(sizes)) if sizes else np.nan
