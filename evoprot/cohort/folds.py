"""Dealing subjects into folds, so that each stays whole."""

from collections.abc import Iterable

import numpy as np

from ..outcomes.base import Outcome
from ..utils.arrays import FloatArray, IntArray
from ..utils.compiling import kernel
from ..utils.errors import InputError

Split = tuple[IntArray, IntArray]  # training rows, held-out rows

_NEVER_HELD_OUT = -1


def samples_by_stratum(strata: IntArray, subjects: IntArray) -> FloatArray:
    """Subjects x strata, for subjects that are numbered from 0."""
    count = strata.max() + 1
    cells = np.bincount(subjects * count + strata, minlength=(subjects.max() + 1) * count)
    return cells.reshape(-1, count).astype(float)


def subject_strata(strata: IntArray, subjects: IntArray) -> IntArray:
    """A number for each subject's stratum, or for its set of strata if it has several."""
    kinds = np.zeros(subjects.max() + 1, np.intp)
    for is_present in samples_by_stratum(strata, subjects).T[::-1] > 0:
        kinds = np.unique(2 * kinds + is_present, return_inverse=True)[1]
    return kinds


def stratified_folds(
    strata: IntArray, subjects: IntArray, n_folds: int, rng: np.random.Generator
) -> list[Split]:
    """Folds with equal numbers of subjects from each stratum."""
    kinds = subject_strata(strata, subjects)
    counts = samples_by_stratum(kinds, np.arange(len(kinds)))
    folds = _deal(counts, np.lexsort((rng.random(len(kinds)), kinds)), int(n_folds))
    return _splits(folds[subjects], range(n_folds))


def inner_folds(
    outcome: Outcome, groups: IntArray | None, most: int, rng: np.random.Generator
) -> list[Split]:
    """Folds with equal numbers of samples, and every stratum in every training part.

    There are no more folds than the smallest stratum has subjects. A stratum of one subject cannot
    be both learned and tested, so that subject is only trained on.
    """
    strata = outcome.strata
    subjects = (
        np.arange(len(strata)) if groups is None else np.unique(groups, return_inverse=True)[1]
    )
    counts = samples_by_stratum(strata, subjects)
    sizes, shuffled = np.count_nonzero(counts, axis=0), rng.permutation(len(counts))
    hardness = (counts / np.maximum(counts.sum(axis=0), 1)).max(axis=1)
    hardest_first = shuffled[np.argsort(-hardness[shuffled], kind="stable")]
    folds = _deal(counts, hardest_first, int(sizes[sizes > 1].min(initial=most)))
    for members in map(np.flatnonzero, counts.T):
        if len(set(folds[members])) == 1:
            folds[members[0]] = _NEVER_HELD_OUT
    held_out = (folds := folds[subjects]) != _NEVER_HELD_OUT
    if len(set(strata[held_out])) < 2:
        unit = "sample" if groups is None else "group"
        raise InputError(
            f"Inner folds need at least 2 {unit}s of each {outcome.stratum_noun}, one to learn "
            f"from and one to test on. {outcome.stratum_names[sizes.argmin()]!r} has too few "
            f"{unit}s of its own."
        )
    return _splits(folds, np.unique(folds[held_out]))


def _splits(folds: IntArray, numbers: Iterable[int]) -> list[Split]:
    return [(np.flatnonzero(folds != one), np.flatnonzero(folds == one)) for one in numbers]


def _deal(counts: FloatArray, order: IntArray, n_folds: int) -> IntArray:
    """Give each subject in turn to the fold that has least of its strata, and then least of all."""
    loads, folds = np.zeros((n_folds, counts.shape[1])), np.empty(len(counts), np.intp)
    _fill(folds, loads, counts, counts / np.maximum(counts.sum(axis=0), 1), order)
    return folds


@kernel()  # with loops alone: whole-array operations would take seconds to compile
def _fill(
    folds: IntArray, loads: FloatArray, counts: FloatArray, shares: FloatArray, order: IntArray
) -> None:
    for subject in order:
        least, best = (np.inf, np.inf), 0
        for fold in range(len(loads)):
            own = total = 0.0
            for stratum in range(counts.shape[1]):
                own += loads[fold, stratum] * shares[subject, stratum]
                total += loads[fold, stratum]
            if (own, total) < least:
                least, best = (own, total), fold
        folds[subject] = best
        for stratum in range(counts.shape[1]):
            loads[best, stratum] += counts[subject, stratum]
