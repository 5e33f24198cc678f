"""Odds ratios, hazard ratios and slopes of a panel's markers, from a new cohort."""

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.design import indicators
from ..data.scales import doublings, half_least
from ..model.plain import MOST_IN_A_FORMULA, PlainModel, floors_of, rounded
from ..model.predictor import Predictor
from ..outcomes.base import Outcome
from ..outcomes.metrics import subject_weights
from ..outcomes.numbers import Numbers
from ..utils.arrays import FloatArray, column_means
from ..utils.wording import counted

# With fewer subjects of the rarest outcome for each slope, ratios lie too far from 1 (Peduzzi and
# others, 1996).
FEWEST_PER_SLOPE = 10


def effect_table(predictor: Predictor, cohort: Cohort, design: FloatArray) -> pd.DataFrame:
    """Make the table `Validation.effects`.

    The `cohort` has the markers as its first columns, and `design` its covariates' terms.
    """
    outcome, size = cohort.outcome, len(predictor.panel)
    values = np.asarray(cohort.values[:, :size], float)
    if isinstance(model := predictor.model, PlainModel):  # The ratios go with its formula.
        floors = rounded(half_least(values)) * (model.floors > 0)
    else:
        floors = floors_of(values) * ~(predictor.profile.ranges[0] < 0)
    steps = np.where(floors > 0, 1, _steps(values))
    logs, contrasts = doublings(values, floors) / steps, outcome.contrasts()[0]
    if cohort.batches is not None:
        design = np.c_[design, indicators(cohort.batches)]
    alone = np.concatenate([_slopes(cohort, column[:, None], design) for column in logs.T])
    together = _slopes(cohort, logs, design) if size <= MOST_IN_A_FORMULA else alone * np.nan
    found = np.concatenate([together[..., :3], alone[..., :3]], axis=2).reshape(-1, 6)
    is_ratio = not isinstance(outcome, Numbers)
    with np.errstate(over="ignore"):
        table = pd.DataFrame(
            np.exp(found) if is_ratio else found,
            pd.Index(predictor.markers, name="marker").repeat(len(contrasts)),
            [
                "ratio" if is_ratio else "difference",
                "low",
                "high",
                "alone",
                "alone_low",
                "alone_high",
            ],
        )
    units = ["unit" if step == 1 else f"{step:,g} units" for step in steps]
    table["per"] = np.where(floors > 0, "doubling", units).repeat(len(contrasts))
    table["subjects"] = np.nan_to_num(together[..., 3]).ravel().astype(int)
    return table.assign(contrast=contrasts * size) if any(contrasts) else table


def _steps(values: FloatArray) -> FloatArray:
    """For each column, the rise that its ratio is for: one unit, or else a power of ten.

    A unit that is far from the column's spread would give a ratio that reads as 1.00, or as 1e+40.
    """
    spreads = np.sqrt(column_means(np.square(values - column_means(values))))
    powers = np.log10(
        spreads, out=np.zeros(len(spreads)), where=spreads > 1e-10 * abs(column_means(values))
    )
    return np.asarray(10 ** np.where(abs(powers) > 1, powers.round(), 0))


def _slopes(cohort: Cohort, logs: FloatArray, design: FloatArray) -> FloatArray:
    """Return markers x contrasts x (slope, low, high, subjects), from samples without a gap."""
    rows = np.flatnonzero(~np.isnan(logs).any(axis=1))
    subjects, outcome = cohort.subjects[rows], cohort.outcome
    found = np.full((logs.shape[1], len(outcome.contrasts()[0]), 4), np.nan)
    found[..., 3] = len(set(subjects))
    if not outcome.lacking(rows):
        fit = outcome.take(rows).regression(np.c_[logs, design][rows], subject_weights(subjects))
        slopes, margins = fit.slopes[: len(found)], fit.margins(subjects)[: len(found)]
        found[..., :3] = slopes[..., None] + margins[..., None] * [0, -1, 1]
    return found


def effect_caveat(table: pd.DataFrame, outcome: Outcome) -> str | None:
    """Say where the `table` of effects asks more than a cohort with this `outcome` can tell."""
    effect, count = outcome.effect, table.index.nunique()
    if (gaps := table["low"].isna()).any():
        return (
            f"{table.index[gaps].nunique()} of {counted(count, 'marker')} have no {effect} beside "
            "the others. Too few subjects have all of them, or they are constant or redundant, or "
            "they separate the outcomes completely."
        )
    rarest = table["subjects"].min() * min(outcome.makeup().values(), default=np.inf)
    if rarest < FEWEST_PER_SLOPE * count:
        return (
            f"The rarest outcome has {rarest:.0f} subjects for {counted(count, 'marker')}. "
            f"With under {FEWEST_PER_SLOPE} for each, the {effect}s tend to lie too far from 1."
        )
    return None
