"""Taking out of the features what a search must not be led by."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .arrays import BoolArray, FloatArray, IntArray, medians, read_only, slices
from .cohort import Cohort, first_with_id
from .scales import are_positive, working

# How to move some columns, from what `offsets_of` gives for them.
Shift = Callable[[FloatArray, BoolArray | None], FloatArray]

MOST_VALUES = 2**20  # from which it is judged how alike a subject's samples are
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
            # A new sample comes without its pair, so the search should still see some of what it
            # will meet.
            share = 1.0 if is_whole else _share_between(values, blocks, strata)
            values = shifted(values, _centring(blocks, strata, share, values.dtype))
    return cohort if values is cohort.values else replace(cohort, values=read_only(values))


def paired_subjects(cohort: Cohort) -> IntArray | None:
    """The subject of each sample that is one of a pair or matched set, and -1 for the others."""
    if not cohort.grouped_by:
        return None
    y, subjects = cohort.outcome.y, cohort.subjects
    is_paired = np.isin(subjects, subjects[y != y[first_with_id(subjects)]])
    return np.where(is_paired, subjects, -1) if is_paired.mean() >= FEWEST_PAIRED else None


def shifted(values: FloatArray, shift: Shift) -> FloatArray:
    """Each column moved on its working scale. Gaps and a positive quantity's zeros stay."""
    moved = np.empty_like(values)
    for columns in slices(values.shape[1], len(values), least=64):
        part = np.ascontiguousarray(values[:, columns])
        is_logged = are_positive(part)
        steps = shift(*offsets_of(working(part, is_logged)))
        if not is_logged.any():
            moved[:, columns] = np.add(part, steps, out=steps)
        elif is_logged.all():
            moved[:, columns] = np.multiply(part, np.exp(steps, out=steps), out=steps)
        else:
            moved[:, columns] = np.where(is_logged, part * np.exp(steps * is_logged), part + steps)
    return moved


def offsets_of(values: FloatArray) -> tuple[FloatArray, BoolArray | None]:
    """Columns less their means, with 0 in the gaps, and where these are if there are any."""
    gaps = np.isnan(values)
    has_gaps, ones = gaps.any(), np.ones(len(values), values.dtype)
    # From a value of its own, so that rounding gives a constant column no pattern.
    offsets = values - (np.fmax.reduce(values) if has_gaps else values[0])
    if not has_gaps:
        offsets -= ones @ offsets / len(values)
        return offsets, None
    np.putmask(offsets, gaps, 0)
    offsets -= ones @ offsets / np.maximum(ones @ ~gaps, 1)
    offsets *= ~gaps
    return offsets, gaps


def _averaging(groups: IntArray, dtype: Any = float) -> Shift:
    """What gives each sample the means of its group."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    members = csr_array((np.ones(len(codes), dtype), (codes, np.arange(len(codes)))))

    def means(values: FloatArray, gaps: BoolArray | None) -> FloatArray:
        sums = members @ (values if gaps is None else values * ~gaps)
        sums /= sizes[:, None] if gaps is None else np.maximum(members @ ~gaps, 1)
        return np.asarray(sums.take(codes, axis=0))

    return means


def _centring(blocks: IntArray, strata: IntArray, share: float, dtype: Any) -> Shift:
    """Afterwards, a feature of pure noise differs between the strata no more than it did."""
    by_block, by_stratum = _averaging(blocks, dtype), _averaging(strata, dtype)
    pull, ones = (share * (blocks >= 0)[:, None]).astype(dtype), np.ones(len(blocks), dtype)
    # Blocks that go with the strata took a part of their differences, and each a degree of freedom.
    marks = offsets_of(np.eye(strata.max() + 1)[strata])[0]
    left = (marks - pull * by_block(marks, None)).var(axis=0).sum() / marks.var(axis=0).sum()
    free = 1 - share * (2 - share) * (len(np.unique(blocks)) - 1) / len(blocks)
    between, within = float(max(left, 0.1) ** -0.5), float(free**-0.5)

    def shift(offsets: FloatArray, gaps: BoolArray | None) -> FloatArray:
        centred = offsets - pull * by_block(offsets, gaps)
        means, seen = by_stratum(centred, gaps), 1 if gaps is None else ~gaps
        count = len(ones) if gaps is None else np.maximum(ones @ seen, 1)
        middle = ones @ (centred if gaps is None else centred * seen) / count
        centred *= within
        centred += np.multiply(means, between - within, out=means)
        centred += (1 - between) * middle
        centred -= offsets
        return np.asarray(centred)

    return shift


def _share_between(values: FloatArray, blocks: IntArray, strata: IntArray) -> float:
    """The intraclass correlation of the median feature."""
    part = np.array(values[:, :: values.size // MOST_VALUES + 1], float, order="C")
    offsets, gaps = offsets_of(working(part, are_positive(part)))
    rest: FloatArray = offsets - _averaging(strata)(offsets, gaps)
    rest = (rest if gaps is None else np.where(gaps, np.nan, rest))[blocks >= 0]
    (rest, gaps), blocks = offsets_of(rest), blocks[blocks >= 0]
    within = (rest - _averaging(blocks)(rest, gaps)) * (1 if gaps is None else ~gaps)
    free = 1 - len(np.unique(blocks)) / len(blocks)
    with np.errstate(invalid="ignore"):
        shares = 1 - np.square(within).sum(axis=0) / free / np.square(rest).sum(axis=0)
    return float(np.nan_to_num(medians(shares)).clip(0, 1))
