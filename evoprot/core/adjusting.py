"""Taking out of the features what a search must not be led by."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from .arrays import FloatArray, IntArray, read_only
from .cohort import Cohort, first_with_id
from .scales import are_positive, measured, working

COLUMNS_AT_ONCE = 2048
FEWEST_PAIRED = 0.25  # of the samples, for their subjects to be a design and not a slip


def without_nuisance(cohort: Cohort) -> Cohort:
    """With each batch, and each subject who has several outcomes, moved to the common mean."""
    values, strata = cohort.values, cohort.outcome.strata
    for blocks in (paired_subjects(cohort), cohort.batches):
        if blocks is not None and len(np.unique(blocks)) > 1:
            values = by_columns(values, partial(_centred, blocks=blocks, strata=strata))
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
    changed = np.empty_like(values)
    for start in range(0, values.shape[1], COLUMNS_AT_ONCE):
        part = values[:, start : start + COLUMNS_AT_ONCE].astype(float)
        is_logged = are_positive(part)
        changed[:, start : start + COLUMNS_AT_ONCE] = measured(
            change(working(part, is_logged)), part, is_logged
        )
    return changed


def _centred(values: FloatArray, blocks: IntArray, strata: IntArray) -> FloatArray:
    table = pd.DataFrame(values, copy=False)
    offsets = table.groupby(blocks).transform("mean") - table.mean()
    centred = table - offsets.mul(blocks >= 0, axis=0)
    # Each block's mean took a degree of freedom. Giving that noise back keeps the evidence honest.
    means, taken = centred.groupby(strata).transform("mean"), len(np.unique(blocks)) - 1
    return np.asarray(
        means + (centred - means) * np.sqrt(len(values) / max(len(values) - taken, 1))
    )
