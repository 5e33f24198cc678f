"""Folds that keep each subject whole: dealing them, and checking those that a user gives."""

from collections.abc import Iterable
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..outcomes.base import Outcome
from ..utils.arrays import FloatArray, IntArray
from ..utils.compiling import kernel
from ..utils.errors import InputError

Split = tuple[IntArray, IntArray]  # training rows, held-out rows

_NEVER_HELD_OUT = -1


def samples_by_stratum(strata: IntArray, subjects: IntArray) -> FloatArray:
    """Count the samples as subjects x strata, for subjects that are numbered from 0."""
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
    """Deal whole subjects at random into folds that have equal numbers from each stratum.

    Parameters
    ----------
    strata, subjects
        Each sample's stratum, such as its class, and its subject. Both are numbered from 0.
    n_folds
        How many folds to make.
    rng
        The random generator.

    Returns
    -------
    list of tuple
        The training rows and the test rows of each fold.
    """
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


def reusable_cv(cv: Any) -> Any:
    """Check a `cv` setting, and return it in a form that can be reused, compared and pickled.

    Parameters
    ----------
    cv
        A number of folds, a scikit-learn splitter, or (train, test) pairs of row numbers or masks.

    Returns
    -------
    int, splitter or tuple
        The number or the splitter as it is. Pairs, which a generator gives only once, are tuples.
    """
    if isinstance(cv, Integral) and int(cv) >= 2:
        return int(cv)
    if isinstance(cv, str | bytes | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise InputError(
            f"cv is a number of folds from 2 up, a splitter or (train, test) pairs, not {cv!r}."
        )
    if hasattr(cv, "split"):
        return cv
    return tuple(tuple(tuple(side.tolist()) for side in pair) for pair in _checked_pairs(cv))


def has_fixed_rows(cv: Any) -> bool:
    """Tell whether a `cv` names rows, and so suits only the table that it was made for.

    Parameters
    ----------
    cv
        A splitter, or (train, test) pairs.

    Returns
    -------
    bool
        True for pairs, and for scikit-learn's `PredefinedSplit`.
    """
    return not hasattr(cv, "split") or hasattr(cv, "test_fold")


def checked_splits(
    cv: Any, X: FloatArray, strata: IntArray, groups: IntArray | None, why_grouped: str = ""
) -> list[Split]:
    """Split rows as a user's `cv` says, and refuse a split that has a subject on both sides.

    Parameters
    ----------
    cv
        A scikit-learn splitter, or (train, test) pairs of row numbers or masks.
    X, strata, groups
        The samples, and each one's stratum and subject. Without `groups`, each is a subject.
    why_grouped
        Words on what ties the rows into subjects, for an error message.

    Returns
    -------
    list of tuple
        The training rows and the test rows of each split.
    """
    rows = np.arange(len(X))
    subjects = rows if groups is None else groups
    try:
        pairs = list(cv.split(X, strata, groups)) if hasattr(cv, "split") else cv
    except (ValueError, IndexError, TypeError) as error:
        count = len(np.unique(subjects))
        raise InputError(f"cv cannot split these {count} subjects: {error}") from error
    splits: list[Split] = []
    for number, pair in enumerate(_checked_pairs(pairs)):
        try:
            train, test = (rows[side] for side in pair)
        except IndexError as error:
            raise InputError(
                f"Fold {number} of cv is for other rows: the data has {len(X)} rows. Splits fit "
                "only the data that they were made for, so give a number of folds or a splitter."
            ) from error
        if (is_leaked := np.isin(subjects[test], subjects[train])).any():
            raise InputError(
                f"Fold {number} of cv has the subject of row {test[is_leaked.argmax()]} on both "
                f"sides{why_grouped}, which would overstate the accuracy. Give a number of folds, "
                "or a splitter such as StratifiedGroupKFold()."
            )
        splits.append((train, test))
    return splits


def _checked_pairs(splits: Iterable[Any]) -> list[list[NDArray[Any]]]:
    """Return (train, test) pairs as arrays, or say what is wrong with their form."""
    if not (splits := list(splits)):
        raise InputError("cv holds no folds. If it is a generator, it has been used up.")
    if not all(hasattr(split, "__len__") and len(split) == 2 for split in splits):
        raise InputError("Each split in cv must be a pair: training rows and test rows.")
    pairs = [[np.asarray(side) for side in split] for split in splits]
    for side in chain(*pairs):
        count = side.sum() if side.dtype == bool else side.size
        if side.ndim != 1 or not count or side.dtype.kind not in "biu":
            raise InputError("Each side of a split in cv must list one or more row numbers.")
    return pairs


def _splits(folds: IntArray, numbers: Iterable[int]) -> list[Split]:
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in numbers]


def _deal(counts: FloatArray, order: IntArray, n_folds: int) -> IntArray:
    """Give each subject in turn to the fold that has least of its strata, and then least of all."""
    loads, folds = np.zeros((n_folds, counts.shape[1])), np.empty(len(counts), np.intp)
    _fill(folds, loads, counts, counts / np.maximum(counts.sum(axis=0), 1), order)
    return folds


@kernel()  # It has loops alone, since whole-array operations would take seconds to compile.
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
