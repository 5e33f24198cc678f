"""Odds ratios, hazard ratios and slopes of a panel's markers, from a new cohort."""

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.design import indicators
from ..model.plain import MOST_IN_A_FORMULA, doublings, floors_of
from ..model.predictor import Predictor
from ..outcomes.base import Outcome
from ..outcomes.metrics import subject_weights
from ..outcomes.numbers import Numbers
from ..utils.arrays import FloatArray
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
    floors = floors_of(values) * ~(predictor.profile.ranges[0] < 0)
    logs, contrasts = doublings(values, floors), outcome.contrasts()[0]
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
    table["per"] = np.where(floors > 0, "doubling", "unit").repeat(len(contrasts))
    table["subjects"] = np.nan_to_num(together[..., 3]).ravel().astype(int)
    return table.assign(contrast=contrasts * size) if any(contrasts) else table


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
