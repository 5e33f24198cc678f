"""Taking out of the features what a search must not be led by."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from .arrays import FloatArray, IntArray, read_only
from .cohort import Cohort, first_with_id
from .scales import are_positive, measured, working

VALUES_AT_ONCE = 2**20
FEWEST_PAIRED = 0.25  # of the samples, for their subjects to be a design and not a slip


def without_nuisance(cohort: Cohort) -> Cohort:
    """Batches are moved to the common mean, and subjects in several classes toward it.

    Repeated measures of a number stay as they are: a model must predict it from a single sample,
    so how subjects differ is noise that the search has to see.
    """
    values, strata = cohort.values, cohort.outcome.strata
    pairs = paired_subjects(cohort) if cohort.outcome.is_compared_in_pairs else None
    for blocks, is_whole in ((pairs, False), (cohort.batches, True)):
        if blocks is not None and len(np.unique(blocks)) > 1:
            centred = partial(_centred, blocks=blocks, strata=strata, is_whole=is_whole)
            values = by_columns(values, centred)
    return cohort if values is cohort.values else replace(cohort, values=read_only(values))


def paired_subjects(cohort: Cohort) -> IntArray | None:
    """The subject of each sample that is one of a pair or matched set, and -1 for the others."""
    if not cohort.grouped_by:
        return None
    y, subjects = cohort.outcome.y, cohort.subjects
    is_paired = np.isin(subjects, subjects[y != y[first_with_id(subjects)]])
    return np.where(is_paired, subjects, -1) if is_paired.mean() >= FEWEST_PAIRED else None


def by_columns(values: FloatArray, change: Callable[[FloatArray], FloatArray]) -> FloatArray:
    """`change` of each column on its working scale. Gaps and a positive quantity's zeros stay."""
    changed, width = np.empty_like(values), max(VALUES_AT_ONCE // len(values), 16)
    for start in range(0, values.shape[1], width):
        part = values[:, columns := slice(start, start + width)].astype(float)
        is_logged = are_positive(part)
        changed[:, columns] = measured(change(working(part, is_logged)), part, is_logged)
    return changed


def _centred(values: FloatArray, blocks: IntArray, strata: IntArray, is_whole: bool) -> FloatArray:
    """Afterwards, a feature of pure noise differs between the strata no more than it did."""
    table, marks = pd.DataFrame(values, copy=False), pd.DataFrame(np.eye(strata.max() + 1)[strata])
    # A new sample comes without its pair, so the search should still see some of what it will meet.
    share = 1.0 if is_whole else _share_between(table, blocks, strata)
    centred, moved = (one - share * _offsets(one, blocks) for one in (table, marks))
    # Blocks that go with the strata took a part of their differences, and each a degree of freedom.
    left = max(moved.var().sum() / marks.var().sum(), 0.1)
    free = 1 - share * (2 - share) * (len(np.unique(blocks)) - 1) / len(values)
    middle, means = centred.mean(), centred.groupby(strata).transform("mean")
    return np.asarray(middle + (means - middle) / np.sqrt(left) + (centred - means) / np.sqrt(free))


def _offsets(table: pd.DataFrame, blocks: IntArray) -> pd.DataFrame:
    return (table.groupby(blocks).transform("mean") - table.mean()).mul(blocks >= 0, axis=0)


def _share_between(table: pd.DataFrame, blocks: IntArray, strata: IntArray) -> float:
    """The intraclass correlation of the median feature."""
    rest = (table - table.groupby(strata).transform("mean"))[blocks >= 0]
    blocks = blocks[blocks >= 0]
    within = (rest - _offsets(rest, blocks)).var() / (1 - len(np.unique(blocks)) / len(blocks))
    return float(np.nan_to_num((1 - within / rest.var()).median()).clip(0, 1))
