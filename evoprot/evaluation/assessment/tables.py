"""From the results of the folds to the tables of an assessment."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...cohort.cohort import Cohort
from ...outcomes.metrics import Estimate, HeldOut, Metrics, Z
from ..auditing.annotations import categories, linked
from ..folds import Fold
from ..runner import FoldResult, metrics_of
from .details import BOTH, COVARIATES_ALONE, FoldDetails

RESAMPLES = 100  # These give a standard error to within 7%.
MOST_RESAMPLED = 2000  # The standard error among more subjects follows from that among these.


def size_table(
    cohort: Cohort, folds: Sequence[Fold], details: Sequence[FoldDetails]
) -> pd.DataFrame:
    """The error at each cap on the panel that every fold can meet."""
    by_fold, rows = [fold.by_size for fold in details], {}
    for cap in sorted(set[int]().union(*by_fold)):
        if all(caps and min(caps) <= cap for caps in by_fold):
            results = [caps[min(cap, max(caps))] for caps in by_fold]
            rows[cap] = *metrics_of(cohort, folds, results).error(), _mean_size(results)
    columns = [cohort.outcome.error, "low", "high", "markers"]
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="size"), columns)


def optimism_table(details: Sequence[FoldDetails], summary: pd.DataFrame) -> pd.DataFrame:
    """What each source claimed on the training rows, beside the same metric held out."""
    claims = pd.DataFrame([fold.claims for fold in details]).mean().sort_index()
    table = pd.DataFrame(claims.index.tolist(), columns=["source", "metric"])
    table["claimed"] = claims.to_numpy()
    table["held_out"] = summary.loc[table["metric"], "estimate"].to_numpy()
    table["optimism"] = table["claimed"] - table["held_out"]
    return table.drop_duplicates("source", keep="last").set_index("source")


def baseline_table(
    cohort: Cohort, folds: Sequence[Fold], details: Sequence[FoldDetails]
) -> pd.DataFrame:
    """Each baseline's headline with its interval, its other metrics and its number of markers."""
    rows, names = [], list(details[0].baselines)
    for name in names:
        results = [fold.baselines[name] for fold in details]
        metrics = metrics_of(cohort, folds, results)
        rows.append((*metrics.headline(), *metrics.secondary().values(), _mean_size(results)))
    others = metrics_of(cohort, folds, [fold.result for fold in details]).secondary()
    columns = [cohort.outcome.metric, "low", "high", *others, "markers"]
    return pd.DataFrame(rows, pd.Index(names, name="baseline"), columns)


def _mean_size(results: Sequence[FoldResult]) -> float:
    sizes = [len(result.markers) for result in results if result.markers is not None]
    return float(np.mean(sizes)) if sizes else np.nan


def adjusted_table(cohort: Cohort, metrics: Metrics) -> pd.DataFrame:
    """The headline among samples alike in each annotation, or batch, that goes with the outcome."""
    if cohort.batches is not None:
        known = pd.DataFrame(index=cohort.ids) if cohort.annotations is None else cohort.annotations
        batches = [f"batch {number}" for number in cohort.batches]
        cohort = replace(cohort, annotations=known.assign(**{"the batch": batches}))
    rows = {}
    for name, (values, _) in linked(cohort).items():
        design = np.eye((bins := categories(values)).max() + 1)[bins]
        if values.dtype.kind == "f":
            # Within a bin, the outcome may still follow the number or its rank. These columns are
            # given a wide spread, so that the penalty of a logistic model hardly shrinks them.
            trends = pd.concat([values, values.rank()], axis=1)
            design = np.c_[design, 3 * ((trends - trends.mean()) / trends.std()).fillna(0)]
        rows[name] = metrics.adjusted_for(design[metrics.held.rows])
    return pd.DataFrame(
        list(rows.values()), pd.Index(rows, name="annotation"), Estimate._fields, float
    )


def added_value_table(
    cohort: Cohort, folds: Sequence[Fold], details: Sequence[FoldDetails], seed: int
) -> pd.DataFrame:
    """The headline of the covariates, of a panel alone and of both, and what the panel adds."""
    if not details[0].parts:
        return pd.DataFrame(columns=Estimate._fields, dtype=float)
    metrics = {
        name: metrics_of(cohort, folds, [fold.parts[name] for fold in details])
        for name in details[0].parts
    }
    rows = {name: part.headline() for name, part in metrics.items()}

    both, plain = metrics[BOTH].held, metrics[COVARIATES_ALONE].held
    gain = rows[BOTH].estimate - rows[COVARIATES_ALONE].estimate
    # Two models may agree on every subject by luck, so the error is at least one subject's share.
    error = np.hypot(_gain_error(cohort, both, plain, seed), 1 / cohort.n_subjects)
    margin = Z * error / both.effective_sample_fraction**0.5
    learning = both.held_out_share * both.overfitting * (1 - rows[BOTH].estimate)
    rows["added value"] = Estimate(gain, gain - margin, gain + margin + learning)
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="model"), Estimate._fields)


def _gain_error(cohort: Cohort, better: HeldOut, plain: HeldOut, seed: int) -> float:
    """The standard error of the difference of two headlines, by resampling subjects."""
    entries = list(pd.Series(better.subjects).groupby(better.subjects).indices.values())
    rng = np.random.default_rng([seed, 6])
    gains, size = [], min(len(entries), MOST_RESAMPLED)
    for _ in range(RESAMPLES):
        drawn = [entries[subject] for subject in rng.integers(len(entries), size=size)]
        chosen = np.concatenate(drawn)
        subjects = np.repeat(np.arange(len(drawn)), list(map(len, drawn)))
        if not cohort.outcome.lacking(better.rows[chosen]):
            pair = (replace(held.take(chosen), subjects=subjects) for held in (better, plain))
            first, second = (cohort.outcome.metrics(held).headline().estimate for held in pair)
            gains.append(first - second)
    return float(np.std(gains) * np.sqrt(size / len(entries)))
